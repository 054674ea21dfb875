"""Each attention claim holds on runs that equal the theory, and fails when one thing is wrong."""

import json
import warnings
from functools import cache

import numpy as np
import pytest
from problems import attention, power_law, wishart

from attnlaws import predict
from attnlaws._models.attention.theory.options import TheoryOptions
from attnlaws._models.attention.training.settings import Training
from attnlaws._models.points import described
from attnlaws._models.registry import MODELS
from attnlaws._report.attention.claims import CLAIMS
from attnlaws._report.claims.evidence import Evidence, Fitted, Point
from attnlaws._report.claims.figure import claim_figure
from attnlaws._report.claims.scope import Setup

MODES = attention(0.3, 0.5, target=power_law(1))
TUNED = attention(0.15, "optimal", target=wishart(0.2), noise=0.05)
STREAM = {"stream": True, "batch_size": 64, "learning_rate": 0.03, "snapshots": 4}
#: The problem, the solver or all training settings, and the theory's options.
POINTS = {
    "stream": (attention(0.7, 0), STREAM, {}),
    "plain": (attention(0.2, 0.01), "adam", {}),
    "lbfgs": (attention(0.2, 0.01), "lbfgs", {}),
    "amp": (attention(0.2, 0.01), "amp", {}),
    "noisy": (attention(0.6, 1e-5), "lbfgs", {}),
    "unrecovered": (attention(0.1, 1e-4, noise=0), "lbfgs", {}),
    "three outliers": (MODES.replace(sample_ratio=2), "lbfgs", {}),
    "seq2seq": (attention(0.2, 0.01, task="seq2seq"), "lbfgs", {}),
    "competing": (attention(0.298, 1e-5), "lbfgs", {}),
    "interpolating": (attention(0.07, 1e-5), "lbfgs", {}),
    "split bulk": (attention(40, 0.01), "lbfgs", {}),
    "recovered": (attention(0.4, 1e-4, noise=0), "lbfgs", {}),
    "tuned": (TUNED, "lbfgs", {}),
    "direct": (TUNED.replace(parametrization="direct"), "lbfgs", {}),
    "modes": (MODES, "lbfgs", {}),
    "gaussian": (MODES, "lbfgs", {"strong_modes": 0}),
    **{f"d = {d}": (attention(0.05, 0.01, dim=d), "lbfgs", {}) for d in (100, 200, 400)},
}
#: The window, the decay's exponent, d and the law.
FITS = {
    "emerging": (0.5, 300, 0.5),
    "balanced": (0.5, 10**6, 0.5),
    "overregularised": (0, 10**6, 1.0),
    "variance": (0, 10**6, 1.0),
    "bias": (0, 10**6, 2.0),
}
#: By the start of a claim: where a measurement is wrong, which one, and by what factor.
FAULTS = {
    "The test error is the predicted one (W": ("plain", "test_error", 1.07),
    "The test error is the predicted one where": ("competing", "test_error", 1.07),
    "The Gaussian theory": ("gaussian", "test_error", 1.07),
    "The test error is the predicted one (p": ("modes", "test_error", 1.07),
    "On a stream": ("stream", "test_error_snapshots", 1.07),
    "A stream ends": ("stream", "eigenvalues", 1.07),
    "The excess error is": ("modes", "excess_error", 1.07),
    "The matrix error is": ("modes", "matrix_error", 0.93),
    "The train loss is": ("plain", "train_loss", 1.07),
    "The singular values": ("plain", "eigenvalues", 1.08),
    "The rank collapses": ("plain", "rank_fraction", 0.93),
    "The bulk splits": ("split bulk", "eigenvalues", 0.5),
    "The top three outliers": ("modes", "eigenvalues", 1.07),
    "Labels are fitted": ("interpolating", "train_loss", 3),
    "Without noise": ("recovered", "matrix_error", 1e5),
    "Adam's solution": ("plain", "second_moment", 1.07),
    "Adam, L-BFGS": ("lbfgs", "train_loss", 1.002),
    "Tuned, factorized": ("tuned", "test_error", 10),
    "seq2seq has": ("seq2seq", "test_error", 1.07),
    "The excess error splits": ("modes", "underfitting", 1.2),
    "Modes are recovered": ("modes", "rank_fraction", 1.4),
    "Trained along": ("emerging", "exponent", 1.09),
    "Along λ": ("balanced", "theory_exponent", 1.07),
    "At a large fixed λ": ("overregularised", "theory_exponent", 1.08),
    "For n ≫ d²": ("variance", "theory_exponent", 1.08),
}


@cache
def theory_at(place):
    problem, training, options = POINTS[place]
    options = options | ({"training": training} if training is STREAM else {})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {name: v.values for name, v in predict(problem, **options).data_vars.items()}


