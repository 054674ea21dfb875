"""The points of a study or of a sweep: every combination of the values of some axes."""

import itertools
import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from attnlaws._models.axes import Axes, Label, Range, labelled
from attnlaws._models.points import Baseline, Change, Point


class Grid:
    """Points are listed in the order of a C array over the axes, and validated when asked for.

    Named `cases` are the first axis. An axis overrides a case, which overrides the baseline.
    """

    def __init__(
        self,
        baseline: Baseline,
        sweep: Mapping[str, list[Any] | Range],
        cases: Mapping[str, Mapping[str, Any]] = {},
    ) -> None:
        self.baseline, self._cases = baseline, cases
        self.axes: Axes = {"case": list(cases)} if cases else {}
        for path, axis in sweep.items():
            step = baseline.whole_step(path)
            self.axes[path] = axis.values(step) if isinstance(axis, Range) else axis
        self.sizes = {path: len(axis) for path, axis in self.axes.items()}
        self.count = math.prod(self.sizes.values())
        self._known: dict[int, Point] = {}

    def _point(self, choice: dict[str, Any]) -> Point:
        changes = {}
        if self._cases:
            case = choice.pop("case")
            for path, value in self._cases[case].items():
                changes[path] = Change(value, ("cases", case, path))
        changes |= {path: Change(value, ("sweep", path)) for path, value in choice.items()}
        return self.baseline.point(changes)

    def _at(self, index: int) -> Point:
        if index not in self._known:
            places = np.unravel_index(index, [*self.sizes.values()]) if self.axes else ()
            axes = zip(self.axes.items(), places, strict=True)
            self._known[index] = self._point({path: axis[i] for (path, axis), i in axes})
        return self._known[index]

    @cached_property
    def points(self) -> list[Point]:
        return [*map(self._at, range(self.count))]

    def points_with(self, other_values: Axes) -> Iterator[Point]:
        """Yield the points of the grid in which some axes have other values."""
        axes = self.axes | other_values
        for choice in itertools.product(*axes.values()):
            yield self._point(dict(zip(axes, choice, strict=True)))

    @cached_property
    def labels(self) -> dict[str, list[Label]]:
        """Each axis as validated numbers, or as text. This validates one point for each value."""
        labels, stride = {}, self.count
        for path, axis in self.axes.items():
            stride //= len(axis)
            if not (path == "case" and self._cases):
                axis = [self._at(i * stride).value(path) for i in range(len(axis))]
            labels[path] = labelled(axis)
            if len(set(labels[path])) < len(axis):
                place = (*self.baseline.place, "sweep", path)
                raise self.baseline.document.error(place, "lists a value twice")
        return labels

    def place_in_words(self, index: int) -> str:
        """Return a point's value on each axis."""
        places = np.unravel_index(index, [*self.sizes.values()])
        axes = zip(self.labels.items(), places, strict=True)
        return ", ".join(f"{path}={labels[i]}" for (path, labels), i in axes)

    @cached_property
    def numeric(self) -> list[str]:
        """The axes whose values are numbers."""
        return [path for path, values in self.labels.items() if not isinstance(values[0], str)]

    @cached_property
    def x(self) -> str | None:
        """The axis that figures and fits run along."""
        choices = (*self.baseline.model.x_axes, *self.numeric)
        return next((path for path in choices if path in self.numeric and path != "seed"), None)
