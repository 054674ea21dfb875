"""Where theory and training are known to differ, the result says so, and only there."""

import warnings

import pytest
from problems import attention, pooling, wishart

from attnlaws import predict, simulate


def causal(scale):
    sizes = {"vocabulary": 200, "samples": 400, "length": 32}
    return pooling(60, pooling={"kind": "causal_attention", "scale": scale}, **sizes)


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (attention(0.5, 0.02, dim=40, width_ratio=0.037), "rounds width_ratio 0.037 to 1 of 40"),
        (attention(0.5, 0.02, dim=40, target=wishart(0.41)), "rounds the target's rank from 16.4"),
        (attention(2, 0.02, dim=8), "d = 8 is too small"),
        (attention(0.005, 0.01), "50 samples are too few"),
        (causal(7.75), "at scale 7.75 each sequence has weights of its own"),
        (causal(30), "at scale 30"),
        (causal(-5), "at scale -5"),
        (pooling(6), "too small"),
    ],
)
def test_a_known_difference_is_named(problem, reason):
    with pytest.warns(UserWarning, match="inexact"):
        result = predict(problem)
    assert result.inexact
    assert reason in result.caveat.item()


@pytest.mark.parametrize(
    "problem", [attention(0.1, 0.01), attention(0.5, 0.02, width_ratio=0.2), causal(1)]
)
def test_usual_problems_have_no_caveat(problem):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert not predict(problem).inexact


def test_the_rank_of_an_unfinished_run_is_marked():
    problem = attention(0.1, 0.01, dim=40)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        early = simulate(problem, training={"max_steps": 5})
    assert early.inexact
    assert "rank_fraction" in early.caveat.item()
    assert not simulate(problem).inexact


def test_a_late_and_strong_signal_draws_causal_attention():
    late = {"kind": "prefix", "length": 8, "correlation": 1, "start": -8}
    settings = {"vocabulary": 400, "samples": 600, "length": 16, "positions": late}
    problem = pooling(100, pooling={"kind": "causal_attention"}, signal=50, **settings)
    theory = predict(problem)
    assert simulate(problem).top_eigenvalue > 1.2 * theory.top_eigenvalue
    assert "attend to each other" in theory.caveat.item()
    assert not predict(problem.replace(signal=4)).inexact


def test_a_narrow_student_at_its_peak_is_marked():
    problem = attention(0.15, 0.003, width_ratio=0.1)
    assert "many minima" in predict(problem).caveat.item()
    assert not predict(problem.replace(sample_ratio=1, weight_decay=0.05)).inexact
