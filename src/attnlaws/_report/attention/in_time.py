"""Runs on a stream: their schedules, their batch sizes, and the order in which they learn modes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._models.attention.heads import HEADS
from attnlaws._models.schedules import SCHEDULES, Rates
from attnlaws._report.attention.courses import (
    BATCH,
    RATE,
    Family,
    StreamPoint,
    families,
    first_passage,
    last_excess,
    mark_edges,
    passages,
    stream_points,
    tuned,
)
from attnlaws._report.lines import explain
from attnlaws._report.numbers import tag
from attnlaws._report.style import GREY, log_axis, number, panels, words
from attnlaws._report.view import NothingToDrawError, View

#: A run has arrived once this share of its first excess error is left.
_GOAL = 0.05
# Eigenvalues under this share of the largest are not drawn.
_FAINT = 1e-3
_MODES, _ON_THE_WAY = 8, "eigenvalues_snapshots"


def _finished(figure: Figure, view: View, *scales: str) -> Figure:
    """Make the named axes of each panel logarithmic, and add the legend."""
    for axes, logarithmic in zip(figure.axes, scales, strict=True):
        for which in logarithmic:
            log_axis(axes, which)
    explain(figure, view, GREY)
    return figure


def _rates(point: StreamPoint, steps: Real) -> Real:
    peak, name, warmup = (point.settings[k] for k in (RATE, "training.schedule", "training.warmup"))
    rates = Rates(peak, SCHEDULES[name], warmup, int(point.theory("steps")))
    return np.array([rates.at(step - 1) for step in steps])


def schedules(view: View) -> Figure:
    """The end against the peak rate, the way at the best one, and its second half against the rate."""
    figure, (ends, ways, cooling) = panels(3)
    for family in families(stream_points(view, with_snapshots=True), RATE):
        points = sorted(family.points, key=lambda point: point.settings[RATE])
        peaks, best = [point.settings[RATE] for point in points], tuned(points, last_excess)
        family.line(ends, peaks, [*map(last_excess, points)])
        family.dots(ends, peaks, (point.series.runs("excess_error") for point in points))
        mark_edges(ends, [best.point.settings[RATE]], [best])
        steps, theory, runs = best.point.excess_on_the_way()
        family.line(ways, steps, theory)
        family.dots_along(ways, steps, runs)
        rates = _rates(best.point, steps)
        # Of a stretch at one rate, only the end is kept.
        late = (steps >= steps[-1] / 2) & (np.diff(rates, append=-1) < 0)
        family.line(cooling, rates[late], theory[late])
        family.dots_along(cooling, rates[late], runs if runs is None else runs.isel(snapshot=late))
    excess = words("excess_error")
    ends.set(xlabel="peak learning rate", ylabel=excess, title="At the end")
    ways.set(xlabel="step", ylabel=excess, title="On the way, at the best peak")
    cooling.set(
        xlabel="learning rate of the moment",
        ylabel=excess,
        title="As the rate falls, in the second half",
    )
    cooling.set_ylim(bottom=0)
    return _finished(figure, view, "xy", "y", "")


def critical_batch(batches: Real, steps: Real) -> tuple[float, float]:
    """Fit steps = least·(1 + critical/batch). Both are NaN unless the bend lies among the batches."""
    if batches.size < 3:
        return np.nan, np.nan
    candidates = np.geomspace(batches.min(), batches.max(), 1000)
    logs = np.log(steps / (1 + candidates[:, None] / batches))
    best = int(logs.var(axis=1).argmin())
    inside = 0 < best < candidates.size - 1
    return (
        (float(np.exp(logs[best].mean())), float(candidates[best])) if inside else (np.nan, np.nan)
    )


def _draw_batches(in_steps: Axes, in_samples: Axes, family: Family) -> None:
    level = _GOAL * float(np.median([point.excess_on_the_way()[1][0] for point in family.points]))

    def needed(point: StreamPoint) -> float:
        return first_passage(*point.excess_on_the_way()[:2], level)

    each_best = (tuned(points, needed) for points in family.by(BATCH))
    if not (found := [best for best in each_best if np.isfinite(best.value)]):
        return
    batches, steps = np.array([(best.point.settings[BATCH], best.value) for best in found]).T
    ways = (best.point.excess_on_the_way() for best in found)
    runs = [passages(own, trained, level) for own, _, trained in ways]
    family.line(in_steps, batches, steps)
    family.dots(in_steps, batches, runs)
    mark_edges(in_steps, batches, found)
    family.line(in_samples, batches, steps * batches)
    samples = (None if r is None else r * size for r, size in zip(runs, batches, strict=True))
    family.dots(in_samples, batches, samples)
    least, critical = critical_batch(batches, steps)
    if np.isfinite(critical):
        label = f"critical batch size {number(critical)} {family.label}".strip()
        fitted = least * (1 + critical / batches)
        in_steps.plot(batches, fitted, ":", color=family.colour, label=label, gid=tag("fit", label))


def batch_size(view: View) -> Figure:
    """The steps and the samples that each batch size needs, at its best rate."""
    figure, (in_steps, in_samples) = panels(2)
    for family in families(stream_points(view, with_snapshots=True), RATE, BATCH, "sample_ratio"):
        _draw_batches(in_steps, in_samples, family)
    if not in_steps.lines:
        raise NothingToDrawError(f"no run gets to {_GOAL:.0%} of its first excess error")
    for axes, unit in ((in_steps, "steps"), (in_samples, "samples")):
        axes.set(xlabel=words(BATCH), ylabel=f"{unit} to {_GOAL:.0%} of the excess error")
    return _finished(figure, view, "xy", "xy")


def _draw_order(axes: Axes, family: Family, point: StreamPoint) -> None:
    """An eigenvalue rises to a level when its negative falls to minus that level."""
    steps, spectra = (
        point.theory("snapshot_step"),
        point.series.data["theory_eigenvalues_snapshots"],
    )
    levels, trained = (
        -point.theory("target_eigenvalues")[:_MODES] / 2,
        point.series.runs(_ON_THE_WAY),
    )
    levels = levels[levels < 0]
    modes, predicted, runs = np.arange(1, levels.size + 1), [], []
    for index, level in enumerate(levels):
        at = {"snapshot": slice(steps.size), "mode": index}
        predicted.append(first_passage(steps, -spectra.isel(at).values, level))
        runs.append(passages(steps, None if trained is None else -trained.isel(at), level))
    family.line(axes, modes, np.where(np.isfinite(predicted), predicted, np.nan))
    family.dots(axes, modes, runs)


def mode_order(view: View) -> Figure:
    """When each top eigenvalue is half learned, and the spectrum at the end."""
    figure, (order, spectrum) = panels(2)
    points = stream_points(view, with_snapshots=True)
    if not (points := [p for p in points if p.settings["inputs.kind"] == "isotropic"][:8]):
        raise NothingToDrawError("no stream has isotropic inputs")
    for family in families(points):
        _draw_order(order, family, point := family.points[0])
        values = point.theory("eigenvalues")
        modes, runs = np.flatnonzero(values > _FAINT * values[0]), point.series.runs("eigenvalues")
        family.line(spectrum, modes + 1, values[modes])
        family.dots_along(spectrum, modes + 1, runs if runs is None else runs.isel(mode=modes))
    for target in dict.fromkeys(tuple(point.theory("target_eigenvalues")) for point in points):
        shown = [value for value in target if value > _FAINT * target[0]]
        spectrum.plot(
            range(1, len(shown) + 1),
            shown,
            ":",
            color=GREY,
            label="target",
            gid=tag("theory", "target"),
        )
    order.set(xlabel="mode i", ylabel="step at which it has half its target's size")
    tied = all(HEADS[point.settings["head"]].symmetric for point in points)
    kind = "eigenvalue" if tied else "singular value"
    spectrum.set(xlabel="mode i", ylabel=f"{kind} of S at the end")
    return _finished(figure, view, "y", "y")
