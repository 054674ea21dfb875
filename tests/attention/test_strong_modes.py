"""Reference values come from an independent solver with 12 strong modes, good to 1%."""

import numpy as np
import pytest
from problems import attention, power_law, wishart

from attnlaws import predict, thresholds
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.theory.closed.solver import solve
from attnlaws._models.attention.theory.closed.stability import quotient_moment

RANK_5 = {"target": {"kind": "spectrum", "eigenvalues": [6, 5.1, 4.4, 3.8, 3.1] + [0] * 95}}
FIRST = attention(0.06, 0.5, dim=200, target=power_law(1))
# The test error, matrix error, top eigenvalue and train loss; then the Gaussian test error.
REFERENCE = [
    (FIRST, (0.3842, 1.525, 0.897, 0.02497), 0.3588),
    (FIRST.replace(sample_ratio=0.14), (0.2617, 1.057, 4.031, 0.04973), 0.2381),
    (attention(0.2, 0.05, target=power_law(1.5)), (0.1273, 0.160, None, 0.01947), 0.1102),
    (attention(0.1, 0.05, dim=200, target=power_law(1.5)), (0.1287, 0.203, None, None), 0.1109),
    (attention(0.2, 0.05, target=power_law(0.75)), (0.1927, 0.808, 5.71, None), 0.1818),
    (attention(0.2, 0.005, target=power_law(0.75)), (0.1954, 0.523, None, None), 0.1821),
    (
        attention(0.1, 0.1, target=power_law(1), tokens=3, noise=0.3),
        (0.2004, 0.416, 6.01, None),
        0.1889,
    ),
    (attention(0.06, 0.004, noise=0.05, **RANK_5), (0.0408, 0.109, None, None), 0.0341),
]


@pytest.mark.parametrize(("problem", "values", "gaussian"), REFERENCE)
def test_reference_values(problem, values, gaussian):
    for choice in ("auto", 12):
        result = predict(problem, strong_modes=choice)
        found = [result.test_error, result.matrix_error, result.eigenvalues[0], result.train_loss]
        assert result.converged
        assert "strong_modes" not in result.caveat.item()
        for value, expected in zip(found, values, strict=True):
            assert expected is None or value == pytest.approx(expected, rel=0.01)
    with pytest.warns(UserWarning, match="modes that carry much of each logit"):
        assert predict(problem, strong_modes=0).test_error == pytest.approx(gaussian, rel=0.01)


def test_reference_fixed_point():
    result = predict(FIRST, strong_modes=12)
    found = [result.effective_noise, result.shrinkage, result.gain, *result.mode_ratios[:2]]
    assert list(map(float, found)) == pytest.approx([2.631, 9.661, 0.5621, 0.748, 0.926], rel=0.01)


@pytest.mark.parametrize(("gamma", "floor"), [(0.75, 0.0643), (1, 0.0782), (1.5, 0.0907)])
def test_the_floor_is_where_unlimited_data_lead(gamma, floor):
    result = predict(attention(1e7, 0.01, dim=400, target=power_law(gamma)))
    assert result.error_floor == pytest.approx(floor, rel=0.01)
    for name in ("excess_error", "mismatch", "approximation"):
        assert -1e-10 < result[name] < 1e-7


@pytest.mark.parametrize(
    ("target", "count"),
    [
        (wishart(0.5), 0),
        (wishart(0.2), 0),
        (wishart(0.05), 5),
        (power_law(0.75), 12),
        (power_law(6), 1),
        ({"kind": "spectrum", "eigenvalues": [2] * 15 + [0] * 85}, 15),  # Equals stay together.
        ({"kind": "spectrum", "eigenvalues": [2] * 25 + [0] * 75}, 0),
    ],
)
def test_the_default_is_strong_only_where_few_modes_matter(target, count):
    problem = attention(0.3, 0.05, target=target)
    result = predict(problem)
    assert (result.strong_modes, result.converged) == (count, True)
    assert strong_modes(problem, 64).count == min(
        64, round(100 * problem.target.rank_fraction(100))
    )


def test_many_weak_modes_are_gaussian_whether_or_not_they_are_kept():
    problem = attention(
        0.3, 0.02, dim=400, target={"kind": "spectrum", "eigenvalues": [2] * 100 + [0] * 300}
    )
    kept, gaussian = (predict(problem, strong_modes=count) for count in (8, 0))
    for name in ("test_error", "matrix_error", "train_loss", "rank_fraction"):
        assert kept[name] == pytest.approx(gaussian[name].item(), rel=0.005)


def test_modes_emerge_later_than_gaussian_logits_predict():
    onset, gaussian = (thresholds(FIRST, strong_modes=k).emergence[0].item() for k in ("auto", 0))
    before, after = (predict(FIRST.replace(sample_ratio=onset * f)) for f in (0.95, 1.05))
    assert before.eigenvalues[0] == 0 < after.eigenvalues[0]
    assert onset > 1.2 * gaussian


@pytest.mark.parametrize("choice", [-1, 65, 1.5, True, "all", None])
def test_a_bad_count_is_refused(choice):
    with pytest.raises(ValueError, match="strong_modes: must be 'auto', or a whole number"):
        predict(FIRST, strong_modes=choice)


@pytest.mark.parametrize(("ratio", "value"), [(0.1, 0.612), (0.5, 0.476), (4, 0.082)])
def test_replicon_numbers(ratio, value):
    assert predict(attention(ratio, 0.01)).replicon == pytest.approx(value, rel=0.01)


@pytest.mark.parametrize(
    "problem",
    [
        attention(0.1, 0.01),
        attention(40, 0.01),
        attention(0.2, 0.05, target=power_law(0.75)),
        attention(0.2, 0.01, parametrization="direct"),
    ],
)
def test_the_replicon_s_integral_without_its_square_is_the_response(problem):
    found = solve(problem, "auto")
    integral = quotient_moment(problem.student, found.estimate.noisy, found.denoiser, 1)
    assert integral == pytest.approx(found.estimate.learned.response, rel=2e-3)


def test_the_replicon_reaches_1_at_interpolation_and_is_unbounded_where_minima_jump():
    problem = attention(1, 0, parametrization="direct")
    # For least squares the number is the share of the parameters that the labels fix.
    assert predict(problem.replace(sample_ratio=0.2)).replicon == pytest.approx(0.2 / 0.25)
    with pytest.warns(RuntimeWarning):
        assert predict(problem.replace(sample_ratio=0.25)).replicon == pytest.approx(1)
    assert predict(attention(0.298, 1e-5)).replicon == np.inf
