"""Allocations from checkpoints, with outliers and ties, and for future budgets."""

import numpy as np
import pytest

from attnlaws import allocate, plot

EXPONENT = 0.28 / 0.62


def law(size, tokens, slow=0.0):
    """With `slow`, large models start slowly, and the exponent is 0.28/(0.62 + slow)."""
    return 1.7 + 400 * size**-0.34 + 410 * (size / 1e9) ** slow * tokens**-0.28


def best(budget):
    sizes = np.geomspace(1e6, 1e13, 5000)
    losses = law(sizes, budget / 6 / sizes)
    return sizes[losses.argmin()], losses.min()


def grid(sizes, tokens):
    size, tokens = (v.ravel() for v in np.meshgrid(sizes, tokens, indexing="ij"))
    return size, tokens, 6 * size * tokens


def noise(count, size=1e-3, seed=0):
    return np.exp(size * np.random.default_rng(seed).standard_normal(count))


def test_only_the_ends_of_runs_of_several_lengths_count():
    size, length, _ = (
        v.repeat(10) for v in grid(np.geomspace(3e7, 3e9, 5), np.geomspace(1e9, 1e11, 4))
    )
    done = np.tile(np.arange(1, 11) / 10, 20)
    loss = (law(size, length * done) + 0.3 * (1 - done)) * noise(200)
    for runs in (np.arange(200) // 10, None):
        found = allocate(size, 6 * size * length * done, loss, runs=runs)
        assert found.finished.values.tolist() == (done == 1).tolist()
        assert found.size_exponent == pytest.approx(EXPONENT, abs=0.02)


def test_the_interval_allows_for_the_offsets_of_runs():
    """Of 10 honest 95% intervals, three miss once in 90 trials."""
    size, tokens, compute = grid(np.geomspace(3e7, 1e9, 10), 4.3e9 * np.arange(1, 13))
    losses = (
        law(size, tokens) * noise(120, seed=s) * noise(10, 0.01, 99 + s).repeat(12)
        for s in range(10)
    )
    found = [allocate(size, compute, loss) for loss in losses]
    assert sum(f.size_exponent_low < EXPONENT < f.size_exponent_high for f in found) >= 8
    assert all(f.identified and not f.law_rejected for f in found)


@pytest.mark.parametrize("scale", [lambda loss: loss, np.exp], ids=["loss", "perplexity"])
def test_a_law_that_misses_gives_way_to_the_lower_envelope(scale):
    size, tokens, compute = grid(np.geomspace(1e8, 6e10, 6), np.linspace(4e9, 3e11, 24))
    found = allocate(size, compute, scale(law(size, tokens, 0.1) * noise(144)))
    assert found.law_rejected
    assert "lower envelope" in found.method.item()
    assert f"up to {found.law_miss.item():.1%}" in found.reading.item()
    assert found.size_exponent == pytest.approx(0.28 / 0.72, abs=0.04)


def test_an_outlier_is_named_and_a_future_budget_answered():
    size, tokens = np.exp(np.random.default_rng(0).uniform([16, 20], [22, 26], (40, 2))).T
    loss = law(size, tokens) * noise(40, 2e-3) * np.where(np.arange(40) == 7, 1.3, 1)
    found = allocate(size, 6 * size * tokens, loss, at=[1e24])
    assert np.flatnonzero(found.outlier).tolist() == [7]
    assert f"size {size[7]:.3g} at" in found.reading.item()
    future = found.sel(budget=1e24)
    assert future.best_size_low < best(1e24)[0] < future.best_size_high < 2 * best(1e24)[0]
    assert future.best_loss == pytest.approx(best(1e24)[1], rel=0.01)
    assert len(plot(found).axes) == 3


def test_parabolas_answer_for_a_future_budget():
    compute, ratio, _ = grid([1e18, 1e19, 1e20], np.geomspace(0.2, 5, 7))
    size = ratio * np.array([best(budget)[0] for budget in compute])
    future = allocate(size, compute, law(size, compute / 6 / size), at=1e22).isel(budget=-1)
    assert (future.best_size, future.best_loss) == pytest.approx(best(1e22), rel=0.02)


@pytest.mark.parametrize("losses", [[3.1, 3.1, 3.1, 3.2, 3.3], [3.2, 3.1, 3.1, 3.1, 3.2]])
def test_the_middle_of_a_tie_is_the_best_size(losses):
    middle = 1e9 * 1.5 ** (losses.index(3.1) - 1)
    compute, ratio, _ = grid([1e18, 1e19, 1e20], 1.5 ** np.arange(-2, 3))
    found = allocate(ratio * compute**0.5 / 10, compute, [4.3, 4.1, 4, 4.1, 4.3] * 2 + losses)
    assert found.best_size[-1] == pytest.approx(middle)
