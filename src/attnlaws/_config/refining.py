"""The finer values at which `theory_resolution` asks for the theory."""

import math
from collections.abc import Iterable
from typing import Any

from attnlaws._config.schema import Chosen, Study
from attnlaws._models.axes import Axes
from attnlaws._models.grid import Grid


class _Lattice:
    """An axis with the powers of 10^(1/per_decade) in its range, which a new value leaves in place."""

    def __init__(self, values: list[Any], per_decade: int, reach: tuple[float, ...]) -> None:
        self._own, self._per_decade, self._whole = values, per_decade, isinstance(values[0], int)
        logs = [self._place(value) for value in (*values, *reach) if value > 0] or [0.5]
        self._places = range(math.ceil(min(logs)), math.floor(max(logs)) + 1)

    def _place(self, value: float) -> float:
        return math.log10(value) * self._per_decade

    def _with(self, places: Iterable[int]) -> set[Any]:
        powers = (10 ** (place / self._per_decade) for place in places)
        if self._whole:
            return {*self._own, *(2 * round(value / 2) for value in powers if value >= 2)}
        return {*self._own, *(float(f"{value:.12g}") for value in powers)}

    def values(self) -> list[Any]:
        """Return all, in order."""
        return sorted(self._with(self._places))

    def __len__(self) -> int:
        """Only the power nearest to one of the axis's own values can equal it."""
        if self._whole:
            return len(self._with(self._places))
        near = {round(self._place(value)) for value in self._own if value > 0}
        near = {place for place in near if place in self._places}
        return len(self._with(near)) + len(self._places) - len(near)


def for_lines(study: Study, grid: Grid) -> Axes:
    """Return the finer x axis, if the study has one."""
    return {path: axis.values() for path, axis in _lattices(study, grid, {grid.x}).items()}


def for_maps(study: Study, grid: Grid) -> Axes:
    """Return the finer values of the axes that its heat maps lie over."""
    return {
        path: axis.values() for path, axis in _lattices(study, grid, _mapped(study, grid)).items()
    }


def count(study: Study, grid: Grid) -> int:
    """Return the number of further points. It is known before they are written out."""
    finer = (_lattices(study, grid, paths) for paths in ({grid.x}, _mapped(study, grid)))
    return sum(
        math.prod(len(axes.get(path, own)) for path, own in grid.axes.items())
        for axes in finer
        if axes
    )


def _mapped(study: Study, grid: Grid) -> set[str | None]:
    maps = (f for f in study.figures or () if isinstance(f, Chosen) and f.color)
    return {axis for f in maps for axis in (f.x or grid.x, *f.y)}


def _lattices(study: Study, grid: Grid, paths: set[str | None]) -> dict[str, _Lattice]:
    if not study.theory_resolution:
        return {}
    reaches = {grid.x: study.theory_range or ()}
    return {
        path: _Lattice(grid.labels[path], study.theory_resolution, reaches.get(path, ()))
        for path in grid.numeric
        if path in paths
    }
