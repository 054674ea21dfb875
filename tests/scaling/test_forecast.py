"""Forecasts, intervals under shared errors, long curves, and allocations."""

import numpy as np
import pytest

from attnlaws import allocate, fit_scaling, forecast
from attnlaws._scaling import profile
from benchmarks import made_up
from benchmarks.intervals import DESIGNS, coverage, run_errors

X = np.geomspace(10, 1e4, 13)


@pytest.mark.parametrize("shape", made_up.SHAPES)
def test_the_band_holds_on_bent_curves_and_the_forecast_beats_the_last_value(shape):
    inside, ours, naive = [], [], []
    for x, y, at, later in made_up.curves(shape, 3, 40, seed=1):
        found = forecast(x, y, at)
        inside.append((found.forecast_low <= later) & (later <= found.forecast_high))
        ours.append(np.log(found.forecast / later) ** 2)
        naive.append(np.log(y[-1] / later) ** 2)
    assert np.mean(inside) >= 0.93
    assert np.mean(ours) < np.mean(naive) / 2


@pytest.mark.parametrize(
    "curve", [lambda x: 2 + 20 * x**-0.4, lambda x: x**-0.3, lambda x: 0.9 - x**-0.5, np.ones_like]
)
def test_an_exact_curve_is_continued_in_any_unit_and_order(curve):
    at = np.array([1e5, 2e4, 100])
    found, scaled = (
        forecast(X, curve(X), at),
        forecast(1e9 * X[::-1], 1e-6 * curve(X)[::-1], 1e9 * at),
    )
    assert found.forecast.values == pytest.approx(curve(at), rel=5e-3)
    assert (found.forecast_low < curve(at)).all()
    assert (curve(at) < found.forecast_high).all()
    assert 1e6 * scaled.forecast_high.values == pytest.approx(found.forecast_high.values, rel=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((X[:3], X[:3], 1e5), "needs 4 different x"),
        ((X, X, 1), "before the first x"),
        ((X, X, [np.nan]), r"at\[0\] is nan"),
        ((X, X[1:], 1), "13 values"),
    ],
)
def test_what_cannot_be_forecast_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        forecast(*arguments)


def test_a_curve_may_rise_like_a_power_and_a_share_is_said_to_end():
    found = forecast(X, X**0.7, 3e4)
    assert found.forecast.item() == pytest.approx(3e4**0.7, rel=0.02)
    assert "cannot pass 1;" in forecast(X, 0.9 * (X / 1e4) ** 0.7, 3e4).reading.item()


def test_fit_says_when_its_law_and_the_forecast_disagree():
    straight, bent = (
        fit_scaling(X, y, "plain", extrapolate_to=3e4) for y in (X**-0.3, X**-0.3 + 0.03)
    )
    assert (straight.disagree, bent.disagree) == (False, True)
    assert "disagree" in bent.reading.item()
    assert bent.forecast[-1] == forecast(X, bent.y, 3e4).forecast
    assert "forecast" not in fit_scaling(X, X**-0.3)


def test_intervals_allow_for_errors_that_a_run_shares():
    """With 100 repeats, two standard errors are 6 points. The benchmark has more of both."""
    design = DESIGNS["3 runs of 30, memory 0.9"]
    assert coverage(design, 100) >= 0.85 > coverage(design, 100, named=False)


@pytest.mark.parametrize(
    "shape", ["power_law", pytest.param("two_variable", marks=pytest.mark.slow)]
)
def test_an_interval_widens_only_as_far_as_errors_are_shared(shape):
    sizes, runs = np.geomspace(1e7, 1e10, 7).repeat(8), np.repeat([*"abcdefg"], 8)
    x = np.transpose([sizes, sizes * np.tile(np.geomspace(2, 500, 8), 7)])
    x, exact = (
        (x, x**-0.35 @ [400, 1500])
        if shape == "two_variable"
        else (x[:, 1], 900 * x[:, 1] ** -0.35)
    )
    terms = x.reshape(56, -1) ** -0.35
    slopes = np.column_stack([terms * np.log(x.reshape(56, -1)), terms, np.ones(56)])
    slopes /= (1.7 + exact)[:, None] * np.linalg.norm(slopes, axis=0)
    influence, rng = np.linalg.pinv(slopes)[: terms.shape[1]], np.random.default_rng(0)
    left = np.eye(56) - slopes @ np.linalg.pinv(slopes)
    for offset in (0, 3):
        # By least squares: the exponent's true variance, over the one that independence implies.
        shared = np.eye(56) + offset**2 * (runs[:, None] == runs)
        implied = np.sum(influence**2, axis=1) * np.trace(left @ shared) / np.trace(left)
        needed = np.max(np.diag(influence @ shared @ influence.T) / implied) ** 0.5
        curves = ((1.7 + exact) * np.exp(run_errors(rng, 7, 8, 0, offset) / 3) for _ in range(5))
        # Independent errors can look shared by chance, so one curve would not tell.
        found = np.median([fit_scaling(x, y, shape, runs=runs).widening for y in curves])
        # Seven offsets give their size to 30%, and Student's t adds up to a quarter for that.
        assert 0.8 < found / needed < (1.4 if offset else 1.1)


@pytest.mark.parametrize("shape", ["power_law", "plain"])
def test_a_long_curve_has_the_fit_of_all_its_points(shape, monkeypatch):
    x = 10.0 * np.arange(1, 1501)
    y = (2 + 20 * x**-0.4) * np.exp(0.01 * np.random.default_rng(0).standard_normal(x.size))
    quick = fit_scaling(x, y, shape)
    monkeypatch.setattr(profile, "_LONG", x.size)
    whole = fit_scaling(x, y, shape)
    for name in ("exponent", "exponent_low", "exponent_high", "scatter"):
        assert quick[name] == pytest.approx(whole[name].item(), rel=1e-3)


def chinchilla(size, compute):
    return 1.7 + 400 * size**-0.34 + 410 * (compute / 6 / size) ** -0.28


def test_without_shared_budgets_the_two_variable_law_allocates():
    rng = np.random.default_rng(0)
    size, tokens = np.exp(rng.uniform([16, 20], [22, 26], (60, 2))).T
    found = allocate(
        size, 6 * size * tokens, chinchilla(size, 6 * size * tokens) * rng.normal(1, 0.002, 60)
    )
    assert "two-variable" in found.method.item()
    assert found.size_exponent_low < 0.28 / 0.62 < found.size_exponent_high < 0.5
    grid = np.geomspace(1e6, 1e12, 2000)
    assert found.best_size[-1] == pytest.approx(
        grid[chinchilla(grid, found.budget[-1].item()).argmin()], rel=0.1
    )


def test_budgets_may_be_inexact_and_one_without_a_minimum_is_named():
    size, compute = (
        v.ravel() for v in np.meshgrid(np.geomspace(1e7, 3e9, 9), [1e18, 1e19, 1e20, 1e21, 1e24])
    )
    found = allocate(size, compute * np.linspace(0.98, 1.02, size.size), chinchilla(size, compute))
    assert "4 budgets (no minimum within the sizes at 1.0" in found.method.item()
    assert found.size_exponent == pytest.approx(0.28 / 0.62, abs=0.02)
    assert not allocate(size[:9], compute[:9], chinchilla(size, compute)[:9]).identified


def test_a_wrong_shape_is_not_excused_as_the_errors_of_one_run():
    x = np.geomspace(1, 1e3, 30)
    y = (0.1 + x**-0.4) * np.exp(0.01 * np.random.default_rng(0).standard_normal(30))
    assert [fit_scaling(x, y, shape).rejected for shape in ("plain", "power_law")] == [True, False]
