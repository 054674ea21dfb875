"""The theory of untied and masked heads, of correlated tokens, and of the Bayes limit."""

import numpy as np
import pytest
from problems import attention, power_law, product, untied, wishart

from attnlaws import predict, thresholds
from attnlaws._models.attention.outputs.rows import RowLoss
from attnlaws._models.attention.outputs.squared import Squared
from attnlaws._models.attention.theory.closed import terms
from attnlaws._models.attention.theory.closed.solver import solve
from attnlaws._models.attention.theory.closed.stability import quotient_moment

NAMES = ("test_error", "matrix_error", "second_moment", "overlap", "rank_fraction", "train_loss")
STEPS = {"kind": "spectrum", "eigenvalues": [2] * 16 + [1] * 32 + [0] * 112}
BLOCK = {"kind": "matrix", "values": np.diag([0] * 20 + [2] * 30 + [0] * 50)}
# From an independent solution of the same equations.
CHECKED = [
    (untied(1, tokens=3), [0.0404, 0.1834, 0.9351, 0.8759, 0.7893]),
    (untied(0.1, tokens=6), [0.1469, 0.1473, 0.7408, 0.7967, 0.6240]),
    (untied(1 / 3, 0.02, width_ratio=0.25), [0.0678, 0.1226, 0.9527, 0.9150, 0.25]),
    (untied(1 / 3, 0.02, target=STEPS, dim=160), [0.0817, 0.1426, 0.4530, 0.4552, 0.6785]),
    (
        attention(1 / 12, 0.01, mask="causal", tokens=4, noise=0.2),
        [0.1813, 0.3002, 0.8822, 1.0410, 0.4889],
    ),
    (
        attention(0.3, 0.05, target=BLOCK, inputs=power_law(0.5)),
        [0.1522, 0.2655, 0.4810, 0.6295, 0.4351, 0.0351],
    ),
]


@pytest.mark.parametrize(("problem", "expected"), CHECKED)
def test_check_values(problem, expected):
    result = predict(problem)
    assert result.converged
    assert [result[name].item() for name in NAMES[: len(expected)]] == pytest.approx(expected, 0.01)


@pytest.mark.parametrize(("rank", "expected"), [(0.1, 0.351144), (0.2, 0.571690), (0.5, 0.905417)])
def test_untied_recovery(rank, expected):
    """The values are also those of SPOC-group/bilinear-sequence-regression."""
    problem = untied(1, 0, tokens=3, noise=0, target=product(rank))
    assert thresholds(problem).recovery == pytest.approx(expected, abs=1e-6)
    below, above = (predict(problem.replace(sample_ratio=expected * f)) for f in (0.97, 1.001))
    assert below.converged
    assert above.matrix_error < 1e-9
    assert 1e-3 < below.matrix_error < 0.05


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        *(
            (attention(a / 2, 1, noise=0), e)
            for a, e in [(0.05, 0.87917), (0.1, 0.72368), (0.2, 0.39220), (0.3, 0.12813)]
        ),
        *(
            (attention(a / 2, 1, noise=0.25), e)
            for a, e in [(0.118874, 0.719437), (0.244606, 0.426349), (0.496071, 0.165789)]
        ),
        *(
            (untied(a, 1, tokens=3, noise=0), e)
            for a, e in [(0.1, 0.87689), (0.2, 0.66006), (0.3, 0.34740), (0.37, 0)]
        ),
    ],
)
def test_bayes_matrix_error(problem, expected):
    """BO_ExtensiveRankAttention and ExtensiveWidthQuadraticSamples have the tied values too."""
    assert predict(problem).bayes_matrix_error == pytest.approx(expected, abs=1e-5)


def test_bayes_test_error_lies_under_tuned_training_and_needs_a_known_prior():
    tuned = predict(attention(0.1, "optimal"))
    assert tuned.bayes_matrix_error == pytest.approx(0.58775, abs=1e-5)
    assert tuned.bayes_test_error == pytest.approx(0.2280, abs=3e-4)
    assert tuned.error_floor < tuned.bayes_test_error < tuned.test_error
    for problem in (untied(0.3, target=wishart(0.5)), attention(0.1, 0.1, inputs=power_law(0.2))):
        assert "bayes_test_error" not in predict(problem)


