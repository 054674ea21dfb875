import pytest

from benchmarks.robustness import outcome


@pytest.mark.parametrize("seed", range(40))
def test_random_settings_converge_or_are_marked(seed):
    assert outcome(seed) in ("converged", "converged to S = 0", "competing minima")