def settings_of(problem, solver, options):
    training = Training(**solver) if solver is STREAM else Training(solver=solver)
    return json.loads(described(problem, training, TheoryOptions(**options)))


def evidence_with(factors, without=()):
    """Return runs within 0.1% of the theory, but for the factors given by (place, quantity)."""
    evidence, scatter = Evidence(), np.linspace(0.999, 1.001, 8)
    for place in (place for place in POINTS if place not in without):
        values = {"status": np.full(8, "converged"), "key": np.full(8, place)}
        for name, value in theory_at(place).items():
            values[f"theory_{name}"] = value
            if value.dtype.kind == "f":
                values[name] = np.multiply.outer(scatter, value) * factors.get((place, name), 1)
        evidence.take(Point("attention", place, settings_of(*POINTS[place]), values, 0))
    for window, (power, dim, law) in FITS.items():
        problem = MODES.replace(dim=dim, weight_decay_exponent=power)
        result = {
            name: law * factors.get((window, name), 1) for name in ("exponent", "theory_exponent")
        }
        result |= {
            "law_exponent": law,
            "points": 5,
            "theory_points": 5,
            "exponent_uncertainty": 0.01,
        }
        fit = {"quantity": "excess_error", "shape": "plain", "window": window}
        if window not in without:
            settings = settings_of(problem, "lbfgs", {})
            evidence.fits.append(Fitted("attention", window, settings, result, fit, 8))
    return evidence


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.statement[:45])
def test_a_claim_can_hold_and_can_fail(claim):
    place, name, factor = next(v for k, v in FAULTS.items() if claim.statement.startswith(k))
    assert claim.judge(evidence_with({})).verdict == "holds"
    row = claim.judge(evidence_with({(place, name): factor}))
    assert row.verdict == "fails"
    assert any(check.place.startswith(place) and not check.passes for check in row.checks)
    # Its own figure shows just those numbers, and tells the failures apart.
    axes = claim_figure(claim, row.checks).axes[0]
    assert axes.get_ylabel().split() == claim.compares.split()
    marks = {bars.get_label(): bars[0] for bars in axes.containers if bars.get_label() != "allowed"}
    failed = [check.measured for check in row.checks if not check.passes]
    assert list(marks["fails"].get_ydata()) == failed


@pytest.mark.parametrize(("offset", "verdict"), [(0, "holds"), (0.03, "fails")])
def test_three_sizes_are_judged_by_their_limit(offset, verdict):
    factors = {(f"d = {d}", "test_error"): 1 + offset + 20 / d for d in (100, 200, 400)}
    assert CLAIMS[0].judge(evidence_with(factors)).verdict == verdict


def claim_on(start):
    return next(claim for claim in CLAIMS if claim.statement.startswith(start))


@pytest.mark.parametrize(
    ("start", "without", "untested"),
    [
        ("Adam, L-BFGS", "amp", "message passing"),
        ("For n ≫ d²", "bias", "2 at large λ"),
        ("Without noise", "recovered", "above the threshold"),
        ("Labels are fitted", "interpolating", "below the threshold"),
    ],
)
def test_a_claim_names_the_part_that_was_not_run(start, without, untested):
    row = claim_on(start).judge(evidence_with({}, [without]))
    assert (row.verdict, row.untested) == ("holds in part", [untested])


def test_a_miss_is_given_as_a_share_of_the_prediction():
    row = claim_on("The Gaussian").judge(evidence_with({("gaussian", "test_error"): 1.1}))
    assert row.worst.difference == "10.0% high; 5.1% is allowed"


@pytest.mark.parametrize(
    ("part", "change", "inside"),
    [
        ("problem", {"noise": 0.1}, True),
        ("training", {"solver": "amp", "damping": 1}, True),
        ("problem", {"mask": "causal"}, False),
        ("problem", {"width_ratio": "optimal"}, False),
        ("problem", {"inputs": {"kind": "power_law", "exponent": 1}}, False),
        ("problem", {"dim": 99}, False),
        ("training", {"solver": "sgd"}, False),
        ("training", {"solver": "adamw"}, False),
        ("training", {"batch_size": 10}, False),
        ("training", {"snapshots": 3}, False),
        ("theory", {"strong_modes": 2}, False),
        # Settings that no claim has heard of.
        ("problem", {"novelty": 1}, False),
        ("problem", {"target": wishart(0.5) | {"novelty": 1}}, False),
        ("training", {"novelty": True}, False),
    ],
)
def test_a_setting_that_a_claim_does_not_name_is_outside_it(part, change, inside):
    settings = settings_of(*POINTS["plain"])
    settings[part] |= change
    assert CLAIMS[0].about.includes(Setup.of(MODELS["attention"], settings)) == inside
