"""A sweep gives what separate calls give, and what a study gives."""

import json
import warnings

import numpy as np
import pytest
import xarray as xr
from in_process import compute
from problems import attention, pooling, power_law, wishart

from attnlaws import AttentionProblem, load, plot, predict, simulate
from attnlaws._core.settings import assign
from attnlaws._models.attention.theory.closed import solution
from attnlaws._models.points import Baseline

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
                scale *= 3 if name.endswith(("_low", "_high")) else 1  # They hold the uncertainty.
                np.testing.assert_allclose(found[name], expected, 0, 1e-3 * scale, err_msg=name)


def test_only_the_first_point_of_a_smooth_curve_starts_from_cold(monkeypatch):
    cold, solve = [], solution.solve
    monkeypatch.setattr(
        solution, "solve", lambda problem, k: cold.append(problem) or solve(problem, k)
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
        ({"noise": []}, "list of 1 to"),
        ({"noise": 0.1}, "list of 1 to"),
        ({"task": "seq2seq"}, "list of 1 to"),
        ({"task": ["seq2seq", "Seq2Seq"]}, "twice"),
        ({"samples_per_dimm": [1]}, "did you mean samples_per_dim"),
        ({"x": [1]}, "the keys here are dim, sample_ratio, .* samples_per_dim"),
        ({"sample_ratio": [1], "samples_per_dim": [1]}, "given twice"),
        ({"samples_per_dim": [-1]}, "sweep.samples_per_dim: should be greater than 0"),
        ({"noise": {"from": 0, "too": 1, "points": 2}}, "did you mean to"),
        ({"training.solver": ["adam"]}, "applies only to simulate"),
        ({"noise.": [1]}, "lacks a name"),
        ({1: [1]}, "must be text"),
        ({"noise": range(1000), "dim": range(2, 1000)}, "the limit is 200,000"),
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


def test_a_grid_is_followed_along_its_last_axis_of_numbers(monkeypatch):
    cold, solve = [], solution.solve
    monkeypatch.setattr(solution, "solve", lambda p, k: cold.append(p) or solve(p, k))
    problem, tasks = attention(1, 0.01), ["seq2seq", "seq2lab"]
    sweep = {"noise": [0.5, 0.2], "samples_per_dim": [60, 50, 55], "task": tasks}
    found = predict(problem, sweep=sweep)
    assert [p.sample_ratio for p in cold] == [0.5] * 4
    assert found.test_error.dims == tuple(sweep)
    for noise, samples, task in ((0.2, 60, "seq2seq"), (0.5, 55, "seq2lab")):
        place = {"noise": noise, "samples_per_dim": samples, "task": task}
        alone = predict(problem.replace(**place))
        assert found.test_error.sel(place) == pytest.approx(alone.test_error.item(), rel=1e-3)


SMALL = {"dim": 10, "sample_ratio": 1, "weight_decay": 0.05, "noise": 0.5, "target": power_law(1)}
QUICK = {"solver": "lbfgs", "test_samples": 200}


def test_python_and_a_study_give_the_same_arrays(tmp_path):
    sweep = {
        "target": [power_law(1), wishart(0.5)],
        "training.solver": ["lbfgs", "adam"],
        "scaled_sample_ratio": {"from": 1, "to": 2, "points": 2},
    }
    study = {"model": "attention", "problem": SMALL, "training": QUICK, "sweep": sweep}
    config = json.dumps({"studies": {"s": study | {"repeats": 2, "seed": 3}}})
    summary = load(compute(config, tmp_path).summary("s"))
    found = simulate(AttentionProblem(**SMALL), training=QUICK, sweep=sweep | {"seed": [3, 4]})
    for axis in sweep:
        assert found[axis].values.tolist() == summary[axis].values.tolist()
    for name in ("test_error", "eigenvalues", "overfitting", "steps"):
        np.testing.assert_allclose(found[name], summary[name], 1e-6, err_msg=name)
    curves = found.train_loss_curve.sel(step=summary.step)
    np.testing.assert_allclose(curves, summary.train_loss_curve, 1e-6)
    np.testing.assert_allclose(found.theory_test_error.sel(seed=4), summary.theory_test_error)
    alone = simulate(AttentionProblem(**SMALL), 4, QUICK)
    np.testing.assert_array_equal(found.matrix[0, 0, 1, 1], alone.matrix)
    drawn = [
        np.concatenate([np.asarray(line.get_ydata(), float) for line in axes.lines])
        for axes in (plot(result, "errors").axes[0] for result in (found, summary))
    ]
    np.testing.assert_allclose(*drawn, 1e-6)


def test_a_run_that_diverges_leaves_the_others_be():
    problem, training = AttentionProblem(**SMALL), QUICK | {"solver": "sgd", "max_steps": 30}
    with pytest.warns(RuntimeWarning, match="diverged"):
        found = simulate(problem, 0, training, sweep={"training.learning_rate": [1e9, 0.1]})
    assert np.isfinite(found.test_error).values.tolist() == [False, True]
    with pytest.raises(FloatingPointError):
        simulate(problem, 0, training, sweep={"training.learning_rate": [1e9]})


def test_no_run_starts_unless_all_can(monkeypatch):
    monkeypatch.setattr("attnlaws._api.running.train", None)
    with pytest.raises(ValueError, match=r"at weight_decay=0\.0, weight_decay 0 is"):
        simulate(AttentionProblem(**SMALL), sweep={"weight_decay": [0.1, 0]})


def test_limits_hold_before_any_point_is_built(monkeypatch):
    monkeypatch.setattr(Baseline, "point", None)
    given = attention(1, 0.1, target={"kind": "matrix", "values": np.eye(100)})
    for call, problem, sweep in (
        (simulate, attention(1, 0.1), {"seed": range(999), "noise": range(999)}),
        (simulate, attention(0.01, 0.1, dim=3000), {"seed": range(10**5)}),
        (predict, given, {"target.kind": ["matrix"], "noise": range(10**5)}),
    ):
        with pytest.raises(ValueError, match="limit"):
            call(problem, sweep=sweep)


def run(problem, sweep):
    return simulate(problem, 0, {"test_samples": 200}, sweep=sweep)


TINY = AttentionProblem(**SMALL)
JOINED = {
    "bulks": (predict, attention(1, 0.01, target=wishart(0.2)), "sample_ratio", [0.02], [2, 3]),
    "outliers": (predict, TINY, "sample_ratio", [0.02], [50]),
    "spectra": (predict, attention(1, 0.01), "dim", [40, 50], [60]),
    "optional": (predict, TINY, "target", [power_law(1)], [wishart(1)], [power_law(2)]),
    "pooling": (predict, pooling(50), "signal", [0.01], [5]),
    "positions": (predict, pooling(50), "length", [4], [6]),
    "steps": (run, TINY, "weight_decay", [0.5], [0.02]),
    "matrices": (run, TINY, "dim", [8], [9]),
    "seeds": (run, pooling(10), "seed", [0], [1, 2]),
}


@pytest.mark.parametrize("case", JOINED)
def test_sweeps_join_to_the_sweep_over_all_their_values(case):
    call, problem, path, *lists = JOINED[case]
    parts = [call(problem, sweep={path: values}) for values in lists]
    with warnings.catch_warnings(action="error"):
        found = xr.concat(parts, path)
    whole = call(problem, sweep={path: [value for values in lists for value in values]})
    assert (found.sizes, set(found)) == (whole.sizes, set(whole))
    for name in {"eigenvalues", "edges", "train_loss_curve", "mode_overlaps"} & set(whole):
        np.testing.assert_allclose(found[name], whole[name], 1e-2, 1e-3, err_msg=name)


def test_sweeps_of_two_problems_join_along_a_new_dimension():
    problems = (TINY, TINY.replace(target=wishart(0.2)), TINY.replace(dim=12))
    parts = [predict(problem, sweep={"sample_ratio": [5]}) for problem in problems]
    with warnings.catch_warnings(action="error"):
        assert xr.concat(parts[:2], "problem").test_error.shape == (2, 1)
        found = xr.concat(parts, "problem", join="outer")
    assert found.eigenvalues.count("mode").values.ravel().tolist() == [10, 10, 12]
