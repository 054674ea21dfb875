"""Checks a user's embeddings, mask, token ids and labels, in whichever form they come."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from attnlaws._core.machine import check_room
from attnlaws._core.sizes import check_labels, check_size, count_values

LIMITS = {"sequences": 10**7, "positions": 2048, "dimensions": 8192, "values": 8 * 10**9}
MOST_CLASSES = 1000
_ONE_SEQUENCE = LIMITS["positions"] * LIMITS["dimensions"]
_INVERT = "if it is true on padding, invert it"


def check_limits(**sizes: int) -> None:
    """Refuse embeddings with too many sequences, positions, dimensions or values."""
    for name, size in sizes.items():
        if size > LIMITS[name]:
            raise ValueError(f"embeddings have {size:,} {name}; the limit is {LIMITS[name]:,}")


def _as_array(value: Any, name: str, limit: int) -> Any:
    if type(value) is np.ndarray and value.size <= limit:
        return value
    check_size(value, limit, name)
    if hasattr(value, "detach"):  # A torch tensor, perhaps in half precision or on a GPU.
        value = value.detach().cpu()
        if value.is_floating_point() and value.element_size() < 4:
            check_room(f"{name} in single precision", 4.0 * value.numel())
            value = value.float()
    try:
        return np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} has rows of unequal length") from None


def _as_mask(mask: Any, shape: tuple[int, ...]) -> Any:
    binary = mask.dtype == bool or (mask.dtype.kind in "fiu" and ((mask == 0) | (mask == 1)).all())
    if mask.shape != shape or not binary:
        raise ValueError(f"mask must have shape {shape} and hold 1 for a token, 0 for padding")
    return mask.astype(bool, copy=False)


def _as_ids(ids: Any, shape: tuple[int, ...]) -> Any:
    if ids.shape != shape:
        raise ValueError(f"token_ids must have shape {shape}, one for each token, not {ids.shape}")
    if ids.dtype.kind not in "iu":
        raise ValueError(f"token_ids must be whole numbers, not {ids.dtype}")
    return ids.astype(np.int64, copy=False)


def check_no_empty_sequence(lengths: Any) -> None:
    """Refuse a mask that hides a whole sequence."""
    if not np.all(lengths):
        raise ValueError(f"mask leaves sequence {np.argmin(lengths)} without a token; {_INVERT}")


@dataclass(frozen=True)
class Padded:
    """One array of shape (sequences, positions, d). The mask is still as the user gave it."""

    array: Any
    mask: Any = None
    ids: Any = None

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.array.shape

    def padded(self) -> "Padded":
        return self


@dataclass(frozen=True)
class Listed:
    """Sequences of shape (positions, d) without padding, and the ids of all their tokens in a row."""

    parts: list[Any]
    lengths: Any
    ids: Any = None

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.parts), int(self.lengths.max()), self.parts[0].shape[1]

    def padded(self) -> Padded:
        kind = np.result_type(*{part.dtype for part in self.parts})
        check_room("a copy of the sequences", float(kind.itemsize) * math.prod(self.shape))
        array, mask = np.zeros(self.shape, kind), np.arange(self.shape[1]) < self.lengths[:, None]
        for row, part in zip(array, self.parts, strict=True):
            row[: len(part)] = part
        return Padded(array, mask if np.ptp(self.lengths) else None, spread(self.ids, mask))


def spread(ids: Any, mask: Any) -> Any:
    """Return a row of ids, if there is one, placed where the mask is true."""
    if ids is None:
        return None
    placed = np.zeros(mask.shape, np.int64)
    placed[mask] = ids
    return placed


def _per_token(rows: Any, lengths: Any, name: str) -> Any:
    """Return a list with a value for each token of each sequence as one row."""
    check_size(rows, limit := max(int(np.max(lengths)) * len(lengths), 10**6), name)
    if not hasattr(rows, "__len__") or getattr(rows, "ndim", 1) == 0 or len(rows) != len(lengths):
        raise ValueError(f"{name} must have a row for each of the {len(lengths)} sequences")
    parts = [_as_array(row, name, limit).ravel() for row in rows]
    for index in np.flatnonzero(np.array([part.size for part in parts]) != lengths)[:1]:
        raise ValueError(
            f"{name} has {parts[index].size} values for sequence {index}, "
            f"which has {lengths[index]} tokens"
        )
    return np.concatenate(parts)


def _listed(sequences: Sequence[Any], mask: Any, ids: Any) -> Padded | Listed:
    check_limits(sequences=len(sequences))
    if not all(type(part) is np.ndarray for part in sequences):
        check_room("a copy of the sequences", 4.0 * count_values(sequences, LIMITS["values"]))
        sequences = [_as_array(p, f"sequence {i}", _ONE_SEQUENCE) for i, p in enumerate(sequences)]
    parts = [part[0] if part.ndim == 3 and len(part) == 1 else part for part in sequences]
    for index, part in enumerate(parts):
        if part.ndim != 2 or part.shape[1] != parts[0].shape[-1] or not part.size:
            raise ValueError(
                f"embeddings: sequence {index} has the shape {part.shape}, "
                "not (positions, d) with one d for all"
            )
        if part.dtype.kind not in "fiu":
            raise ValueError(f"embeddings: sequence {index} holds {part.dtype}, not numbers")
    lengths = np.array([len(part) for part in parts])
    check_limits(values=int(lengths.sum()) * parts[0].shape[1])
    if mask is not None and not np.ptp(lengths):
        shown = _per_token(mask, lengths, "mask").reshape(len(parts), -1)
        return _padded(Listed(parts, lengths).padded().array, shown, ids)
    ids = None if ids is None else _as_ids(_per_token(ids, lengths, "token_ids"), (lengths.sum(),))
    if mask is None:
        return Listed(parts, lengths, ids)
    shown = _as_mask(_per_token(mask, lengths, "mask"), (lengths.sum(),))
    parts = [
        part[kept] for part, kept in zip(parts, np.split(shown, lengths.cumsum()), strict=False)
    ]
    check_no_empty_sequence(lengths := np.array([len(part) for part in parts]))
    return Listed(parts, lengths, None if ids is None else ids[shown])


def _padded(embeddings: Any, mask: Any, ids: Any) -> Padded:
    shape: Any = getattr(embeddings, "shape", ())
    if len(shape) == 3:
        check_limits(sequences=shape[0], values=math.prod(shape))
    array = _as_array(
        embeddings, "embeddings", LIMITS["values"] if len(shape) == 3 else _ONE_SEQUENCE
    )
    if array.ndim != 3 or array.dtype.kind not in "fiu" or not array.size:
        raise ValueError(
            "embeddings must be numbers of shape (sequences, positions, d), "
            f"not {array.dtype} {array.shape}"
        )
    # A mask that is only somewhat too large is told the shape that it needs.
    grid, limit = array.shape[:2], max(math.prod(array.shape[:2]), 10**6)
    mask = None if mask is None else _as_mask(_as_array(mask, "mask", limit), grid)
    check_size(ids, limit, "token_ids")
    if (
        isinstance(ids, list | tuple)
        and mask is not None
        and any(np.size(r) != grid[1] for r in ids)
    ):
        row = _per_token(ids, mask.sum(axis=1), "token_ids")  # As a tokenizer gives them unpadded.
        return Padded(array, mask, spread(_as_ids(row, row.shape), mask))
    if isinstance(ids, list | tuple):
        ids = _per_token(ids, np.full(grid[0], grid[1]), "token_ids").reshape(grid)
    return Padded(
        array, mask, None if ids is None else _as_ids(_as_array(ids, "token_ids", limit), grid)
    )


def checked(embeddings: Any, mask: Any, token_ids: Any) -> Padded | Listed:
    """Return the user's arrays in one of two forms. They are copied only where that is needed."""
    if embeddings is None:
        raise ValueError("embeddings must be an array, not None")
    if isinstance(embeddings, Mapping):
        embeddings = list(embeddings.values())
    if isinstance(embeddings, list | tuple) and embeddings:
        return _listed(embeddings, mask, token_ids)
    return _padded(embeddings, mask, token_ids)


def classes_of(labels: Any, count: int) -> Any:
    """Return the labels as numbers from 0."""
    check_labels(labels, limit := max(count, 10**6), "labels")
    labels = _as_array(labels, "labels", limit)
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"labels must have one entry for each of the {count} sequences, not shape {labels.shape}"
        )
    if labels.dtype.kind == "f":
        for index in np.flatnonzero(~np.isfinite(labels) | (labels != labels.round()))[:1]:
            raise ValueError(f"labels must be classes, but labels[{index}] is {labels.flat[index]}")
    names, classes = np.unique(labels.ravel().astype(str), return_inverse=True)
    most = min(MOST_CLASSES, count // 4)
    if not 2 <= names.size <= most:
        raise ValueError(f"labels have {names.size} classes; here there may be 2 to {most}")
    return classes
