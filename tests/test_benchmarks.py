"""The benchmarks' helpers still fit the package. Nothing is timed here."""

import pytest
from problems import attention, pooling

from attnlaws import simulate
from benchmarks.memory import in_fresh_process
from benchmarks.versions import version

SMALL = [(attention(0.3, 0.1, dim=20), {"solver": "lbfgs"}), (pooling(20), {})]


def test_the_worker_that_is_set_against_a_release_computes_what_simulate_does():
    problem, training = SMALL[0]
    with version(released=False) as compute:
        found = compute(problem, seed=1, training=training)
    expected = simulate(problem, 1, training).test_error.item()
    assert found["test_error"] == pytest.approx(expected, rel=1e-2)


@pytest.mark.parametrize(("problem", "training"), SMALL)
def test_memory_is_measured_on_the_same_run(problem, training):
    result = in_fresh_process(problem, problem)[-1]
    expected = simulate(problem, 0, training).eigenvalues.values[0]
    assert result.eigenvalues.values[0] == pytest.approx(expected, rel=1e-2)
