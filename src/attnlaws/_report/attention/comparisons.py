"""The comparisons behind attention's claims. Each gets only the evidence that its claim is about."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from attnlaws._models.attention.split import TERMS
from attnlaws._models.attention.training.settings import Training, solver_of
from attnlaws._models.attention.training.solvers.adam import FullBatchAdam
from attnlaws._models.attention.training.solvers.amp import MessagePassing
from attnlaws._models.attention.training.solvers.base import Solver
from attnlaws._models.attention.training.solvers.lbfgs import Lbfgs
from attnlaws._report.claims.checks import (
    Check,
    Estimate,
    above,
    below,
    in_the_limit,
    jackknife,
    near,
)
from attnlaws._report.claims.evidence import LEAST_REPEATS, Found, Point, alike
from attnlaws._scaling.extrapolation import LEAST_SIZES

#: The solvers that claims speak of.
SOLVERS = {FullBatchAdam: "Adam", Lbfgs: "L-BFGS", MessagePassing: "message passing"}
SIDES = ("below the threshold", "above the threshold")
OUTLIERS = ("the first outlier", "the second outlier", "the third outlier")


def _solver(point: Point) -> type[Solver]:
    return type(solver_of(Training(**point.settings["training"])))


def _single_minimum(found: Found) -> list[Point]:
    return [point for point in found.points if not point.theory("competing_minima")]


def _agreement(point: Point, name: str) -> Check:
    return near(point.place, point.theory(name), point.runs(name), 0.05 * abs(point.theory(name)))


def _agreements(points: list[Point], name: str) -> Iterator[Check]:
    """The theory is a limit. Where it is one number at three sizes, it is tested as a limit."""
    families = defaultdict(list)
    for point in points:
        settings = json.dumps([point.problem | {"dim": 0}, point.settings["training"], point.seed])
        families[point.place if point.theory("strong_modes") else settings].append(point)
    for family in families.values():
        if len(family) >= LEAST_SIZES and all(point.theory(name) for point in family):
            yield in_the_limit(family, name, 0.02)
        else:
            yield from (_agreement(point, name) for point in family)


def agrees(found: Found, name: str) -> Iterator[Check]:
    return _agreements(_single_minimum(found), name)


def at_own_size(found: Found) -> Iterator[Check]:
    return (_agreement(point, "test_error") for point in found.points)


def where_minima_compete(found: Found) -> Iterator[Check]:
    return (_agreement(p, "test_error") for p in found.points if p.theory("competing_minima"))


def quantiles(found: Found) -> Iterator[Check]:
    for point in _single_minimum(found):
        predicted = np.sqrt(point.theory("eigenvalues"))
        misses = np.sqrt(point.runs("eigenvalues")[:, : predicted.size]) - predicted
        yield below(point.place, jackknife(lambda m: np.abs(m.mean(axis=0)).mean(), misses), 0.015)


def gap(found: Found) -> Iterator[Check]:
    for point in _single_minimum(found):
        if (edges := point.theory("edges")).size == 4:
            values = point.runs("eigenvalues")[:, : point.problem["dim"]]
            inside = np.abs(values - edges[1:3].mean()) < (edges[2] - edges[1]) / 4
            counts = np.where(np.isnan(values), np.nan, inside).sum(axis=1)
            yield below(point.place, jackknife(np.mean, counts), 0.5)


def outliers(found: Found) -> Iterator[Check]:
    for point in _single_minimum(found):
        for mode, value in enumerate(point.theory("outliers")[: len(OUTLIERS)]):
            place, runs = f"{point.place}, mode {mode + 1}", point.runs("eigenvalues")[:, mode]
            yield near(place, value, runs, 0.05 * value)._replace(part=OUTLIERS[mode])


def interpolation(found: Found) -> Iterator[Check]:
    for point in found.points:
        problem, decay = point.problem, point.theory("weight_decay_used")
        side = problem["sample_ratio"] / point.theory("interpolation_threshold")
        if decay <= 1e-5 and not 2 / 3 < side < 3 / 2:
            trace = point.runs("eigenvalues")[:, : problem["dim"]].mean(axis=1)
            penalty = decay * problem["width_ratio"] ** 0.5 * trace
            misfit = jackknife(np.mean, 1 - penalty / point.runs("train_loss"))
            check, part = (below, SIDES[0]) if side < 1 else (above, SIDES[1])
            yield check(point.place, misfit, 0.5, part)


def recovery(found: Found) -> Iterator[Check]:
    for point in _single_minimum(found):
        side = point.problem["sample_ratio"] / point.theory("recovery_threshold")
        same = point.problem["inverse_temperature"] == point.problem["target_inverse_temperature"]
        if same and point.theory("weight_decay_used") <= 1e-3 and (side <= 4 / 5 or side >= 5 / 4):
            check, part = (above, SIDES[0]) if side < 1 else (below, SIDES[1])
            yield check(point.place, jackknife(np.mean, point.runs("matrix_error")), 0.01, part)


def adam(found: Found) -> Iterator[Check]:
    points = [point for point in _single_minimum(found) if _solver(point) is FullBatchAdam]
    for point in points:
        if np.any(point.values["status"][point.started] != "converged"):
            yield near(f"{point.place}, all runs", point.theory("overlap"), math.nan, 0)
    for name, letter in (("overlap", "m"), ("second_moment", "q")):
        yield from (c._replace(place=f"{c.place}, {letter}") for c in _agreements(points, name))


def solvers(found: Found) -> Iterator[Check]:
    """Each solver is set beside the best of the others on the same data."""
    for group in alike(p for p in _single_minimum(found) if _solver(p) in SOLVERS):
        for point in group:
            others = [p for p in group if p.seed == point.seed and _solver(p) is not _solver(point)]
            if others:
                seeds = min(p.started.sum() for p in (point, *others))
                own, *rest = (
                    p.values.get("train_loss", np.full(seeds, np.nan))[:seeds]
                    for p in (point, *others)
                )
                difference = Estimate(float(np.abs(own / np.min(rest, axis=0) - 1).max()))
                yield below(point.place, difference, 1e-3, SOLVERS[_solver(point)])


def _pairs(found: Found, setting: str) -> Iterator[tuple[Point, Point]]:
    """Yield points that differ in one setting of two values, in their alphabetical order."""
    for group in alike(_single_minimum(found), setting):
        by_value = {point.problem[setting]: point for point in group}
        if len(by_value) == 2:
            first, second = (by_value[value] for value in sorted(by_value))
            yield first, second


def inductive_bias(found: Found) -> Iterator[Check]:
    for direct, factorized in _pairs(found, "parametrization"):
        errors = (point.runs("test_error") for point in (factorized, direct))
        yield below(factorized.place, jackknife(lambda a, b: a.mean() / b.mean(), *errors), 1)


def tasks(found: Found) -> Iterator[Check]:
    for labels, sequences in _pairs(found, "task"):
        reference = float(labels.runs("test_error").mean())
        runs = sequences.runs("test_error") if math.isfinite(reference) else math.nan
        yield near(sequences.place, reference, runs, 0.05 * reference)


def split(found: Found) -> Iterator[Check]:
    for point in _single_minimum(found):
        slack = 0.05 * point.theory("excess_error")
        for term in TERMS:
            yield near(f"{point.place}, {term}", point.theory(term), point.runs(term), slack)


def sequential(found: Found) -> Iterator[Check]:
    for point in _single_minimum(found):
        if point.theory("shrinkage") > 2 * point.theory("effective_noise"):
            count, ranks = point.theory("recovered_modes"), point.runs("rank_fraction")
            yield near(point.place, count, ranks * point.problem["dim"], 1 + 0.05 * count)


def exponents(found: Found, windows: dict[str, str], slack: float) -> Iterator[Check]:
    """`windows` gives the part of the claim that each window tests."""
    for curve in found.fits:
        result, window = curve.values, curve.fit["window"]
        wanted = window in windows and curve.fit["quantity"] == "excess_error"
        if wanted and result["theory_points"] > 2:
            law, fitted = float(result["law_exponent"]), result["theory_exponent"]
            yield near(curve.place, law, fitted, slack)._replace(part=windows[window])


def trained_exponents(found: Found) -> Iterator[Check]:
    for curve in found.fits:
        result = curve.values
        wanted = curve.fit == {"quantity": "excess_error", "shape": "plain", "window": "emerging"}
        if wanted and curve.repeats >= LEAST_REPEATS and result["points"] > 2:
            check = near(curve.place, float(result["law_exponent"]), result["exponent"], 0.04)
            yield check._replace(error=float(result["exponent_uncertainty"]))
