import numpy as np
import pytest
from scipy.optimize import least_squares

from attnlaws import fit_scaling
from attnlaws._scaling.fit import fit_curve
from attnlaws._scaling.surface import HUBER_WIDTH, fit_surface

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


@pytest.mark.parametrize("repeats", [300, pytest.param(1000, marks=pytest.mark.slow)])
def test_intervals_cover_the_truth_as_often_as_they_claim(repeats):
    claimed = pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / repeats))  # Binomial errors.
    fits = [fit_curve(X, noisy(seed), "power_law", np.array([512.0])) for seed in range(repeats)]
    assert np.mean([fit.exponent_low <= 0.35 <= fit.exponent_high for fit in fits]) == claimed
    later = (1 + 2 * 512**-0.35) * np.exp(0.01 * np.random.default_rng(0).standard_normal(repeats))
    inside = [
        fit.values.band_low <= y <= fit.values.band_high for fit, y in zip(fits, later, strict=True)
    ]
    assert np.mean(inside) == claimed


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


def test_saturating_and_broken_curves_are_recovered_and_win_on_held_out_points():
    x = np.geomspace(1e3, 1e8, 16)
    saturating = fit_scaling(x, 40 * (1 / x + 1e-7) ** 0.3, "Saturating")
    assert saturating.best_shape == "saturating"
    found = [saturating[name].item() for name in ("exponent", "amplitude", "floor")]
    assert found == pytest.approx([0.3, 40, 40 * 1e-7**0.3], rel=1e-5)

    broken = fit_scaling(
        x, np.minimum((x / 2e5) ** -0.2, (x / 2e5) ** -0.6), "broken", extrapolate_to=2e9
    )
    assert broken.best_shape == "broken"
    found = [broken[name].item() for name in ("exponent", "exponent_before", "break_at")]
    assert [*found, broken.band[-1].item()] == pytest.approx([0.6, 0.2, 2e5, 1e4**-0.6], rel=1e-5)


@pytest.mark.parametrize("shape", ["plain", "power_law", "saturating"])
@pytest.mark.parametrize("width", [0.01, 0.3])
def test_a_sharp_transition_rejects_a_single_power_law(shape, width):
    x = np.geomspace(1, 1e4, 16)
    y = x**-0.2 * (1.5 - 0.5 * np.tanh(np.log(x / 200) / width))
    fit = fit_scaling(x, y * np.exp(0.01 * np.random.default_rng(0).standard_normal(16)), shape)
    assert fit.rejected
    assert "transition" in fit.reason.item()


def test_scatter_alone_rarely_rejects_the_true_shape():
    x, rng = np.geomspace(1, 1e4, 12), np.random.default_rng(0)
    fits = [
        fit_curve(x, x**-0.3 * np.exp(0.1 * rng.standard_normal(12)), "plain") for _ in range(200)
    ]
    assert sum(fit.rejected for fit in fits) <= 6  # The 99.5% quantile at a level of 1%.


GRID = np.array(
    [(n, n * ratio) for n in np.geomspace(1e7, 1e10, 7) for ratio in (5, 20, 80, 320, 1280)]
)


def surface(x, seed):
    exact = 1.7 + 400 * x[:, 0] ** -0.34 + 410 * x[:, 1] ** -0.28
    return exact * np.exp(0.004 * np.random.default_rng(seed).standard_normal(len(x)))


def test_two_variable_fit_minimises_the_summed_huber_loss_in_any_unit():
    y = surface(GRID, 0)
    fit = fit_scaling(GRID, y, "two_variable", extrapolate_to=[1e11, 2e12])

    def misses(theta):
        return np.log(
            (np.exp(theta[0]) + np.exp(theta[1:3] - theta[3:] * np.log(GRID)).sum(axis=1)) / y
        )

    truth = [*np.log([1.7, 400, 410]), 0.34, 0.28]
    best = least_squares(
        misses, truth, loss="huber", f_scale=HUBER_WIDTH, x_scale="jac", max_nfev=5000, ftol=1e-14
    )
    assert fit.exponent.values == pytest.approx(best.x[3:], abs=1e-4)
    assert fit.amplitude.values == pytest.approx(np.exp(best.x[1:3]), rel=3e-3)
    assert fit.band_low[-1] < 1.7 + 400 * 1e11**-0.34 + 410 * 2e12**-0.28 < fit.band_high[-1]
    scaled = fit_scaling(GRID / [1e6, 1e9], y, "two_variable")
    assert scaled.exponent.values == pytest.approx(fit.exponent.values, abs=1e-6)


def test_two_variables_that_grow_together_are_not_identified():
    x = np.geomspace([1e7, 2e8], [1e10, 2e11], 20)
    assert "grow together" in fit_surface(x, surface(x, 0), None).reason
