"""Joins the tables of many points into arrays over their axes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from attnlaws._core.results import Table, Variable

_BLANKS: dict[str, Any] = {"U": "", "O": "", "b": False}
#: Joined curves keep every one of their first steps, then about twelve for each decade.
CURVE_STEPS = np.union1d(np.arange(17), np.geomspace(1, 1e6, 73).round().astype(int))


def _padded(array: np.ndarray, least: tuple[int, ...]) -> np.ndarray:
    """Grow an array to at least the given shape, with NaN, false or empty text."""
    missing = [(0, max(wanted - size, 0)) for size, wanted in zip(array.shape, least, strict=True)]
    if not any(after for _, after in missing):
        return array
    blank = _BLANKS.get(array.dtype.kind, np.nan)
    return np.pad(
        array.astype(object if blank == "" else type(blank)), missing, constant_values=blank
    )


def thinned(table: Table) -> Table:
    """Keep only `CURVE_STEPS` of each curve."""
    return {
        name: v._replace(values=v.values[CURVE_STEPS[v.values.size > CURVE_STEPS]])
        if v.dims == ("step",)
        else v
        for name, v in table.items()
    }


def lengths(table: Table) -> dict[str, int]:
    """Return the greatest length that each dimension has in any variable."""
    found: dict[str, int] = {}
    for dims, values, _ in table.values():
        for dim, length in zip(dims, values.shape, strict=True):
            found[dim] = max(found.get(dim, 0), length)
    return found


def aligned(table: Table, least: Mapping[str, int] = {}) -> Table:
    """Pad the variables, so that those which share a dimension agree on its length."""
    longest = {dim: max(length, least.get(dim, 1)) for dim, length in lengths(table).items()}
    return {
        name: v._replace(values=_padded(v.values, tuple(longest[dim] for dim in v.dims)))
        for name, v in table.items()
    }


class Stack:
    """Arrays that fill table by table, with blanks for what one of them lacks.

    No table is kept: thousands of small arrays fragment the heap, which slows HDF5's reading.
    """

    def __init__(self, sizes: dict[str, int]) -> None:
        self._sizes, self._added = sizes, 0
        self._flat: Table = {}
        self._whole: set[str] = set()

    def add(self, table: Table) -> None:
        """Fill the next place; the last axis runs fastest."""
        self.put(self._added, table)
        self._added += 1

    def put(self, index: int, table: Table) -> None:
        """Fill the place that has this index in that order."""
        count = math.prod(self._sizes.values())
        for name, (dims, values, meaning) in table.items():
            if name not in self._flat:
                self._flat[name] = Variable(dims, values[None][:0], meaning)
                self._whole |= {name} if values.dtype.kind in "iu" else set()
            array: Any = _padded(self._flat[name].values, (count, *values.shape))
            array[(index, *map(slice, values.shape))] = values if dims else values.item()
            self._flat[name] = self._flat[name]._replace(values=array)

    def table(self, prefix: str = "") -> Table:
        """Return the variables, which may still need to be `aligned`."""
        axes, grid = tuple(self._sizes), tuple(self._sizes.values())
        table = {}
        for name, (dims, array, meaning) in self._flat.items():
            if name in self._whole and not np.isnan(array).any():
                array = array.astype(int)  # No blank was needed.
            table[prefix + name] = Variable(
                axes + dims, array.reshape(grid + array.shape[1:]), meaning
            )
        return table
