import numpy as np
import pytest

from attnlaws import fit_scaling

X = 2.0 ** np.arange(8)


def noisy(seed):
    return (1 + 2 * X**-0.35) * np.exp(0.01 * np.random.default_rng(seed).standard_normal(X.size))


@pytest.mark.parametrize(("floor", "shape"), [(0.3, "power_law"), (0, "power_law"), (0, "plain")])
def test_an_exact_curve_is_recovered(floor, shape):
    fit = fit_scaling(X, floor + 2 * X**-0.7, shape)
    assert [fit[name].item() for name in ("exponent", "amplitude", "floor")] == pytest.approx(
        (0.7, 2, floor), abs=1e-6
    )


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_unit_and_order_of_x_do_not_matter(unit):
    plain, scaled = fit_scaling(X, noisy(0)), fit_scaling(unit * X[::-1], noisy(0)[::-1])
    for name in ("exponent", "exponent_low", "exponent_high", "floor"):
        assert scaled[name] == pytest.approx(plain[name].item(), rel=1e-6)


def test_intervals_cover_the_truth_as_often_as_they_claim():
    fits = [fit_scaling(X, noisy(seed)) for seed in range(1000)]
    covered = np.mean([fit.exponent_low <= 0.35 <= fit.exponent_high for fit in fits])
    assert 0.93 <= covered <= 0.97  # Three binomial standard errors.


@pytest.mark.parametrize(
    ("x", "y", "reason"),
    [
        ([1, 10, 100, 100], [3, 2, 1.5, 1.4], "too few points"),
        ([], [], "too few points"),
        (np.linspace(1, 2, 8), noisy(0), "narrow range"),
        (X, np.ones(8), "flat"),
        (X, noisy(0)[::-1], "rises"),
        ([1, 1.6, 2.5, 4, 6.3, 10], [3.0, 2.74, 2.40, 2.28, 2.01, 1.92], "any exponent"),
    ],
)
def test_what_the_data_do_not_determine_is_not_given(x, y, reason):
    fit = fit_scaling(x, y)
    assert not fit.identified
    assert reason in fit.reason.item()
    assert np.isnan(fit.exponent)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [1]), "x has 2 values but y has 1"),
        (([1, 0], [1, 1]), r"x\[1\] is 0"),
        (([1, 2], [np.nan, 1]), r"y\[0\] is nan"),
        ((["a"], [1]), "x must hold numbers"),
        ((X, X, "cubic"), "shape is 'cubic'"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        fit_scaling(*arguments)
