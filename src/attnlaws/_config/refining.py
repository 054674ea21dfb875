"""The finer values at which `theory_resolution` asks for the theory."""

import math
from typing import Any

from attnlaws._config.schema import Chosen, Study
from attnlaws._models.axes import Axes
from attnlaws._models.grid import Grid


def for_lines(study: Study, grid: Grid) -> Axes:
    """Return the finer x axis, if the study has one."""
    return _refined(study, grid, {grid.x})


def for_maps(study: Study, grid: Grid) -> Axes:
    """Return the finer values of the axes that its heat maps lie over."""
    maps = (f for f in study.figures or () if isinstance(f, Chosen) and f.color)
    return _refined(study, grid, {axis for f in maps for axis in (f.x or grid.x, *f.y)})


def count(study: Study, grid: Grid) -> int:
    """Return the number of further points. It is known before they are validated."""
    finer = (for_lines(study, grid), for_maps(study, grid)) if study.theory_resolution else ()
    return sum(math.prod(map(len, (grid.axes | axes).values())) for axes in finer if axes)


def _refined(study: Study, grid: Grid, paths: set[str | None]) -> Axes:
    if not study.theory_resolution:
        return {}
    reaches = {grid.x: study.theory_range or ()}
    return {
        path: _with_lattice(grid.labels[path], study.theory_resolution, reaches.get(path, ()))
        for path in grid.numeric
        if path in paths
    }


def _with_lattice(values: list[Any], per_decade: int, reach: tuple[float, ...]) -> list[Any]:
    """Add the powers of 10^(1/per_decade) in the range: a fixed lattice, which a new value keeps."""
    logs = [math.log10(value) * per_decade for value in (*values, *reach) if value > 0] or [0.5]
    lattice = [
        10 ** (i / per_decade) for i in range(math.ceil(min(logs)), math.floor(max(logs)) + 1)
    ]
    if isinstance(values[0], int):
        return sorted({*values, *(2 * round(value / 2) for value in lattice if value >= 2)})
    return sorted({*values, *(float(f"{value:.12g}") for value in lattice)})
