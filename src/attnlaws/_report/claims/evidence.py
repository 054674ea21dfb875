"""The points of a run as evidence, and how a claim is judged on them."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE, Arrays
from attnlaws._scaling.extrapolation import extrapolate

#: The tolerances were set for points of at least this size, so smaller ones test nothing.
LEAST_DIM = {"attention": 100, "pooling": 600}
LEAST_REPEATS = 8


@dataclass(frozen=True)
class Point:
    """One point of a study, with its simulations and its theory."""

    place: str
    problem: dict[str, Any]
    training: dict[str, Any]
    values: Arrays
    seed: int
    #: The theory's options that are not at their default.
    options: dict[str, Any]

    def theory(self, name: str) -> Any:
        """Return a prediction, without a summary's padding."""
        value = self.values[f"theory_{name}"]
        return value[~np.isnan(value)] if np.ndim(value) else value

    def runs(self, name: str) -> Real:
        """Return a measurement for each converged repeat; NaN if most did not converge."""
        good, started = self.values["status"] == "converged", self.values["status"] != "not run"
        if 2 * good.sum() < started.sum():
            return np.full((2, *np.shape(self.values.get(name, [0]))[1:]), np.nan)
        return self.values[name][good]


class Check(NamedTuple):
    """One comparison. It passes if its miss is at most 1."""

    place: str
    predicted: str
    measured: float
    miss: float  # in units of the tolerance
    error: float = math.nan  # the standard error of what was measured, if it has one

    @property
    def study(self) -> str:
        """A place starts with its study's name, which has no comma or semicolon."""
        return re.split("[,;]", self.place)[0]


class Estimate(NamedTuple):
    """A number with its standard error."""

    value: float
    error: float = math.nan


def jackknife(statistic: Callable[..., Any], *runs: Real) -> Estimate:
    """Return a statistic of some arrays of repeats, with the error from leaving out one at a time."""
    count = min(map(len, runs))
    others = [statistic(*(np.delete(each, i, axis=0) for each in runs)) for i in range(count)]
    return Estimate(float(statistic(*runs)), float(np.std(others) * math.sqrt(count - 1)))


def near(place: str, predicted: float, runs: Any, slack: float) -> Check:
    """Check that a mean lies within three standard errors plus a slack of its prediction."""
    values = np.atleast_1d(runs)
    error = values.std(ddof=1) / math.sqrt(values.size) if values.size > 1 else 0
    miss = abs(values.mean() - predicted) / (3 * error + slack + 1e-300)
    return Check(place, f"{predicted:.4g}", float(values.mean()), float(miss), error or math.nan)


def in_the_limit(family: list[Point], name: str, slack: float) -> Check:
    """Extrapolate measurement over prediction in 1/d, and check it against 1 as `near` does."""
    family = sorted(family, key=lambda point: point.problem["dim"])
    dims, predicted = [point.problem["dim"] for point in family], float(family[-1].theory(name))
    limit = extrapolate(dims, [point.runs(name) / point.theory(name) for point in family])
    place = f"{family[0].place}; extrapolated from d = {', '.join(map(str, dims))}"
    miss = abs(limit.value - 1) / (3 * limit.error + slack)
    return Check(place, f"{predicted:.4g}", limit.value * predicted, miss, limit.error * predicted)


def below(place: str, measured: Estimate, limit: float) -> Check:
    """Check an upper limit."""
    value, error = measured
    return Check(place, f"< {limit:.4g}", value, value / (limit + 1e-300), error)


def above(place: str, measured: Estimate, limit: float) -> Check:
    """Check a lower limit."""
    value, error = measured
    return Check(place, f"> {limit:.4g}", value, limit / (value + 1e-300), error)


def _in_the_papers(point: dict[str, Any]) -> bool:
    """Tell whether a point is in the setting that the claims are about, and was trained to the end."""
    problem, training = point["problem"], point["training"]
    plain = {"head": "tied", "mask": "none", "inputs": {"kind": "isotropic"}}
    return (
        all(problem.get(name, value) == value for name, value in plain.items())
        and problem.get("width_ratio") != "optimal"
        and problem.get("target", {}).get("kind") != "matrix"
        and training.get("solver") not in ("adamw", "sgd")
        and not (training.get("batch_size") or training.get("snapshots"))
    )


