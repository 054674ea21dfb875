import numpy as np
import pytest

from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.factors import FactorProduct
from attnlaws._rmt.folded import Folded
from attnlaws._rmt.wishart import Wishart

DIM = 600


def drawn(ratio, rng):
    if ratio is None:
        values = np.repeat([2.0, 1, 0], [DIM // 10, DIM // 5, 7 * DIM // 10])
        return Atoms.of(values).mirrored(), np.diag(values)
    left, right = rng.standard_normal((2, DIM, round(ratio * DIM)))
    return FactorProduct(ratio), left @ right.T / left.size**0.5


@pytest.mark.parametrize("ratio", [None, 0.2, 1, 3])
@pytest.mark.parametrize("noise", [0.1, 0.7])
def test_singular_values_of_a_noisy_matrix(ratio, noise):
    law, target = drawn(ratio, rng := np.random.default_rng(0))
    left, values, right = np.linalg.svd(target + noise * rng.standard_normal((DIM, DIM)) / DIM**0.5)
    noisy = Folded(law, noise)
    assert np.abs(noisy.quantiles((np.arange(DIM) + 0.5) / DIM) - values).mean() < 0.01
    kept, tail = np.maximum(values - 0.5, 0), noisy.tail(0.5)
    overlap = tail.second + 0.5 * tail.first - 2 * noise**2 * tail.hilbert
    measured = [np.mean(kept > 0), kept.mean(), kept @ kept / DIM]
    measured.append(np.sum((left * kept) @ right * target) / DIM)
    assert [*tail[:3], overlap] == pytest.approx(measured, rel=0.025)


@pytest.mark.parametrize("ratio", [0.05, 1, 3])
@pytest.mark.parametrize("noise", [1e-3, 0.3])
def test_both_sides_of_a_cut_add_up(ratio, noise):
    noisy = Folded(FactorProduct(ratio), noise)
    (second, hilbert), above = noisy.inner(noise), noisy.tail(noise, 0.0)
    assert second + above.second == pytest.approx(1 + noise**2, abs=1e-7)
    assert hilbert + above.hilbert == pytest.approx(0.5, abs=1e-7)


@pytest.mark.parametrize("law", [FactorProduct(0.2), Wishart(0.05), Wishart(0.5), Wishart(2)])
def test_the_fisher_information_is_resolved_where_a_gap_closes_too(law):
    for noise in np.geomspace(0.02, 3, 25):
        assert noise**4 * law.fisher(noise) == pytest.approx(
            noise**4 * law.fisher(noise, 300), abs=3e-6
        )
