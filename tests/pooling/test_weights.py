import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import pooling, prefix

from attnlaws import predict
from attnlaws._models.pooling import weights
from attnlaws._models.pooling.theory import Spikes, limit_weights

pytestmark = pytest.mark.filterwarnings("ignore:the theory is inexact")


def markov(correlation):
    return {"kind": "markov", "correlation": correlation}


def gain(**changes):
    return Spikes.of(pooling(**changes)).gain


@pytest.mark.parametrize(
    ("positions", "name", "value"),
    [
        (prefix(3, 1), "mean", 1.6),
        (prefix(3, 1), "harmonic", 2.498163),
        (prefix(3, 1), "optimal", 3),
        (markov(0.6), "optimal", 3.348870),
        (markov(0.6), "optimal_nonnegative", 3.348870),
        (markov(0.6), "mean", 3.254535),
        (markov(0.6), "harmonic", 2.447416),
        (markov(-0.6), "optimal", 3.348870),
        (markov(-0.6), "optimal_nonnegative", 1.810894),
    ],
)
def test_reference_gains(positions, name, value):
    assert gain(positions=positions, pooling=name) == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(("length", "last"), [(10, 6), (20, 13), (50, 33)])
def test_harmonic_weights_beat_the_mean_only_for_early_signal(length, last):
    def wins(span):
        first, second = (
            gain(length=length, positions=prefix(span, 0.5), pooling=p)
            for p in ("harmonic", "mean")
        )
        return first > second

    assert [span for span in range(2, length + 1) if wins(span)] == list(range(2, last + 1))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 10**6),
    st.integers(2, 8),
    st.sampled_from([300, 600, 1200]),
    st.sampled_from([300, 600, 1200]),
)
def test_no_other_weights_beat_the_optimal_ones(seed, length, vocabulary, samples):
    rng = np.random.default_rng(seed)
    gaussian = np.corrcoef(rng.standard_normal((length, length + 2)))
    values = np.where(np.eye(length), 1, 2 / np.pi * np.arcsin(gaussian))
    problem = pooling(
        length=length,
        vocabulary=vocabulary,
        samples=samples,
        signal=4,
        positions={"kind": "matrix", "values": values},
    )
    for name, fold in (("optimal", np.positive), ("optimal_nonnegative", np.abs)):
        best = predict(problem.replace(pooling=name))
        w = best.weights.values
        rivals = fold(
            np.vstack(
                [rng.standard_normal((200, length)), w + 0.01 * rng.standard_normal((200, length))]
            )
        )
        gains = np.einsum("ns,st,nt->n", rivals, values, rivals) / np.sum(rivals**2, axis=1)
        assert np.array_equal(fold(w), w)
        assert gains.max() <= best.pooling_gain + 1e-12
        assert (
            predict(problem.replace(pooling=rivals[gains.argmax()])).alignment
            <= best.alignment + 1e-12
        )


def test_conventions_of_the_optimum():
    assert limit_weights(pooling(pooling="optimal")) == pytest.approx([1 / 3] * 3 + [0] * 7)
    assert weights.optimal(np.eye(4)) == pytest.approx([0.25] * 4)
    assert weights.optimal(np.array([[1, -0.5], [-0.5, 1]])) == pytest.approx(
        [0.5**0.5, -(0.5**0.5)]
    )


def test_the_search_for_long_sequences_finds_the_exact_optimum_of_a_short_one(monkeypatch):
    matrix = pooling(length=12, positions=markov(-0.6)).positions.matrix(12)
    exact = weights.optimal_nonnegative(matrix)
    monkeypatch.setattr(weights, "LONGEST_EXACT", 2)
    found = weights.optimal_nonnegative(matrix)
    assert found @ matrix @ found / (found @ found) == pytest.approx(
        exact @ matrix @ exact / (exact @ exact)
    )
    assert (
        "best found"
        in predict(
            pooling(length=40, positions=markov(-0.6), pooling="optimal_nonnegative")
        ).caveat.item()
    )


def test_limits_of_the_inclusive_mask():
    def limit(scale):
        return limit_weights(
            pooling(pooling={"kind": "causal_attention", "mask": "inclusive", "scale": scale})
        )

    assert limit(60) == pytest.approx(np.full(10, 0.1))
    assert limit(0) == pytest.approx(weights.harmonic(11)[:10])
    assert limit(-60) == pytest.approx((np.eye(10)[0] + 9 * weights.harmonic(10)) / 10)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"pooling": [1, 2]}, "2 weights, but length is 10"),
        ({"pooling": [0] * 10}, "largest weight"),
        ({"pooling": "max"}, "'mean', 'optimal'"),
        ({"vocabulary": 101}, "multiple of 2"),
        ({"pooling": "harmonic", "length": 1, "positions": prefix(1, 1)}, "at least 2"),
    ],
)
def test_bad_settings_are_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        pooling(**changes)
