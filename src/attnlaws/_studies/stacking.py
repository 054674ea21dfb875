"""Joins the records of many points into arrays over the swept axes."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from attnlaws._files import Table
from attnlaws._quantities import QUANTITIES, Record

_BLANKS: dict[str, Any] = {"U": "", "O": "", "b": False}


def _blank(like: Any, shape: Iterable[int]) -> np.ndarray:
    blank = _BLANKS.get(np.asarray(like).dtype.kind, np.nan)
    return np.full(tuple(shape), blank, dtype=object if blank == "" else None)


def _padded(array: np.ndarray, least: tuple[int, ...]) -> np.ndarray:
    if (shape := tuple(map(max, array.shape, least))) == array.shape:
        return array
    wider = _blank(array, shape)
    wider[tuple(map(slice, array.shape))] = array
    return wider


def lengths(table: Table) -> dict[str, int]:
    """Return the greatest length that each dimension has in any variable."""
    found: dict[str, int] = {}
    for dims, values in table.values():
        for dim, length in zip(dims, np.shape(values), strict=True):
            found[dim] = max(found.get(dim, 1), length)
    return found


def aligned(table: Table) -> Table:
    """Pad the variables, so that those which share a dimension agree on its length."""
    longest = lengths(table)
    return {
        name: (dims, _padded(np.asarray(values), tuple(longest[dim] for dim in dims)))
        for name, (dims, values) in table.items()
    }


class Stack:
    """Arrays that fill record by record, with NaN, false or empty text for what one of them lacks.

    No record is kept: thousands of small arrays fragment the heap, which slows HDF5's reading.
    """

    def __init__(self, sizes: dict[str, int]) -> None:
        self._sizes, self._added = sizes, 0
        self._arrays: dict[str, Any] = {}

    def add(self, record: Record) -> None:
        """Fill the next place; the last axis runs fastest."""
        arrays, count = self._arrays, math.prod(self._sizes.values())
        for name, value in record.items():
            shape = (count, *np.shape(value))
            arrays[name] = _padded(arrays[name], shape) if name in arrays else _blank(value, shape)
            arrays[name][(self._added, *map(slice, shape[1:]))] = value
        self._added += 1

    def table(self, prefix: str = "") -> Table:
        """Return the variables, which may still need to be `aligned`."""
        dims, grid = tuple(self._sizes), tuple(self._sizes.values())
        return {
            prefix + name: (dims + QUANTITIES[name].dims, array.reshape(grid + array.shape[1:]))
            for name, array in self._arrays.items()
        }
