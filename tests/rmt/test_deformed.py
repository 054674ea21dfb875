import numpy as np
import pytest

from attnlaws._rmt.atoms import Atoms
from attnlaws._rmt.deformed import Deformed
from attnlaws._rmt.wishart import Wishart


def power_law(dim, exponent):
    return dim**0.5 * np.arange(1.0, dim + 1) ** -exponent


LAWS = {
    "thin": Wishart(0.02),
    "half": Wishart(0.5),
    "square": Wishart(1),
    "full": Wishart(2),
    "power": Atoms.of(power_law(100, 0.75)),
    "merged": Atoms.of(power_law(10**6, 2)),
    "two levels": Atoms.of(np.repeat([2.0, 0.0], [30, 70])),
}
every_law = pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
every_noise = pytest.mark.parametrize("noise", [1e-3, 0.1, 1, 30])


@every_law
@every_noise
def test_whole_law_has_unit_mass_and_adds_the_variance(law, noise):
    whole = Deformed(law, noise).tail(-2.5 * noise, 0.0)
    expected = (1, law.mean, law.second_moment + noise**2, 0.5)
    assert whole == pytest.approx(expected, rel=1e-7, abs=1e-9)  # The contour rule's error.


@every_law
@every_noise
def test_the_two_sides_of_a_cut_add_up(law, noise):
    noisy = Deformed(law, noise)
    both = np.add(noisy.head(0.7 * noise, 0.0), noisy.tail(0.7 * noise, 0.0))
    assert both == pytest.approx(noisy.tail(-2.5 * noise, 0.0), rel=1e-7, abs=1e-9)


@every_law
@every_noise
def test_cut_leaves_the_mass_asked_for(law, noise):
    noisy = Deformed(law, noise)
    assert noisy.tail(noisy.cut(0.35)).mass == pytest.approx(0.35, abs=1e-8)


@pytest.mark.parametrize("name", ["thin", "half", "square", "full", "two levels"])
@every_noise
def test_contour_integrals_equal_integrals_of_the_density(name, noise):
    noisy, cut = Deformed(LAWS[name], noise), 0.5 * noise
    x, density, _, signal = np.concatenate(noisy.intervals, axis=1)
    ramp, hilbert = np.maximum(x - cut, 0), (x - signal) / (2 * noise**2)
    direct = [np.trapezoid(density * ramp * f, x) for f in (1, ramp, hilbert)]
    assert noisy.tail(cut)[1:] == pytest.approx(direct, rel=2e-3)  # 257-point trapezoids.


def test_edges_of_a_split_bulk():
    edges = [x for part in Deformed(Wishart(0.5), 0.1).intervals for x in part.x[[0, -1]]]
    assert edges == pytest.approx([-0.147389, 0.132199, 0.146510, 4.125462], abs=1e-6)


@pytest.mark.parametrize("kind", ["wishart", "atoms"])
def test_quantiles_match_a_drawn_matrix(kind):
    rng, dim, noise = np.random.default_rng(0), 800, 0.4
    factor, square = rng.standard_normal((dim, dim // 2)), rng.standard_normal((dim, dim))
    signal, law = factor @ factor.T / np.sqrt(factor.size), Wishart(0.5)
    if kind == "atoms":
        signal, law = np.diag(power_law(dim, 0.75)), Atoms.of(power_law(dim, 0.75))
    drawn = np.linalg.eigvalsh(signal + noise * (square + square.T) / np.sqrt(2 * dim))[::-1]
    predicted = Deformed(law, noise).quantiles((np.arange(dim) + 0.5) / dim)
    assert np.abs(drawn - predicted).mean() < 8 / dim  # Eigenvalues are rigid to O(1/d).


def test_a_lone_strong_mode_follows_the_outlier_formulas():
    law = Atoms.of(np.append(3.0, np.zeros(99_999)))
    assert Deformed(law, 1).quantiles(np.array([0.5e-5]))[0] == pytest.approx(3 + 1 / 3, rel=1e-4)
    assert law.outlier_overlaps(np.array([3.0]), 1)[0] == pytest.approx(1 - 1 / 9, rel=1e-4)


def test_merging_keeps_the_second_moment_and_the_top_modes():
    values = power_law(10**6, 0.75)
    law = Atoms.of(values)
    assert law.positions.size < 600
    assert law.power(1) == pytest.approx(np.mean(values**2), rel=1e-12)
    assert law.positions[::-1][:16] == pytest.approx(values[:16], rel=1e-12)


def test_power_of_the_top_of_a_wishart_spectrum():
    factor = np.random.default_rng(0).standard_normal((1000, 500))
    values = np.linalg.eigvalsh(factor @ factor.T / np.sqrt(factor.size))
    assert Wishart(0.5).power(0.2) == pytest.approx(np.sum(values[-200:] ** 2) / 1000, rel=0.02)
