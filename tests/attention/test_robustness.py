"""The first of the benchmark's random settings. It gives the rates over all of them."""

from collections import Counter

import pytest

from benchmarks.robustness import outcome, random_problem, random_strong_problem

MARKED = ("competing minima", "not converged, competing minima")


@pytest.mark.parametrize(
    ("draw", "choice", "count"),
    [
        pytest.param(random_problem, 0, 40, marks=pytest.mark.slow),
        (random_strong_problem, "auto", 12),
    ],
)
def test_random_settings_converge(draw, choice, count):
    found = Counter(outcome(draw(seed), choice) for seed in range(count))
    assert set(found) <= {"converged", "converged to S = 0", *MARKED}
    # About 5% of all settings have competing minima; three times that is rare by chance.
    assert sum(found[name] for name in MARKED) <= 0.15 * count + 0.5
