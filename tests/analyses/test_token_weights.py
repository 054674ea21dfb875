"""Poolings that depend on the tokens, and the fairness of their comparison."""

import numpy as np
import pytest
from planted import marked_tokens, nothing_to_find, topics

from attnlaws import analyze_embeddings, pool
from attnlaws._models.pooling.embeddings import query, scores
from attnlaws._models.pooling.embeddings.sequences import Sequences


def test_the_query_finds_marked_tokens():
    x, labels, best = marked_tokens(3000)
    result = analyze_embeddings(x, labels=labels)
    accuracy = result.held_out_accuracy.to_series()
    assert result.recommended == "query"
    assert accuracy["mean"] < 0.65 < best - 0.05 < accuracy["query"]

    longer, new_labels, _ = marked_tokens(2000, length=40, seed=1)
    pooled = pool(x, result)
    direction = pooled[labels == 1].mean(axis=0) - pooled[labels == 0].mean(axis=0)
    guesses = (pool(longer, result) - pooled.mean(axis=0)) @ direction > 0
    assert np.mean(guesses == new_labels) > best - 0.05


def test_the_gradient_of_the_query_s_loss():
    x, labels, _ = marked_tokens(60, dim=5, length=6)
    rng, rows = np.random.default_rng(0), np.arange(60)
    data = Sequences(x, np.arange(6) < rng.integers(1, 7, (60, 1)))
    sample = query._Sample(data, rows, labels, np.zeros(5), 1.0)
    search, at = query._Search(sample, sample), rng.normal(size=6)
    steps = [search._try(at + h)[0] - search._try(at - h)[0] for h in 0.01 * np.eye(6)]
    assert search._try(at)[1] == pytest.approx(np.array(steps) / 0.02, abs=2e-5)  # In float32.


@pytest.mark.parametrize("labelled", [True, False])
def test_rare_words_carry_the_topic(labelled):
    x, labels, ids = topics(400)
    result = analyze_embeddings(x, labels=labels if labelled else None, token_ids=ids)
    assert result.recommended == "inverse_frequency"
    tokens = np.concatenate(ids)
    assert result.token_frequency.sel(token_id=0) == np.mean(tokens == 0)
    if labelled:
        precision = result.held_out_precision.to_series()
        assert precision["inverse_frequency"] > precision["mean"] + 0.2


@pytest.mark.parametrize("labelled", [True, False])
def test_nothing_is_found_where_there_is_nothing(labelled):
    results = [analyze_embeddings(*nothing_to_find(seed, labelled)) for seed in range(100)]
    assert sum(result.recommended.item() != "mean" for result in results) <= 5
    # No pooling scores better for having been fitted.
    name = "held_out_accuracy" if labelled else "held_out_gain"
    for pooling in ("estimated", "inverse_frequency", *(["query"] if labelled else [])):
        leads = [r[name].sel(pooling=pooling) - r[name].sel(pooling="mean") for r in results]
        assert np.mean(leads) < 3 * np.std(leads) / 10


def test_held_out_labels_shape_no_pooling():
    """With two classes, flipping the held-out labels then turns each accuracy into 1 less it."""
    x, labels, ids = topics(200)
    labels, held_out = labels % 2, np.random.default_rng(0).permutation(200)[100:]
    before = analyze_embeddings(x, labels=labels, token_ids=ids)
    labels[held_out] ^= 1
    after = analyze_embeddings(x, labels=labels, token_ids=ids)
    assert (before.held_out_accuracy + after.held_out_accuracy).values == pytest.approx(1)
    assert before.held_out_gain.equals(after.held_out_gain)


@pytest.mark.parametrize("candidates", [2000, 30])
def test_precision_is_the_share_of_the_ten_nearest(candidates, monkeypatch):
    monkeypatch.setattr(scores, "MOST_CANDIDATES", candidates)
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=600)
    x = 4 + rng.standard_normal((600, 3)) + np.eye(3)[classes]
    unit = (x - x.mean(axis=0)) / np.linalg.norm(x - x.mean(axis=0), axis=1, keepdims=True)
    nearest = np.argsort((9 * np.eye(600) - unit @ unit.T)[:, :candidates], axis=1)[:, :10]
    expected = np.mean(classes[nearest] == classes[:, None])
    assert scores.precision(x, classes).value == pytest.approx(expected, abs=1e-3)


def test_ids_follow_the_padding_in_every_form():
    x, labels, ids = topics(60)
    expected = analyze_embeddings(x, labels=labels, token_ids=[row.tolist() for row in ids])
    longest = max(map(len, x))
    left = np.array([np.pad(s, ((longest - len(s), 0), (0, 0))) for s in x])
    padded = np.array([np.pad(row, (longest - len(row), 0), constant_values=-100) for row in ids])
    for form in (padded, padded.tolist(), ids):
        assert analyze_embeddings(left, padded >= 0, labels, form).equals(expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda ids: ids[1:], "a row for each of the 30 sequences"),
        (lambda ids: [ids[0][1:], *ids[1:]], "values for sequence 0"),
        (lambda ids: [row / 2 for row in ids], "whole numbers"),
        (lambda ids: 7, "a row for each"),
    ],
)
def test_bad_ids_are_refused(change, cause):
    x, _, ids = topics(30)
    with pytest.raises(ValueError, match=cause):
        analyze_embeddings(x, token_ids=change(ids))
