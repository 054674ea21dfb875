"""Hands a user's file to the reader of its format, and keeps its tables within the limits."""

import itertools
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from attnlaws._readers.errors import InputError, check_size, parsing
from attnlaws._readers.events import event_sheet
from attnlaws._readers.records import Row, Sheet, worth_keeping
from attnlaws._readers.results import load
from attnlaws._readers.text import decode
from attnlaws._readers.text_logs import is_log, log_sheet
from attnlaws._readers.text_tables import MARKDOWN_RULE, delimited_sheet, markdown_sheets

MAX_BYTES = 300_000_000
MAX_ROWS = 1_000_000
#: The header may be this far down. It and the titles above it do not count as rows.
HEADER_ROWS = 100
_COLOURS = re.compile(r"\x1b\[[\d;]*[mK]")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_PRINTED_LINE = re.compile(r"(?m)^(?!NaN|null|true|false|Infinity)\[?(?:[A-Za-z]|\d{4}-)")


def check_rows(path: Path, count: int) -> None:
    """Refuse a table with too many rows."""
    if count > MAX_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows")


def read_sheets(
    path: Path, wanted: Sequence[str] = (), numeric: Sequence[str] = ()
) -> Iterator[tuple[Sheet, list[Row]]]:
    """Yield a file's tables with their filled rows. Of the `wanted` columns, some are `numeric`."""
    for sheet in _sheets(path, wanted, numeric):
        filled = (
            row
            for row in sheet.rows
            if row[0] == "its keys" or any(c is not None and str(c).strip() for c in row[1])
        )
        rows = list(itertools.islice(filled, HEADER_ROWS + MAX_ROWS + 1))
        check_rows(path, len(rows) - HEADER_ROWS)
        yield sheet, rows


def _sheets(path: Path, wanted: Sequence[str], numeric: Sequence[str]) -> Iterator[Sheet]:
    if path.is_dir():
        return iter([event_sheet(path, wanted)])
    with parsing(path, "a table"), path.open("rb") as file:
        start = file.read(64)
    if b"brain.Event:" in start:
        return iter([event_sheet(path, wanted)])
    if start.startswith(b"\x89HDF"):
        return iter([Sheet(_netcdf_rows(path, wanted))])
    check_size(path, path.stat().st_size, MAX_BYTES)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or encrypted Excel file; save it as .xlsx or .csv")
    if start.startswith(b"PK\x03\x04"):
        return _workbook(path)
    if start.startswith(b"PAR1\x15"):
        return iter([Sheet(_parquet_rows(path, wanted))])
    return iter(_text_sheets(path, wanted, numeric))


def _text_sheets(path: Path, wanted: Sequence[str], numeric: Sequence[str]) -> list[Sheet]:
    text = decode(path.read_bytes()).rstrip("\x1a")
    if "\0" in text[:16]:
        raise InputError(f"{path} is not text, nor xlsx, Parquet, netCDF or TensorBoard's events")
    text = _COLOURS.sub("", text).replace("\0", "")  # A crash can leave a run of zeros.
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or (
        _JSON_START.match(text) and not _PRINTED_LINE.search(text)
    ):
        from attnlaws._readers.json_tables import json_sheets

        return json_sheets(path, text, wanted)
    if is_log(text, wanted, numeric):
        return [log_sheet(path, text, wanted, numeric, 2 * MAX_ROWS)]
    if MARKDOWN_RULE.search(text[: 2**20]):
        return markdown_sheets(text)
    return [delimited_sheet(path, text, wanted)]


def _workbook(path: Path) -> Iterator[Sheet]:
    import openpyxl

    with parsing(path, "an xlsx workbook"), path.open("rb") as file:
        check_size(
            path, sum(part.file_size for part in zipfile.ZipFile(file).infolist()), MAX_BYTES
        )
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs write wrong ones, which would hide rows.
            values = itertools.islice(sheet.iter_rows(values_only=True), 2**20)
            rows = [(f"row {i}", list(cells)) for i, cells in enumerate(values, 1) if cells]
            yield Sheet(rows, sheet.title, blank="blank, or a formula with no stored value")


def _parquet_rows(path: Path, wanted: Sequence[str]) -> Iterator[Row]:
    import pyarrow.parquet

    with parsing(path, "Parquet"), pyarrow.parquet.ParquetFile(path) as file:
        check_rows(path, file.metadata.num_rows)
        names = [column.path for column in file.schema if not column.max_repetition_level]
        kept = [name for index, name in enumerate(names) if worth_keeping(name, wanted, index)]
        table = file.read(kept).flatten().flatten()
        columns = [column.to_pylist() for column in table.columns]
    yield "its columns", [*table.column_names, *(name for name in names if name not in kept)]
    for number, cells in enumerate(zip(*columns, strict=True), 1):
        yield f"row {number}", list(cells)


def _netcdf_rows(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """Flatten the named variables over their dimensions, with `status` if the file has one."""
    check_size(path, path.stat().st_size, 7 * MAX_BYTES)
    data = load(path)
    by_case = {str(name).casefold(): str(name) for name in data.variables}
    names = [by_case.get(column.strip().casefold()) for column in columns]
    if None in names:
        yield "header", list(by_case.values())
        return
    dims = list(dict.fromkeys(str(dim) for name in names for dim in data[name].dims))
    if loose := [
        dim for dim in dims if dim not in names and dim != "repeat" and data.sizes[dim] > 1
    ]:
        raise InputError(
            f"{path}: the curve also varies with {loose[0]}; use it in `by` or `where`"
        )
    prefix = next((p for p in ("theory_", "curve_") if str(names[-1]).startswith(p)), "")
    names += (
        [f"{prefix}status"] if f"{prefix}status" in data and f"{prefix}status" not in names else []
    )
    sizes = {dim: data.sizes[dim] for dim in dims}
    arrays = [
        data[name].variable.set_dims(sizes).values
        for name in names
        if set(data[name].dims) <= set(dims)
    ]
    yield "header", ["status" if name == f"{prefix}status" else name for name in names]
    for at in np.ndindex(*sizes.values()):
        place = ", ".join(f"{dim}[{index}]" for dim, index in zip(dims, at, strict=True))
        yield place, [np.asarray(array[at]).item() for array in arrays]