@pytest.mark.parametrize("self_logit", [False, True])
@pytest.mark.parametrize("precision", [0.01, 3.0])
def test_a_row_s_newton_step_is_that_of_its_hessian(self_logit, precision):
    loss, (u, target, pull) = (
        RowLoss(Squared(), 5, self_logit),
        np.random.default_rng(0).normal(0, 1.5, (3, 5, 200)),
    )
    labels = loss.attention(target)

    def slope(function):
        return (
            np.array(
                [function(u + h[:, None]) - function(u - h[:, None]) for h in 1e-5 * np.eye(5)]
            )
            / 2e-5
        )

    gradient = loss.gradient(loss.attention(u), labels)
    assert gradient == pytest.approx(
        slope(lambda x: loss.value(loss.attention(x), labels)), abs=1e-8
    )
    hessians = slope(lambda x: loss.gradient(loss.attention(x), labels)).T + precision * np.eye(5)
    step, force = loss.newton(loss.attention(u), labels, pull, precision).T, (pull - gradient).T
    convex = np.linalg.eigvalsh(hessians)[:, 0] > 0
    assert 0 < convex.mean() < 1 or precision > 1
    assert np.einsum("nij,nj->ni", hessians, step)[convex] == pytest.approx(force[convex], abs=1e-5)
    assert (np.vecdot(step, force) > 0).all()


def test_a_few_lengths_stand_for_all_rows(monkeypatch):
    problem = untied(0.01, tokens=20)
    few = predict(problem)
    monkeypatch.setattr(terms, "standing_for", lambda lengths: dict.fromkeys(lengths, 1.0))
    every = predict(problem)
    for name in NAMES:
        assert few[name] == pytest.approx(every[name].item(), rel=0.005)
    assert few.test_error != every.test_error


def test_a_multiple_of_the_identity_only_rescales_the_isotropic_problem():
    plain = predict(attention(0.3, 0.01, target=BLOCK, width_ratio=0.4))
    target = BLOCK | {"values": BLOCK["values"] / 4}
    inputs = {"kind": "covariance", "values": [4] * 100}
    scaled = predict(attention(0.3, 0.04, target=target, width_ratio=0.4, inputs=inputs))
    for name in NAMES:
        assert scaled[name] == pytest.approx(plain[name].item(), rel=1e-4)
    assert abs(4 * scaled.eigenvalues - plain.eigenvalues).mean() < 0.01


def test_the_response_of_singular_values_is_their_mean_difference_quotient():
    problem = untied(0.3)
    found = solve(problem, 0)
    integral = quotient_moment(problem.student, found.estimate.noisy, found.denoiser, 1)
    assert integral == pytest.approx(found.estimate.learned.response, rel=1e-3)


@pytest.mark.slow
def test_the_optimal_width_is_the_best_whole_number_of_columns():
    problem = untied(0.3, 0.02, width_ratio="optimal", dim=40)
    best = predict(problem)
    columns = 40 * best.width_ratio_used.item()
    assert columns == pytest.approx(round(columns))
    others = predict(problem, sweep={"width_ratio": np.array([2, 6, 7, 8, 9, 10, 20, 40]) / 40})
    assert best.test_error == pytest.approx(others.test_error.min().item(), rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tokens": 2}, "at least 3"),
        ({"tokens": 129}, "128"),
        ({"head": "tied"}, "needs head: untied"),
        ({"head": "tied", "mask": "none", "target": wishart(1), "tokens": 13}, "at most 12"),
        (
            {"head": "tied", "target": {"kind": "matrix", "values": np.eye(100, k=1)}},
            "not symmetric",
        ),
        (
            {"head": "tied", "target": {"kind": "matrix", "values": -np.eye(100)}},
            "negative eigenvalue",
        ),
        ({"target": {"kind": "matrix", "values": np.eye(3)}}, "3 × 3, but dim is 100"),
        ({"target": {"kind": "matrix", "values": np.ones((100, 3))}}, "must be square"),
        ({"target": {"kind": "matrix", "values": np.full((100, 100), np.nan)}}, "finite"),
        ({"inputs": {"kind": "covariance", "values": [1] * 99 + [-1]}}, "no covariance"),
        ({"inputs": power_law(1), "dim": 5000}, "limit is 2,000"),
        ({"target": product(0.2) | {"symmetry": 1.5}}, "less than or equal to 1"),
        ({"parametrization": "direct", "width_ratio": "optimal"}, "only to the factorized"),
    ],
)
def test_impossible_problems_are_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        untied(0.3, **changes)


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (untied(0.2, mask="causal", dim=5000, target=power_law(1)), "only with mask: strict"),
        (untied(0.011, tokens=12), "training has its test error anywhere from"),
        (untied(0.05, tokens=64), "64 tokens are too many"),
    ],
)
def test_caveats(problem, cause):
    with pytest.warns(UserWarning, match=cause):
        assert predict(problem).inexact
