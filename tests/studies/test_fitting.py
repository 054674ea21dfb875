"""A study's fit, and the extrapolation in 1/d."""

import numpy as np
import pytest
import xarray as xr
from in_process import compute

from attnlaws import load
from attnlaws._scaling.extrapolation import extrapolate
from attnlaws._summaries.fitting import _fit_line

X = np.geomspace(10, 300, 5)
PLAIN = {"quantity": "excess_error", "shape": "plain", "window": "all"}


def fitted(runs):
    status = np.full(runs.shape, "converged")
    variables = {"excess_error": (("n", "repeat"), runs), "status": (("n", "repeat"), status)}
    table = _fit_line(xr.Dataset(variables | {"settings": ("n", X)}, {"n": X}), "n", PLAIN)
    return {name: variable.values for name, variable in table.items()}


def test_the_interval_of_a_trained_exponent_comes_from_the_seeds():
    """Each seed's curve is an exact power law, so the misfit alone would give no interval at all."""
    rng = np.random.default_rng(0)
    fits = [fitted((X[:, None] / 55) ** -rng.normal(0.5, 0.03, 5)) for _ in range(100)]
    assert 88 <= sum(f["exponent_low"] <= 0.5 <= f["exponent_high"] for f in fits) < 100
    errors = [fit["exponent_uncertainty"] for fit in fits]
    assert np.mean(np.square(errors)) ** 0.5 == pytest.approx(0.03 / 5**0.5, rel=0.15)


def test_a_floor_under_the_irreducible_error_is_not_reported(tmp_path):
    config = """
    studies:
      law:
        model: attention
        problem: {dim: 100, target: {kind: power_law, exponent: 0.75}, noise: 0.5, weight_decay: 0.1,
                  weight_decay_exponent: 0.5}
        theory: {strong_modes: 0}
        sweep: {sample_ratio: {from: 0.1, to: 2, points: 7, scale: log}}
        repeats: 0
        fit: {quantity: test_error, shape: power_law}
    """
    fit = load(compute(config, tmp_path).fit("law"))
    assert np.isnan(fit.theory_floor)
    assert "under the irreducible error, 0.0" in fit.theory_reason.item()


def test_extrapolation_finds_the_limit_with_an_honest_error():
    rng, dims = np.random.default_rng(0), [100, 200, 400]
    limits = [
        extrapolate(dims, [rng.normal(1 + 12 / d, 5 / d, 8) for d in dims]) for _ in range(400)
    ]
    values, errors, _ = np.transpose(limits)
    assert values.mean() == pytest.approx(1, abs=3 * values.std() / 20)
    assert np.mean(errors**2) ** 0.5 == pytest.approx(values.std(), rel=0.2)
    assert np.isnan(extrapolate(dims[:2], [np.arange(3.0)] * 2).value)
