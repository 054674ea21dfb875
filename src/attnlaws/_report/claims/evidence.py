"""The points and the fits of some studies, as evidence."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE, Arrays
from attnlaws._models.registry import MODELS
from attnlaws._report.claims.scope import Scope, Setup

#: The tolerances were set for at least so many runs at a point, so fewer test nothing.
LEAST_REPEATS = 8


@dataclass(frozen=True)
class _Case:
    model: str
    #: The study's name, then the values of its axes.
    place: str
    #: `problem`, `training`, and the options of `theory` that are not at their default.
    settings: dict[str, Any]
    values: Arrays

    @property
    def problem(self) -> dict[str, Any]:
        return self.settings["problem"]

    @cached_property
    def setup(self) -> Setup:
        return Setup.of(MODELS[self.model], self.settings)


@dataclass(frozen=True)
class Point(_Case):
    """One point of a study, with its simulations and its theory."""

    seed: int

    @property
    def started(self) -> np.ndarray:
        return self.values["status"] != "not run"

    def theory(self, name: str) -> Any:
        """Return a prediction, without a summary's padding."""
        value = self.values[f"theory_{name}"]
        return value[~np.isnan(value)] if np.ndim(value) else value

    def runs(self, name: str) -> Real:
        """Return a measurement for each converged repeat; NaN if most did not converge."""
        good = self.values["status"] == "converged"
        if 2 * good.sum() < self.started.sum():
            like: Any = self.values.get(name, [self.values.get(f"theory_{name}", 0)])
            return np.full((2, *np.shape(like)[1:]), np.nan)
        return self.values[name][good]


@dataclass(frozen=True)
class Fitted(_Case):
    """One curve's fit against the number of samples. The settings are those of its first point."""

    #: The study's `fit`.
    fit: dict[str, Any]
    repeats: int


class Found(NamedTuple):
    """The evidence that one claim is about."""

    points: list[Point]
    fits: list[Fitted]


class Evidence:
    """Gathers studies. A point that several of them share counts once."""

    def __init__(self) -> None:
        self._points: dict[tuple[str, Any], Point] = {}
        self.fits: list[Fitted] = []

    def add(self, summary: Arrays, settings: dict[str, Any], fit: Arrays | None) -> None:
        """Take one study."""
        if (model := settings["model"]) not in MODELS:
            return
        axes, texts, x = settings["axes"], np.asarray(summary["settings"]), settings["x"]
        runs = summary.get("status", np.empty((*texts.shape, 0), str))
        repeats = np.asarray(np.sum(runs != "not run", axis=-1))

        def place(index: tuple[int, ...], skip: str = "") -> str:
            values = {axis: summary[axis][i] for axis, i in zip(axes, index, strict=True)}
            where = (f"{axis} = {_text(value)}" for axis, value in values.items() if axis != skip)
            return ", ".join([settings["name"], *where])

        finer = ("curve_", "map_")
        names = [n for n in summary if n not in (*axes, "repeat") and not n.startswith(finer)]
        for index in map(tuple, np.argwhere(repeats >= LEAST_REPEATS)):
            values = {name: np.asarray(summary[name])[index] for name in names}
            if values["theory_status"] in USABLE:
                point, seed = json.loads(str(texts[index])), settings["config"].get("seed", 0)
                self.take(Point(model, place(index), point, values, seed))
        if fit and x in MODELS[model].x_axes:
            along = axes.index(x)
            for rest in np.ndindex(np.shape(fit["law_exponent"])):
                index = (*rest[:along], 0, *rest[along:])
                result = {name: np.asarray(v)[rest] for name, v in fit.items() if name not in axes}
                point, count = json.loads(str(texts[index])), int(repeats[index])
                self.fits.append(
                    Fitted(model, place(index, x), point, result, settings["fit"], count)
                )

    def take(self, point: Point) -> None:
        """Keep a point, unless as many of the same runs have already met the same theory."""
        key = point.values["key"][0], point.settings["theory"].get("strong_modes")
        if key not in self._points or self._points[key].started.sum() < point.started.sum():
            self._points[key] = point

    def within(self, scope: Scope) -> Found:
        """Return what a claim is about."""

        def inside(case: _Case) -> bool:
            return case.model == scope.model and scope.includes(case.setup)

        return Found([*filter(inside, self._points.values())], [*filter(inside, self.fits)])


def _text(label: Any) -> str:
    return label if isinstance(label, str) else f"{label:.6g}"


def alike(points: Iterable[Point], *free: str) -> Iterator[list[Point]]:
    """Group points whose problems differ only in the given settings."""
    groups = defaultdict(list)
    for point in points:
        groups[json.dumps({k: v for k, v in point.problem.items() if k not in free})].append(point)
    return (group for group in groups.values() if len(group) > 1)
