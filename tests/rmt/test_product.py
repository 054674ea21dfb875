import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import simpson

from attnlaws._rmt.product import ProductLaw

ratios = st.one_of(st.floats(0.02, 0.98), st.just(1.0), st.floats(1.02, 20))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(ratios, ratios)
def test_unit_mass_and_three_moments(delta, gamma):
    law = ProductLaw(delta, gamma)
    x, density, mass = law.curve(4001)
    a, both = 1 + delta + gamma, delta * gamma
    pairs = delta + gamma + both
    moments = [simpson(density * x**n, x=x) for n in (1, 2, 3)]
    assert moments == pytest.approx([1, a, a * a + pairs], rel=1e-6)
    assert simpson(density * x**4, x=x) == pytest.approx(a**3 + 3 * a * pairs + both, rel=1e-6)
    # The density can diverge like x^(−2/3), so the first slice comes from the closed form.
    rest = simpson(density[100:], x=x[100:])
    assert law.atom + (mass[0] - mass[100]) + rest == pytest.approx(1, abs=1e-6)
    assert np.all(np.diff(mass) < 1e-9)


@pytest.mark.parametrize(("delta", "gamma"), [(0.5, 0.25), (1, 1), (3, 0.5), (2, 4)])
@pytest.mark.parametrize("z", [1 + 1j, -2 + 0.1j, 0.3 + 0.2j, 30 + 0.5j])
def test_stieltjes_transform_is_that_of_the_law(delta, gamma, z):
    law = ProductLaw(delta, gamma)
    eigenvalues = law.quantiles((np.arange(20_000) + 0.5) / 20_000)
    assert law.stieltjes(z) == pytest.approx(np.mean(1 / (eigenvalues - z)), abs=2e-4)


def test_reference_values():
    law = ProductLaw(0.5, 0.25)
    assert law.critical_strength == pytest.approx(1.054547, abs=1e-6)
    assert law.edges == pytest.approx((0.055936, 3.746690), abs=1e-6)
    assert law.stieltjes(1 + 1j) == pytest.approx(-0.096392 + 0.692847j, abs=1e-6)


def test_limits_known_by_hand():
    assert ProductLaw(1, 1).critical_strength == pytest.approx(2)
    assert ProductLaw(1, 1).edges == pytest.approx((0, 27 / 4), abs=1e-12)
    assert ProductLaw(2, 2).edges[0] == pytest.approx(0, abs=1e-12)
    plain = ProductLaw(0.25, 1e-10)
    x, density, _ = plain.curve(101)
    assert (plain.critical_strength, *plain.edges) == pytest.approx((0.5, 0.25, 2.25))
    assert density[1:-1] == pytest.approx(
        (np.sqrt(abs((2.25 - x) * (x - 0.25))) / (np.pi * x / 2))[1:-1], abs=1e-5
    )
