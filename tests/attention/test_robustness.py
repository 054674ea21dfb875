"""The first of the benchmark's random settings. It gives the rates over all of them."""

from collections import Counter

import pytest
from problems import attention

from attnlaws._models.attention.theory.closed.solver import solve
from benchmarks.robustness import outcome, random_problem, random_strong_problem

MARKED = ("competing minima", "not converged, competing minima")


@pytest.mark.parametrize(
    ("draw", "choice", "count"),
    [
        (random_problem, 0, 40),
        (random_strong_problem, "auto", 12),
    ],
)
@pytest.mark.slow
def test_random_settings_converge(draw, choice, count):
    found = Counter(outcome(draw(seed), choice) for seed in range(count))
    assert set(found) <= {"converged", "converged to S = 0", *MARKED}
    # About 5% of all settings have competing minima; three times that is rare by chance.
    assert sum(found[name] for name in MARKED) <= 0.15 * count + 0.5


@pytest.mark.parametrize(("noise", "choice"), [(0.5, "auto"), (0, "auto"), (0.5, 0)])
def test_a_hopeless_point_is_given_up_without_a_search_on_all_nodes(noise, choice):
    target = {"kind": "spectrum", "eigenvalues": [1000] + [0.001] * 23}
    betas = {"inverse_temperature": 2.6, "target_inverse_temperature": 0.99}
    problem = attention(0.34, 0.67, dim=24, width_ratio=0.13, target=target, noise=noise, **betas)
    solution = solve(problem, choice)
    assert not solution.converged
    assert solution.output.effort <= 200  # Newton steps for each node, in one evaluation at most.