class Evidence:
    """The large enough points and the fits of some studies."""

    def __init__(self) -> None:
        self._points: dict[str, dict[tuple[str, Any], Point]] = defaultdict(dict)
        #: Each fitted curve's place, its first point's problem, the study's `fit`, and the result.
        self.fits: list[tuple[str, dict[str, Any], dict[str, Any], Arrays]] = []

    def add(self, summary: Arrays, settings: dict[str, Any], fit: Arrays | None) -> None:
        """Take one study. A point that several studies share counts once."""
        if "axes" not in settings:
            return
        axes, texts = settings["axes"], np.asarray(summary["settings"])

        def place(index: tuple[int, ...], skip: str = "") -> str:
            where = (
                f"{axis}={summary[axis][i]}"
                for axis, i in zip(axes, index, strict=True)
                if axis != skip
            )
            return ", ".join([settings["name"], *where])

        names = [
            name
            for name in summary
            if name not in (*axes, "repeat") and not name.startswith("curve_")
        ]
        for index in np.ndindex(texts.shape):
            point = json.loads(str(texts[index]))
            if not _in_the_papers(point):
                continue
            if fit and not index[along := axes.index(settings["x"])]:
                rest = index[:along] + index[along + 1 :]
                result = {name: np.asarray(v)[rest] for name, v in fit.items() if name not in axes}
                self.fits.append(
                    (place(index, settings["x"]), point["problem"], settings["fit"], result)
                )
            repeats = np.sum(summary["status"][index] != "not run") if "status" in summary else 0
            if repeats >= LEAST_REPEATS and point["problem"]["dim"] >= LEAST_DIM[settings["model"]]:
                values = {name: np.asarray(summary[name])[index] for name in names}
                if values["theory_status"] in USABLE:
                    seed = settings["config"].get("seed", 0)
                    options = point.get("theory", {})
                    found = Point(
                        place(index), point["problem"], point["training"], values, seed, options
                    )
                    self.take(settings["model"], found)

    def take(self, model: str, point: Point) -> None:
        """Keep a point, unless the same runs have already met the same theory."""
        self._points[model].setdefault(
            (point.values["key"][0], point.options.get("strong_modes")), point
        )

    def points(self, model: str) -> list[Point]:
        """Return one model's points."""
        return list(self._points[model].values())


def alike(points: Iterable[Point], *free: str) -> Iterator[list[Point]]:
    """Group points whose problems differ only in the given settings."""
    groups = defaultdict(list)
    for point in points:
        groups[json.dumps({k: v for k, v in point.problem.items() if k not in free})].append(point)
    return (group for group in groups.values() if len(group) > 1)


class Row(NamedTuple):
    """A claim's verdict, with its comparisons from the worst to the best."""

    claim: "Claim"
    checks: list[Check]

    @property
    def passed(self) -> int:
        return sum(check.miss <= 1 for check in self.checks)

    @property
    def verdict(self) -> str:
        """The claim holds only if every comparison passes."""
        if not self.checks:
            return "not tested"
        return "holds" if self.passed == len(self.checks) else "fails"

    @property
    def worst(self) -> Check:
        return self.checks[0]


class Claim(NamedTuple):
    """A statement, and the comparisons that could refute it."""

    statement: str
    source: str
    tolerance: str
    origin: str
    checks: Callable[[Evidence], Iterable[Check]]
    #: What is known to make it fail.
    cause: str = ""
    #: The figures that show it, best first.
    figures: tuple[str, ...] = ()
    #: Where the values come from that are set against the prediction.
    basis: str = "Measured"

    def judge(self, evidence: Evidence) -> Row:
        """Make all comparisons. One without a result is the worst."""
        checks = self.checks(evidence)
        return Row(self, sorted(checks, key=lambda c: -math.inf if math.isnan(c.miss) else -c.miss))
