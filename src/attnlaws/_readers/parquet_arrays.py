"""Reads the columns of a Parquet file that has a row for each sequence, or for each token."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet

from attnlaws._readers.embedding_roles import ROLES
from attnlaws._readers.errors import InputError, check_size

_SEQUENCE_COLUMNS = (
    *ROLES["ids"],
    "sequence",
    "seq",
    "doc_id",
    "text_id",
    "sample_id",
    "sentence_id",
)
_POSITION_COLUMNS = ("position", "pos", "token_index", "token_idx")
_WANTED = {
    *_SEQUENCE_COLUMNS,
    *_POSITION_COLUMNS,
    "token_id",
    *(n for r in ROLES.values() for n in r),
}


def _values(path: Path, name: str, column: Any) -> Any:
    """Return a column as an array, or as a list of arrays if its rows differ in length."""
    if isinstance(column.type, pa.FixedShapeTensorType):
        return column.to_numpy_ndarray()
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.storage
    if column.null_count:
        raise InputError(f"{path}: the column {name!r} has missing values")
    if not pa.types.is_nested(column.type):
        values = column.to_numpy(zero_copy_only=False)
        return values.astype(str) if values.dtype == object else values
    inner = _values(path, name, column.flatten())
    lengths = pyarrow.compute.list_value_length(column).to_numpy()
    if isinstance(inner, list):
        raise InputError(f"{path}: the vectors in the column {name!r} differ in size")
    if np.ptp(lengths):
        return np.split(inner, lengths.cumsum()[:-1])
    return inner.reshape(lengths.size, lengths[0], *inner.shape[1:])


def _holds_floats(kind: Any) -> bool:
    kind = getattr(kind, "storage_type", kind)
    return (
        _holds_floats(kind.value_type)
        if hasattr(kind, "value_type")
        else pa.types.is_floating(kind)
    )


def _by_sequence(path: Path, columns: dict[str, Any]) -> dict[str, Any]:
    """Gather the rows of a table of tokens. A vector is a list, or lies across the columns."""
    folded = {name.strip().casefold(): values for name, values in columns.items()}
    ids, places = (
        next((folded.pop(name) for name in names if name in folded), None)
        for names in (_SEQUENCE_COLUMNS, _POSITION_COLUMNS)
    )
    if ids is None or np.unique(ids).size == ids.size:
        raise InputError(
            f"{path} has one vector in each row, and no column `sequence_id` that several rows "
            "share. Are these sequences pooled already?"
        )
    _, first, group = np.unique(ids, return_index=True, return_inverse=True)
    order = np.lexsort((np.arange(ids.size) if places is None else places, first[group]))
    starts = np.flatnonzero(np.diff(group[order])) + 1
    found: dict[str, Any] = {"ids": ids[np.sort(first)]}
    for name in filter(folded.__contains__, ROLES["labels"]):
        if (mixed := np.flatnonzero((labels := folded.pop(name)) != labels[first[group]])).size:
            raise InputError(f"{path}: the sequence {str(ids[mixed[0]])!r} has several labels")
        found[name] = labels[np.sort(first)]
    if all(np.ndim(values[0]) == 0 for values in folded.values()):
        across = [name for name in folded if name not in _WANTED]
        folded["embeddings"] = np.column_stack([folded.pop(name) for name in across])
    for name, values in folded.items():
        if isinstance(values, list):
            raise InputError(f"{path}: the vectors in the column {name!r} differ in size")
        found["token_ids" if name == "token_id" else name] = np.split(values[order], starts)
    return found


def read_parquet(path: Path, limit: int) -> dict[str, Any]:
    """Return the columns that hold real numbers or have a role, with an entry for each sequence."""
    with pyarrow.parquet.ParquetFile(path) as file:
        names = [
            field.name
            for field in file.schema_arrow
            if _holds_floats(field.type)
            or field.name.strip().casefold().endswith(("mask", *_WANTED))
        ]
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        values = sum(g.column(i).num_values for g in groups for i in range(g.num_columns))
        check_size(path, 4 * values, limit)
        table = file.read(names)
    if not table.num_rows:
        raise InputError(f"{path} has no row of embeddings")
    columns = {
        name: _values(path, name, table[name].combine_chunks())
        for name in names
        # Other real numbers, such as a score, may have gaps.
        if not table[name].null_count
        or name.strip().casefold() in _WANTED
        or table[name].type.num_fields
    }
    ranks = [np.ndim(columns[name][0]) for name in columns if _holds_floats(table[name].type)]
    if max(ranks, default=2) > 1 or ranks == [0]:
        return columns
    named = {n: v for n, v in columns.items() if n.strip().casefold() in _WANTED or np.ndim(v[0])}
    return _by_sequence(path, named if 1 in ranks else columns)
