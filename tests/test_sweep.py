"""`predict` along a sweep gives what separate calls give."""

import warnings

import numpy as np
import pytest
from problems import attention, pooling, power_law, wishart

from attnlaws import predict
from attnlaws._core.settings import assign
from attnlaws._models.attention.theory import curve

CURVES = {
    "samples, unsorted": (attention(1, 0.01), "sample_ratio", [1, *np.linspace(0.05, 0.3, 12)]),
    "through the peak": (attention(1, 1e-4), "sample_ratio", np.linspace(0.12, 0.3, 12)),
    "decay from 0 to S = 0": (attention(0.1, 0), "weight_decay", [0, 1e-3, 0.01, 0.1, 1, 3, 10]),
    "noise from 0": (attention(0.3, 0.01), "noise", np.linspace(0, 0.4, 9)),
    "far apart": (attention(1, 0.01, tokens=3), "sample_ratio", [0.005, 0.006, 0.007, 5, 50]),
    "dotted path": (attention(0.3, 0.01), "target.rank_ratio", [0.2, 0.25, 0.3, 1.5]),
    "whole numbers": (attention(0.2, 0.05, target=power_law(1)), "dim", [50, 60, 200]),
    "strong modes": (attention(1, 0.05, target=power_law(1)), "sample_ratio", [0.2, 0.22, 0.25]),
    "tuned": (attention(1, "optimal", target=wishart(0.2)), "sample_ratio", [0.1, 0.12]),
    "pooling": (pooling(200), "signal", [0.1, 1, 5]),
}


@pytest.mark.parametrize(("problem", "path", "values"), CURVES.values(), ids=CURVES)
def test_every_variable_is_that_of_a_separate_call(problem, path, values):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "did not converge")
        swept = predict(problem, sweep={path: values})
        alone = [predict(type(problem)(**assign(problem.model_dump(), path, v))) for v in values]
    assert swept[path].values.tolist() == list(values)
    for index, point in enumerate(alone):
        found = swept.isel({path: index} | {dim: slice(n) for dim, n in point.sizes.items()})
        for name, expected in point.data_vars.items():
            if expected.dtype.kind != "f":
                assert found[name].item() == expected.item(), name
            elif name.endswith(
                "_uncertainty"
            ):  # Broyden's Jacobian makes these good to a factor 2.
                assert expected / 2 - 1e-9 <= found[name] <= 2 * expected + 1e-9, name
            elif name != "residual":
                # Single nodes may end in another minimum. The quadrature is good to about 1e-3.
                scale = np.nan_to_num(np.abs(expected.values), posinf=0).max(initial=1e-3)
                np.testing.assert_allclose(found[name], expected, 0, 1e-3 * scale, err_msg=name)


def test_only_the_first_point_of_a_smooth_curve_starts_from_cold(monkeypatch):
    cold, solve = [], curve.solve
    monkeypatch.setattr(
        curve, "solve", lambda problem, k: cold.append(problem) or solve(problem, k)
    )
    predict(attention(1, 0.01), sweep={"sample_ratio": np.geomspace(0.5, 4, 20)})
    assert [problem.sample_ratio for problem in cold] == [0.5]


def test_a_point_that_did_not_converge_is_named():
    problem = attention(1, 0, parametrization="direct")  # Its error is infinite at α = 1/4.
    with pytest.warns(RuntimeWarning, match=r"did not converge at sample_ratio \[0.25\]"):
        result = predict(problem, sweep={"sample_ratio": [0.1, 0.25]})
    assert result.converged.values.tolist() == [True, False]


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({}, "one setting"),
        ([0.1], "one setting"),
        ({"noise": [1], "dim": [50]}, "one setting"),
        ({"noise": []}, "list of 1 to"),
        ({"noise": 0.1}, "list of 1 to"),
        ({"task": ["seq2seq"]}, "only numbers"),
        ({"noise": [0.1, 0.1]}, "twice"),
        ({"noise": [0.1, -1]}, "noise"),
        ({"noise": [np.nan]}, "noise"),
        ({"nosie": [0.1]}, "nosie: unknown key; did you mean noise"),
        ({"target.exponent": [1]}, "target.exponent: unknown key"),
    ],
)
def test_a_bad_sweep_is_refused(sweep, message):
    with pytest.raises(ValueError, match=message):
        predict(attention(0.1, 0.01), sweep=sweep)


def test_pooling_has_no_message_passing():
    with pytest.raises(ValueError, match="amp_steps applies only"):
        predict(pooling(200), amp_steps=2)
