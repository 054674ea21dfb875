"""Zipf vocabularies, filler words and weights by word: theory against references and simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import pooling, prefix
from word_problems import FEW_TESTS, against_simulation, by_content, by_frequency, simulated

from attnlaws import predict, simulate, thresholds
from attnlaws._models.pooling.data import Stream, draw_sequences, draw_words

ZIPF = {"zipf": 1, "signal": 1, "positions": {"kind": "equicorrelated", "correlation": 0.16}}
FILLER = {"filler": 0.8, "signal": 2, "positions": {"kind": "equicorrelated", "correlation": 0.64}}


def reference(changes, weights="mean"):
    sizes = {"vocabulary": 1200, "samples": 1200, "length": 32}
    return pooling(300, table="iid", subtract_mean=True, pooling=weights, **sizes | changes)


# From an independent implementation, which took K from drawn sequences. Its attention had one set
# of scores, and others move the eigenvalue by 6% at the sharpness 0.5.
@pytest.mark.parametrize(
    ("problem", "eigenvalue", "alignment", "tolerance"),
    [
        (reference(ZIPF | {"zipf": 0}), 0.275, 0.764, 0.02),
        (reference(ZIPF, by_frequency(1e-2)), 0.171, 0.470, 0.02),
        (reference(ZIPF, by_frequency(1e-3)), 0.0374, 0.686, 0.02),
        (reference(ZIPF, by_frequency(1e-5)), None, 0.657, 0.02),
        (reference(FILLER), 0.129, 0.508, 0.02),
        (reference(FILLER, by_content(0.25)), 0.255, 0.770, 0.06),
        (reference(FILLER, by_content(0.5)), 0.550, 0.751, 0.06),
        (reference(FILLER, by_content(2)), None, 0.23, 0.04 / 0.23),
    ],
)
def test_reference_values(problem, eigenvalue, alignment, tolerance):
    theory = predict(problem)
    assert theory.alignment.item() == pytest.approx(alignment, rel=tolerance)
    if eigenvalue:
        assert theory.top_eigenvalue.item() == pytest.approx(eigenvalue, rel=tolerance)


def test_frequent_words_drown_the_signal_and_a_near_outlier_is_flagged():
    drowned, (mean, error) = predict(reference(ZIPF)), simulated(reference(ZIPF), "alignment", 12)
    assert abs(drowned.alignment - mean) < 3 * error < 0.05
    assert drowned.inexact
    assert predict(reference(FILLER)).inexact
    assert not predict(reference(ZIPF, by_frequency(1e-3))).inexact
    assert not predict(reference(FILLER, by_content(0.25))).inexact


def test_sequences_of_unequal_norm_are_flagged():
    problem = reference(ZIPF | {"zipf": 1.3, "length": 12, "signal": 3}, by_frequency(1e-4))
    theory, (mean, error) = predict(problem), simulated(problem, "alignment", 6)
    assert "rests on rare words" in theory.caveat.item()
    assert mean + 3 * error < theory.alignment


def test_random_problems_agree_with_simulation_or_carry_a_caveat():
    """The benchmark has sixty."""
    missed = [theory for theory, agrees in map(against_simulation, range(20)) if not agrees]
    assert len(missed) <= 2
    assert all(theory.inexact for theory in missed)


@pytest.mark.parametrize("weights", ["harmonic", by_frequency(0.02), by_content(0.7)])
def test_moments_are_those_of_drawn_sequences(weights):
    problem = pooling(4, vocabulary=30, zipf=1, filler=0.4, pooling=weights, length=6)
    words, pooler, count = draw_words(problem, 0), problem.pooler, 200_000
    # The moments of a softmax are exact if both signs have the same scores.
    words = words._replace(scores=np.concatenate([words.scores[:10], words.scores[:20]]))
    tokens = draw_sequences(problem, 0, Stream.TRAIN, count).tokens
    totals = np.zeros((count, 30))
    drawn = pooler.weigh(problem.positions, None, tokens, words)
    np.add.at(totals, (np.arange(count)[:, None], tokens), drawn)
    moments = pooler.moments(problem.positions, pooler.limit(problem.positions, 6), words)
    expected = np.cov(totals.T)
    # The rarest word is drawn 12,000 times, so a variance is known to 1%.
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert np.abs((moments.covariance(np.eye(30), True) - expected) / scale).max() < 0.04
    assert moments.mean == pytest.approx(totals.mean(axis=0), rel=0.04)


@pytest.mark.parametrize(
    "changes",
    [{}, {"table": "iid"}, {"vocabulary": 300}, {"samples": 200}, {"pooling": "harmonic"}],
)
def test_almost_equal_frequencies_give_the_closed_forms(changes):
    """They differ by the few modes that the closed forms leave out of the bulk, of order 1/d."""
    problem = pooling(signal=4, **changes)
    closed, general = predict(problem), predict(problem.replace(zipf=1e-9))
    for name in ("top_eigenvalue", "population_top_eigenvalue", "pooling_gain", "weight_norm"):
        assert general[name].item() == pytest.approx(closed[name].item(), rel=0.01)
    for name in ("alignment", "signal_alignment", "population_alignment", "zero_fraction"):
        assert general[name].item() == pytest.approx(closed[name].item(), abs=0.01)
    assert abs(general.eigenvalues - closed.eigenvalues).mean() < 0.01 * closed.weight_norm
    assert general.edges[-1].item() == pytest.approx(closed.edges[-1].item(), rel=0.01)


@pytest.mark.parametrize(
    "changes",
    [
        {"zipf": 1},
        {"zipf": 1, "pooling": by_frequency(1e-5)},
        {"filler": 0.9, "vocabulary": 180},
        {"filler": 0.7, "samples": 150, "pooling": by_content(0.4)},
    ],
)
def test_the_whole_spectrum(changes):
    problem = pooling(300, length=24, **changes)
    theory, mean = predict(problem), simulated(problem, "eigenvalues", 6)[0]
    assert np.abs(theory.eigenvalues - mean).mean() < 0.05 * mean.mean()
    mass = np.trapezoid(theory.density, theory.density_at)
    assert abs(mass + theory.outliers.size / 300 + theory.zero_fraction - 1) < 0.02
    assert theory.edges.size <= 4


def test_a_signal_below_the_filler_s_band_is_found_there():
    problem = pooling(600, vocabulary=180, length=24, filler=0.9, signal=25)
    theory = predict(problem)
    assert theory.alignment < 0.01
    mean, error = simulated(problem, "signal_alignment", 6)
    assert abs(theory.signal_alignment - mean) < 3 * error + 0.02 < mean / 3


def test_alignment_sets_in_at_each_threshold():
    problem = pooling(filler=0.5, length=24, positions=prefix(12, 0.5))
    found = thresholds(problem)
    assert 0 < found.population < found["sample"]
    for name, quantity in (("population", "population_alignment"), ("sample", "alignment")):
        below, above = (
            predict(problem.replace(signal=found[name].item() * f))[quantity]
            for f in (0.999, 1.001)
        )
        assert below == 0 < above < 0.01


def test_the_right_weights_lower_the_threshold():
    for changes, weights in ((ZIPF, by_frequency(1e-3)), (FILLER, by_content(0.25))):
        plain, weighed = (thresholds(reference(changes, w))["sample"] for w in ("mean", weights))
        assert weighed < plain / 3


@pytest.mark.parametrize(
    ("changes", "make", "name", "rivals"),
    [
        (ZIPF, by_frequency, "smoothing_used", np.geomspace(1e-6, 1, 13)),
        (FILLER, by_content, "sharpness_used", [0, 0.1, 0.25, 0.4, 1, 2]),
    ],
)
def test_optimal_is_the_best_setting_and_the_simulation_uses_it(changes, make, name, rivals):
    problem = reference(changes, make("optimal"))
    best = predict(problem)
    assert all(predict(reference(changes, make(r))).alignment <= best.alignment for r in rivals)
    fixed = reference(changes, make(best[name].item()))
    assert simulate(problem, 0, FEW_TESTS).equals(simulate(fixed, 0, FEW_TESTS))
    assert thresholds(problem)[name] == best[name]


def test_a_signal_too_weak_for_any_setting_gets_the_lowest_threshold():
    problem = pooling(200, filler=0.9, signal=0.01, pooling={"kind": "inverse_frequency"})
    rivals = [thresholds(problem.replace(pooling=by_frequency(a))) for a in (1e-6, 1e-3, 1)]
    assert thresholds(problem)["sample"] <= 1.001 * min(rival["sample"] for rival in rivals)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    dim=st.sampled_from([2, 40, 5000]),
    vocabulary=st.sampled_from([4, 6, 50, 3000]),
    samples=st.sampled_from([1, 100, 10**9]),
    length=st.sampled_from([1, 2, 200]),
    signal=st.sampled_from([0, 1, 1e4]),
    zipf=st.sampled_from([0, 0.5, 5]),
    filler=st.sampled_from([0, 1e-6, 0.999]),
    table=st.sampled_from(["centred", "iid"]),
    subtract_mean=st.booleans(),
    weights=st.sampled_from(["mean", by_frequency(1e-12), by_content(0), by_content(20)]),
)
def test_extreme_problems_give_a_spectrum(weights, **changes):
    theory = predict(pooling(positions=prefix(1, 1), pooling=weights, **changes))
    assert 0 <= theory.alignment <= theory.signal_alignment <= 1 + 1e-9
    assert np.isfinite(theory.density).all()
    assert theory.eigenvalues.size == changes["dim"]
    assert (np.diff(theory.eigenvalues) <= 1e-12 * theory.top_eigenvalue.item()).all()
    assert theory.eigenvalues.min() >= 0


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"filler": 1}, "less than 1"),
        ({"zipf": -1}, "greater than or equal to 0"),
        ({"pooling": by_frequency(0)}, "smoothing"),
        ({"pooling": by_content("best")}, "must be a number"),
        ({"pooling": {"kind": "idf"}}, "inverse_frequency"),
        ({"zipf": 1, "vocabulary": 10**9}, "limit is 2,000,000"),
    ],
)
def test_bad_settings_are_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        pooling(**changes)


@pytest.mark.parametrize("kind", ["inverse_frequency", "content_attention", "causal_attention"])
def test_a_kind_may_be_given_by_its_name_alone(kind):
    assert reference(ZIPF, kind.title()) == reference(ZIPF, {"kind": kind})
