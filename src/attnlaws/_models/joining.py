"""Joins a sweep's points into one table, which `xarray.concat` can join with another sweep's.

xarray warns wherever it has to pad. So each dimension whose length depends on the points gets all
the room that the model gives it, and an index for the rare point that needs more.
"""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from attnlaws._core.datasets import FIRST_INDEX
from attnlaws._core.machine import machine_memory
from attnlaws._core.results import Quantity, Table, Variable
from attnlaws._core.stacking import Stack, aligned, lengths
from attnlaws._models.grid import Grid


def check_room(count: int, quantities: Iterable[Quantity], room: Mapping[str, int]) -> None:
    """Refuse a sweep whose results the memory cannot hold, with the copy that padding makes."""
    values = sum(math.prod(room.get(dim, 1) for dim in quantity.dims) for quantity in quantities)
    if (needed := 16.0 * values * count) > (limit := machine_memory()):
        raise ValueError(
            f"sweep: {count:,} results need about {needed / 1e9:,.1f} GB of memory, "
            f"but the limit is {limit / 1e9:,.1f} GB; use fewer points or a smaller dim"
        )


def joined(grid: Grid, tables: Iterable[tuple[int, Table]], room: Mapping[str, int]) -> Table:
    """Return the tables, each given with its place, as arrays over the grid's axes."""
    stack = Stack(grid.sizes)
    for index, table in tables:
        stack.put(index, table)
    table = aligned(stack.table(), room)
    # An index must be in all of the sweeps that are joined, also where no variable has it.
    sizes = {dim: size for dim, size in room.items() if size} | lengths(table)
    indices = {
        dim: Variable((dim,), np.arange(size) + FIRST_INDEX.get(dim, 0))
        for dim, size in sizes.items()
    }
    axes = {axis: Variable((axis,), np.array(values)) for axis, values in grid.labels.items()}
    return axes | {dim: index for dim, index in indices.items() if dim not in axes} | table
