"""The claims of arXiv 2509.24914."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from attnlaws._models.attention.split import TERMS
from attnlaws._report.claims.evidence import (
    Check,
    Claim,
    Estimate,
    Evidence,
    Point,
    above,
    alike,
    below,
    in_the_limit,
    jackknife,
    near,
)
from attnlaws._scaling.extrapolation import LEAST_SIZES

PAPER, DERIVED = "arXiv 2509.24914", "arXiv 2509.24914; exact form derived here"
SAMPLING = "3 s.e. + 5%", "sampling error, and the 2–4% bias known at d = 100"
IN_THE_LIMIT = (
    "3 s.e. + 5%; with three sizes, 3 s.e. + 2% after extrapolating in 1/d",
    SAMPLING[1] + ", which extrapolation removes",
)
_ONSET = "probably finite size, which blurs a mode just after it appears"
STRONG = "arXiv 2509.24914, with the strong-mode correction derived here"


def _points(evidence: Evidence, kind: str | None = None, **settings: object) -> list[Point]:
    """Return the points with one kind of target and the given settings, where no minima compete."""
    return [
        point
        for point in evidence.points("attention")
        if kind in (None, point.problem["target"]["kind"])
        and settings.items() <= point.problem.items()
        and not point.theory("competing_minima")
        and "strong_modes" not in point.options
    ]


def _agreement(point: Point, name: str) -> Check:
    return near(point.place, point.theory(name), point.runs(name), 0.05 * abs(point.theory(name)))


def _agreements(points: list[Point], name: str) -> Iterator[Check]:
    """The theory is a limit. Where it is one number at three sizes, it is tested as a limit."""
    families = defaultdict(list)
    for point in points:
        settings = [point.problem | {"dim": 0}, point.training, point.seed]
        families[json.dumps(settings) if not point.theory("strong_modes") else point.place].append(
            point
        )
    for family in families.values():
        if len(family) >= LEAST_SIZES and all(point.theory(name) for point in family):
            yield in_the_limit(family, name, 0.02)
        else:
            yield from (_agreement(point, name) for point in family)


def _agrees(name: str, kind: str, **settings: object) -> Callable[[Evidence], Iterator[Check]]:
    return lambda evidence: _agreements(_points(evidence, kind, **settings), name)


def _gaussian(evidence: Evidence) -> Iterator[Check]:
    for point in evidence.points("attention"):
        if (
            point.options.get("strong_modes") == 0
            and point.problem["target"]["kind"] == "power_law"
        ):
            yield _agreement(point, "test_error")


def _competing(evidence: Evidence) -> Iterator[Check]:
    return (
        _agreement(p, "test_error")
        for p in evidence.points("attention")
        if p.theory("competing_minima") and "strong_modes" not in p.options
    )


def _quantiles(evidence: Evidence) -> Iterator[Check]:
    for point in _points(evidence, "wishart", parametrization="factorized", width_ratio=1.0):
        predicted = np.sqrt(point.theory("eigenvalues"))
        misses = np.sqrt(point.runs("eigenvalues")[:, : predicted.size]) - predicted
        yield below(point.place, jackknife(lambda m: np.abs(m.mean(axis=0)).mean(), misses), 0.015)


def _gap(evidence: Evidence) -> Iterator[Check]:
    for point in _points(evidence, "wishart", parametrization="factorized"):
        if (edges := point.theory("edges")).size == 4:
            values = point.runs("eigenvalues")[:, : point.problem["dim"]]
            inside = np.abs(values - edges[1:3].mean()) < (edges[2] - edges[1]) / 4
            yield below(point.place, jackknife(np.mean, np.sum(inside + 0 * values, axis=1)), 0.5)


def _outliers(evidence: Evidence) -> Iterator[Check]:
    for point in _points(evidence):
        for mode, value in enumerate(point.theory("outliers")[:3]):
            yield near(
                f"{point.place}, mode {mode + 1}",
                value,
                point.runs("eigenvalues")[:, mode],
                0.05 * value,
            )


def _interpolation(evidence: Evidence) -> Iterator[Check]:
    for point in evidence.points("attention"):
        problem, decay = point.problem, point.theory("weight_decay_used")
        if decay <= 1e-5 and problem["noise"] and problem["parametrization"] == "factorized":
            trace = point.runs("eigenvalues")[:, : problem["dim"]].mean(axis=1)
            penalty = decay * problem["width_ratio"] ** 0.5 * trace
            misfit = jackknife(np.mean, 1 - penalty / point.runs("train_loss"))
            side = problem["sample_ratio"] / point.theory("interpolation_threshold")
            if not 2 / 3 < side < 3 / 2:
                yield (
                    below(point.place, misfit, 0.5) if side < 1 else above(point.place, misfit, 0.5)
                )


def _recovery(evidence: Evidence) -> Iterator[Check]:
    for point in _points(evidence, noise=0.0):
        side = point.problem["sample_ratio"] / point.theory("recovery_threshold")
        same = point.problem["inverse_temperature"] == point.problem["target_inverse_temperature"]
        if same and point.theory("weight_decay_used") <= 1e-3 and not 4 / 5 < side < 5 / 4:
            error = jackknife(np.mean, point.runs("matrix_error"))
            yield below(point.place, error, 0.01) if side > 1 else above(point.place, error, 0.01)


def _adam(evidence: Evidence) -> Iterator[Check]:
    points = [point for point in _points(evidence, "wishart") if point.training["solver"] == "adam"]
    for point in points:
        status = point.values["status"][point.values["status"] != "not run"]
        unconverged = Estimate(float(np.sum(status != "converged")))
        yield below(f"{point.place}, unconverged runs", unconverged, 0.5)
    for name in ("overlap", "second_moment"):
        yield from (c._replace(place=f"{c.place}, {name}") for c in _agreements(points, name))


def _solvers(evidence: Evidence) -> Iterator[Check]:
    for first, *others in alike(_points(evidence)):
        for other in others:
            seeds = min(np.sum(p.values["status"] != "not run") for p in (first, other))
            if other.training["solver"] != first.training["solver"] and other.seed == first.seed:
                ratio = other.values["train_loss"][:seeds] / first.values["train_loss"][:seeds]
                yield below(other.place, Estimate(float(np.abs(ratio - 1).max())), 1e-3)


def _pairs(evidence: Evidence, setting: str, **fixed: object) -> Iterator[tuple[Point, Point]]:
    """Yield points that differ in one setting of two values, in their alphabetical order."""
    for group in alike(_points(evidence, **fixed), setting):  # type: ignore[arg-type]
        by_value = {point.problem[setting]: point for point in group}
        if len(by_value) == 2:
            first, second = (by_value[value] for value in sorted(by_value))
            yield first, second


def _inductive_bias(evidence: Evidence) -> Iterator[Check]:
    for direct, factorized in _pairs(evidence, "parametrization", weight_decay="optimal"):
        if direct.problem["target"].get("rank_ratio", 1) < 1:
            errors = (point.runs("test_error") for point in (factorized, direct))
            yield below(factorized.place, jackknife(lambda a, b: a.mean() / b.mean(), *errors), 1)


def _tasks(evidence: Evidence) -> Iterator[Check]:
    for labels, sequences in _pairs(evidence, "task"):
        reference = float(labels.runs("test_error").mean())
        yield near(sequences.place, reference, sequences.runs("test_error"), 0.05 * reference)


def _split(evidence: Evidence) -> Iterator[Check]:
    for point in _points(evidence, "power_law", parametrization="factorized"):
        for term in TERMS:
            yield near(
                f"{point.place}, {term}",
                point.theory(term),
                point.runs(term),
                0.05 * point.theory("excess_error"),
            )


def _sequential(evidence: Evidence) -> Iterator[Check]:
    for point in _points(evidence, "power_law", parametrization="factorized"):
        if point.theory("shrinkage") > 2 * point.theory("effective_noise"):
            count = point.theory("recovered_modes")
            yield near(
                point.place,
                count,
                point.runs("rank_fraction") * point.problem["dim"],
                1 + 0.05 * count,
            )


def _exponents(evidence: Evidence, windows: tuple[str, ...], slack: float) -> Iterator[Check]:
    for place, problem, fit, result in evidence.fits:
        along = problem["weight_decay_exponent"] == 0.5 * (fit["window"] == "balanced")
        wanted = fit["window"] in windows and fit["quantity"] == "excess_error"
        if wanted and along and problem["dim"] >= 10**6 and result["theory_points"] > 2:
            yield near(place, float(result["law_exponent"]), result["theory_exponent"], slack)


def _trained_exponents(evidence: Evidence) -> Iterator[Check]:
    """For γ < 1 the slope is still far from its law at any d that can be trained."""
    for place, problem, fit, result in evidence.fits:
        wanted = fit == {"quantity": "excess_error", "shape": "plain", "window": "emerging"}
        along = (
            problem["weight_decay_exponent"] == 0.5 and problem["target"].get("exponent", 0) >= 1
        )
        if wanted and along and problem["dim"] >= 300 and result.get("points", 0) > 2:
            check = near(place, float(result["law_exponent"]), result["exponent"], 0.04)
            yield check._replace(error=float(result.get("exponent_uncertainty", np.nan)))


def _law(statement: str, slack: float, *windows: str) -> Claim:
    origin = "the drift of the local slope in a finite window; tested on the theory at d = 10⁶"
    checks = partial(_exponents, windows=windows, slack=slack)
    figures, basis = ("exponents", "scaling"), "Fitted to the theory"
    return Claim(statement, PAPER, f"± {slack}", origin, checks, figures=figures, basis=basis)


CLAIMS = (
    Claim(
        "The test error is the predicted one (Wishart targets)",
        PAPER,
        *IN_THE_LIMIT,
        _agrees("test_error", "wishart"),
        figures=("learning_curve", "errors", "finite_size"),
    ),
    Claim(
        "The test error is the predicted one where minima compete",
        PAPER,
        *SAMPLING,
        _competing,
        figures=("learning_curve", "errors", "finite_size"),
    ),
    Claim(
        "The test error is the predicted one (power-law targets)",
        STRONG,
        *SAMPLING,
        _agrees("test_error", "power_law"),
        figures=("learning_curve", "errors", "finite_size"),
    ),
    Claim(
        "The Gaussian theory alone predicts the test error (power-law targets)",
        PAPER,
        *SAMPLING,
        _gaussian,
        "the top modes keep the logits non-Gaussian at every d, which this theory leaves out",
        figures=("learning_curve", "errors", "finite_size", "emergence"),
    ),
    Claim(
        "The excess error is the predicted one (power-law targets)",
        STRONG,
        *SAMPLING,
        _agrees("excess_error", "power_law"),
        figures=("local_slopes", "modes_and_law", "error_split"),
    ),
    Claim(
        "The matrix error is the predicted one (power-law targets)",
        STRONG,
        *SAMPLING,
        _agrees("matrix_error", "power_law"),
        figures=("errors",),
    ),
    Claim(
        "The train loss is the predicted one (Wishart targets)",
        PAPER,
        *IN_THE_LIMIT,
        _agrees("train_loss", "wishart"),
        figures=("errors", "finite_size"),
    ),
    Claim(
        "The singular values follow the predicted spectrum",
        PAPER,
        "mean distance of quantiles under 0.015",
        "the authors' own runs reach 0.004–0.009; omitting the gain η gives 0.02 or more",
        _quantiles,
        figures=("spectra",),
    ),
    Claim(
        "The rank collapses to the predicted fraction",
        PAPER,
        *IN_THE_LIMIT,
        _agrees("rank_fraction", "wishart", parametrization="factorized"),
        "after noise-free recovery the predicted extra eigenvalues are tiny, and the stopping "
        "tolerance hides some",
        figures=("learning_curve",),
    ),
    Claim(
        "The bulk splits where predicted",
        PAPER,
        "under half an eigenvalue per run in the middle half of the gap",
        "a typical run leaves it empty",
        _gap,
        figures=("spectra",),
    ),
    Claim(
        "The top three outliers lie where predicted",
        STRONG,
        *SAMPLING,
        _outliers,
        _ONSET,
        figures=("spectra", "emergence", "modes_and_law"),
    ),
    Claim(
        "Labels are fitted only below the interpolation threshold",
        PAPER,
        "misfit is under half of the objective at α below 2/3 of it, and over half above 3/2",
        "λ ≤ 1e-5 rounds the threshold",
        _interpolation,
        figures=("errors",),
    ),
    Claim(
        "Without noise, the target is recovered only above the recovery threshold",
        PAPER,
        "matrix error over 0.01 at α below 4/5 of it, and under 0.01 above 5/4",
        "1% of the target's power; finite d and λ round the threshold",
        _recovery,
        figures=("phase_diagram", "errors"),
    ),
    Claim(
        "Adam's solution has the predicted overlap m and size q",
        PAPER,
        *IN_THE_LIMIT,
        _adam,
        figures=("errors",),
    ),
    Claim(
        "Adam, L-BFGS and message passing reach one objective",
        PAPER,
        "relative difference under 1e-3 on every data set",
        "the stationarity tolerance",
        _solvers,
        figures=("solvers",),
    ),
    Claim(
        "Tuned, factorized training beats direct training on low-rank targets",
        PAPER,
        "ratio of test errors under 1",
        "the claim itself",
        _inductive_bias,
        figures=("learning_curve", "errors", "finite_size"),
    ),
    Claim(
        "seq2seq has the test error of seq2lab",
        PAPER,
        *SAMPLING,
        _tasks,
        figures=("learning_curve", "errors", "finite_size"),
    ),
    Claim(
        "The excess error splits into the four predicted terms",
        DERIVED,
        "3 s.e. + 5% of their sum",
        SAMPLING[1],
        _split,
        _ONSET,
        figures=("error_split",),
    ),
    Claim(
        "Modes are recovered one by one, at the predicted n",
        STRONG,
        "their number within 3 s.e. + 5% + 1",
        "sampling error and finite size, and a count is a whole number",
        _sequential,
        figures=("emergence", "modes_and_law"),
    ),
    Claim(
        "Trained along λ ∝ √α, the exponent is 1 − 1/(2γ)",
        PAPER,
        "± 0.04",
        "the drift of the local slope at d = 300, for γ ≥ 1",
        _trained_exponents,
        figures=("modes_and_law", "exponents", "scaling"),
    ),
    _law("Along λ ∝ √α the exponent is 1 − 1/(2γ)", 0.03, "balanced"),
    _law("At a large fixed λ the exponent is 2 − 1/γ", 0.07, "overregularised"),
    _law("For n ≫ d² the exponent is 1, or 2 at large λ", 0.07, "variance", "bias"),
)
