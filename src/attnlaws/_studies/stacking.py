"""Joins the records of many points into arrays over the swept axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from attnlaws._files import Table
from attnlaws._quantities import QUANTITIES, Record

_BLANKS: dict[str, Any] = {"U": "", "b": False}


def longest(records: Sequence[Record]) -> dict[str, int]:
    """Return the length that each dimension needs to hold every record."""
    lengths: dict[str, int] = {}
    for record in records:
        for name, values in record.items():
            for dim in QUANTITIES[name].dims:
                lengths[dim] = max(lengths.get(dim, 1), len(values))
    return lengths


def stack(records: Sequence[Record], sizes: dict[str, int], lengths: dict[str, int]) -> Table:
    """Stack records, padding with NaN, false or empty text what one of them lacks."""
    arrays: dict[str, Any] = {}
    for index, record in enumerate(records):
        for name, value in record.items():
            if name not in arrays:
                shape = (len(records), *(lengths[dim] for dim in QUANTITIES[name].dims))
                blank = _BLANKS.get(np.asarray(value).dtype.kind, np.nan)
                arrays[name] = np.full(shape, blank, dtype=object if blank == "" else None)
            arrays[name][(index, *map(slice, np.shape(value)))] = value
    return {
        name: ((*sizes, *QUANTITIES[name].dims), array.reshape((*sizes.values(), *array.shape[1:])))
        for name, array in arrays.items()
    }
