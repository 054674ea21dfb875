"""Training against the theory."""

import xarray as xr

from attnlaws import simulate


def runs(problem, repeats=4, **training):
    results = [simulate(problem, seed, {"solver": "lbfgs"} | training) for seed in range(repeats)]
    return xr.concat(results, "repeat", join="outer")


def miss(trained, predicted, name):
    """Return the gap in units of three standard errors, plus 5% for the bias at this size."""
    values = trained[name]
    error = values.std("repeat", ddof=1) / values.sizes["repeat"] ** 0.5
    return abs(values.mean("repeat") - predicted[name]) / (
        3 * error + 0.05 * abs(predicted[name]) + 1e-300
    )


def assert_agree(trained, predicted, name):
    assert (miss(trained, predicted, name) <= 1).all(), (
        name,
        trained[name].mean("repeat"),
        predicted[name],
    )
