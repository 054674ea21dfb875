"""A study's runs on a stream, grouped so that figures can compare them each at its best rate."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE
from attnlaws._core.settings import dotted
from attnlaws._report.numbers import tag
from attnlaws._report.style import GREY, MARKERS, colour
from attnlaws._report.view import NothingToDrawError, Series, View, mean_and_error, setting

RATE, BATCH = "training.learning_rate", "training.batch_size"
AT_EDGE = "best rate at an end of those tried"
_MEASURING = {"training.snapshots", "training.test_samples", "training.device"}
_MOST_POINTS = 5000


@dataclass(frozen=True)
class StreamPoint:
    """One point whose theory did not diverge."""

    series: Series
    #: By dotted path.
    settings: dict[str, Any]

    def theory(self, name: str) -> Any:
        """Return a prediction, without a summary's padding."""
        values = self.series.data[f"theory_{name}"].values
        return values[np.isfinite(values)] if values.ndim else float(values)

    def excess_on_the_way(self) -> tuple[Real, Real, xr.DataArray | None]:
        """Return the steps of the snapshots, and the excess error there of the theory and the runs."""
        steps, runs = self.theory("snapshot_step"), self.series.runs("test_error_snapshots")
        if runs is not None:
            runs = (runs - self.series.data["error_floor"]).isel(snapshot=slice(steps.size))
        return steps, self.theory("test_error_snapshots") - self.theory("error_floor"), runs


def stream_points(view: View, with_snapshots: bool = False) -> list[StreamPoint]:
    """Return the points that are on a stream."""
    needed = "theory_snapshot_step" if with_snapshots else "theory_strides"
    points = [
        StreamPoint(series, dict(dotted(view.settings_at(series))))
        for series in view.series(most=_MOST_POINTS)
        if series.data["theory_status"].item() in USABLE
        and needed in series.data
        and series.data[needed].notnull().any()
    ]
    if not points:
        raise NothingToDrawError("no point has the theory of a stream that does not diverge")
    return points


class Family(NamedTuple):
    """Points that differ only in some settings, with the look of their curve."""

    points: list[StreamPoint]
    label: str
    colour: Any
    marker: str

    def by(self, *paths: str) -> list[list[StreamPoint]]:
        """Return the points that share each value of some settings, in rising order."""
        groups = defaultdict(list)
        for point in self.points:
            groups[tuple(point.settings[path] for path in paths)].append(point)
        return [groups[key] for key in sorted(groups)]

    def line(self, axes: Axes, x: Any, y: Any, **style: Any) -> None:
        """Draw a curve of the theory."""
        gid = tag("theory", self.label)
        axes.plot(x, y, color=self.colour, label=self.label or None, gid=gid, **style)

    def dots(self, axes: Axes, x: Any, runs: Iterable[xr.DataArray | None]) -> None:
        """Draw the mean over the repeats at each x that has any."""
        pairs = zip(x, runs, strict=True)
        if known := [(at, *mean_and_error(each)) for at, each in pairs if each is not None]:
            self._bars(axes, *np.array(known).T)

    def dots_along(self, axes: Axes, x: Any, runs: xr.DataArray | None) -> None:
        """Draw the mean over the repeats of an array along x."""
        if runs is not None:
            self._bars(axes, x, *mean_and_error(runs))

    def _bars(self, axes: Axes, x: Any, means: Any, errors: Any) -> None:
        style = {"color": self.colour, "gid": tag("runs", self.label), "markersize": 3}
        axes.errorbar(x, means, errors, fmt=self.marker, elinewidth=0.9, **style)


def families(points: list[StreamPoint], *free: str) -> list[Family]:
    """Group the points by all settings but the free ones."""
    groups = defaultdict(list)
    for point in points:
        fixed = {k: v for k, v in point.settings.items() if k not in {*free, *_MEASURING}}
        groups[json.dumps(fixed)].append(point)
    fixed_in = [*map(json.loads, groups)]
    differing = [k for k in fixed_in[0] if any(own.get(k) != fixed_in[0][k] for own in fixed_in)]

    def label(own: dict[str, Any], members: list[StreamPoint]) -> str:
        if len(members) == 1:
            return members[0].series.label
        values = ((k, own[k]) for k in differing if k in own)
        return ", ".join(setting(k, v if type(v) in (int, float) else str(v)) for k, v in values)

    return [
        Family(members, label(own, members), colour(i, len(groups)), MARKERS[i % len(MARKERS)])
        for i, (own, members) in enumerate(zip(fixed_in, groups.values(), strict=True))
    ]


class Tuned(NamedTuple):
    """The point at the rate that the theory finds best."""

    point: StreamPoint
    value: float
    #: Whether a rate beyond those that were tried may be better still.
    at_edge: bool


def tuned(points: list[StreamPoint], cost: Callable[[StreamPoint], float]) -> Tuned:
    """Return the best of some points that differ in their rate."""
    costs, rates = [*map(cost, points)], [point.settings[RATE] for point in points]
    best = int(np.argmin(costs))
    return Tuned(points[best], costs[best], rates[best] in (min(rates), max(rates)))


def last_excess(point: StreamPoint) -> float:
    """Return the predicted excess error at the end."""
    return float(point.theory("excess_error"))


def mark_edges(axes: Axes, x: Any, found: list[Tuned]) -> None:
    """Put a cross on each value whose rate may not be the best."""
    if marked := [(at, each.value) for at, each in zip(x, found, strict=True) if each.at_edge]:
        style: dict[str, Any] = {"color": GREY, "label": AT_EDGE, "gid": tag("theory", AT_EDGE)}
        axes.plot(*np.array(marked).T, "x", mew=0.7, **style)


def first_passage(steps: Real, values: Real, level: float) -> float:
    """Return the step at which some values first fall to a level, or infinity."""
    if not (reached := np.flatnonzero(values <= level)).size:
        return np.inf
    around = [reached[0], max(reached[0] - 1, 0)]
    return float(np.exp(np.interp(level, values[around], np.log(steps[around]))))


def passages(steps: Real, runs: xr.DataArray | None, level: float) -> xr.DataArray | None:
    """Return `first_passage` for each repeat, unless one that was trained never gets there."""
    if runs is None:
        return None
    lines = runs.transpose("repeat", "snapshot").dropna("repeat", how="all").values
    found = xr.DataArray([first_passage(steps, line, level) for line in lines], dims="repeat")
    return found if np.isfinite(found).all() else None
