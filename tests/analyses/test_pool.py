"""Applying a result to new sequences, and telling padding from tokens."""

from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import topics
from scipy.special import expit

from attnlaws import analyze_embeddings, load, pool
from attnlaws._cli import main
from attnlaws._models.pooling.weights import harmonic

X, LABELS, IDS = topics(80, lengths=(4, 13))
NAMES = ["estimated", "mean", "harmonic", "first", "last", "from_end", "inverse_frequency", "query"]


@pytest.fixture(scope="module")
def result():
    return analyze_embeddings(X, labels=LABELS, token_ids=IDS)


def plain_weights(result, name, x, ids):
    def stretched(w):
        return np.append(w, np.full(len(x), np.median(w[len(w) // 2 :])))[: len(x)]

    a, p = result.smoothing.item(), result.token_frequency.to_series()
    w = {
        "estimated": stretched(result.weights.values),
        "mean": np.ones(len(x)),
        "harmonic": harmonic(len(x)) if len(x) > 1 else np.ones(1),
        "first": np.eye(len(x))[0],
        "last": np.eye(len(x))[-1],
        "from_end": stretched(result.weights_from_end.values)[::-1],
        "inverse_frequency": np.array([a / (a + p.get(token, 0)) for token in ids]),
        "query": expit(x @ result["query"].values + result.query_offset.item()),
    }[name]
    return w / np.abs(w).sum()


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(lengths=st.lists(st.integers(1, 40), min_size=1, max_size=5), left=st.booleans())
def test_any_length_and_any_padding_give_the_plain_result(result, name, lengths, left):
    rng = np.random.default_rng(lengths)
    xs = [rng.standard_normal((n, 24)) for n in lengths]
    ids = [rng.choice([0, 1, 7, 500, -3, 10**12], n) for n in lengths]
    expected = np.array([plain_weights(result, name, *s) @ s[0] for s in zip(xs, ids, strict=True)])
    assert pool(xs, result, token_ids=ids, pooling=name) == pytest.approx(expected)

    mask = (np.arange(max(lengths)) < np.c_[lengths])[:, :: -1 if left else 1]
    array, grid = np.full((*mask.shape, 24), np.nan), np.zeros(mask.shape, int)
    array[mask], grid[mask] = np.concatenate(xs), np.concatenate(ids)
    assert pool(array, result, mask, token_ids=grid, pooling=name) == pytest.approx(expected)


def test_the_default_is_the_recommendation_and_tensors_are_taken(result):
    assert list(result.pooling.values) == NAMES
    expected = pool(X, result, token_ids=IDS, pooling=result.recommended.item())
    halves = pool([torch.tensor(x).bfloat16() for x in X], result, token_ids=IDS)
    assert halves.dtype == np.float32
    assert halves == pytest.approx(expected, abs=0.05)
    assert pool(np.ones((1, 5000, 24), np.float16), result, pooling="From-End").shape == (1, 24)


def test_ids_too_large_for_a_table_weigh_the_same(result):
    shifted = result.assign_coords(token_id=result.token_id + 10**15)
    found = pool(X, shifted, token_ids=[row + 10**15 for row in IDS], pooling="inverse_frequency")
    assert np.array_equal(found, pool(X, result, token_ids=IDS, pooling="inverse_frequency"))


@pytest.mark.parametrize("block", [slice(0, 3), slice(-3, None)])
def test_weights_from_sequences_of_one_length_stay_with_their_end(block):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2000, 16, 4))
    x[:, block, 0] += 3 * rng.standard_normal((2000, 1))
    found, longer = analyze_embeddings(x), np.zeros((1, 25, 4))
    longer[:, block] = 1
    assert found.recommended == "estimated"
    assert pool(list(longer), found).min() > 0.75


def test_a_result_of_the_first_release_can_be_applied():
    stored = Path(__file__).parents[1] / "stored/v1/embeddings.nc"
    weights = load(stored).weights.values
    x = np.random.default_rng(0).standard_normal((3, weights.size, 5))
    assert pool(x, stored, pooling="estimated") == pytest.approx(weights @ x)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda r: pool(X, r, pooling="inverse_frequency"), "needs the token_ids"),
        (lambda r: pool(X, r, pooling="max"), "choose from estimated, mean"),
        (lambda r: pool(X, r.drop_vars("query"), pooling="query"), "had no labels"),
        (lambda r: pool(np.ones((2, 3, 4)), r), "4 dimensions, but those of the result had 24"),
        (lambda r: pool(X[0], r), r"shape \(sequences, positions, d\)"),
        (lambda r: pool([X[0], X[1] * np.inf], r, pooling="query"), "not finite in sequence 1"),
        (lambda r: pool(X, r[["held_out_gain"]]), "must come from analyze_embeddings"),
        (lambda r: pool(X, None), "must come from analyze_embeddings"),
    ],
)
def test_bad_input_is_refused(result, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(result)


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_the_command_pools_new_files_and_replaces_only_its_own(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("states", X), ("ids", IDS)):
        np.savez(name, **{f"s{index}": row for index, row in enumerate(rows)})
    np.save("labels", LABELS)
    run(
        "embeddings",
        "states.npz",
        "--labels",
        "labels.npy",
        "--token-ids",
        "ids.npz",
        "--output",
        "r",
    )
    assert load("r/summary.nc").drop_vars("reading").equals(result.drop_vars("reading"))
    words = ["pool", "states.npz", "r", "--token-ids", "ids.npz"]
    for _ in range(2):
        assert f"pooled by {result.recommended.item()}" in run(*words).stdout
    with np.load("results/pooled/states.npz") as written:
        assert np.array_equal(written["pooled"], pool(X, "r", token_ids=IDS))
        assert written["ids"][11] == "s11"
    run(*words, "--pooling", "last", "--output", "last.npy")
    assert np.array_equal(np.load("last.npy"), [x[-1] for x in X])
    for taken, why in (
        ("labels.npy", "did not write"),
        ("ids.npz", "is the input"),
        ("a.csv", ".npy"),
    ):
        before = Path(taken).exists() and Path(taken).read_bytes()
        assert why in run(*words, "--output", taken).stderr
        assert before == (Path(taken).exists() and Path(taken).read_bytes())


def padded(fill, spare, left=False):
    """Return sequences, their labels, which show in the first token, and a mask true on tokens."""
    rng = np.random.default_rng(0)
    mask = np.arange(8 + spare) < rng.integers(3, 9, (200, 1))
    x, labels = rng.standard_normal((*mask.shape, 6)), np.arange(200) % 2
    x[:, 0, 0] += 2 * (2 * labels - 1)
    x[~mask] = fill(rng.standard_normal(((~mask).sum(), 6)))
    if left:
        moved = np.empty_like(x)
        moved[mask[:, ::-1]], moved[~mask[:, ::-1]] = x[mask], x[~mask]
        return moved, labels, mask[:, ::-1]
    return x, labels, mask


FILLS = {
    "zeros": np.zeros_like,
    "NaN": lambda noise: noise * np.nan,
    "one token's states": lambda noise: 3 + 0.1 * noise,
    "noise": lambda noise: noise,
    "loud noise": lambda noise: 1000 * noise,
}


@pytest.mark.parametrize(
    ("fill", "spare", "left"),
    [
        *((fill, 0, False) for fill in FILLS),
        *((fill, 3, False) for fill in list(FILLS)[:3]),
        ("zeros", 0, True),
        ("zeros", 3, True),
    ],
)
def test_a_mask_that_is_true_on_padding_is_recognised(fill, spare, left):
    x, labels, mask = padded(FILLS[fill], spare, left)
    expected = analyze_embeddings(x, mask, labels)
    assert expected.recommended == "first"
    assert "warning" not in expected
    with pytest.warns(UserWarning, match="so it was inverted"):
        assert analyze_embeddings(x, ~mask, labels).held_out_accuracy.equals(
            expected.held_out_accuracy
        )
    with pytest.warns(UserWarning, match="so it was inverted"):
        assert np.array_equal(pool(x, expected, ~mask), pool(x, expected, mask))


@pytest.mark.parametrize("fill", ["noise", "loud noise"])
def test_an_ambiguous_mask_is_named_with_both_readings(fill):
    x, labels, mask = padded(FILLS[fill], 3)
    assert "warning" not in analyze_embeddings(x, mask, labels)
    with pytest.warns(UserWarning, match="the mask is ambiguous"):
        reading = analyze_embeddings(x, ~mask, labels).reading.item()
    assert "With the mask inverted: The first token beats" in reading
    x, labels, mask = padded(FILLS[fill], 3, left=True)
    with pytest.warns(UserWarning, match="the mask is ambiguous"):
        assert analyze_embeddings(x, mask, labels).recommended == "first"
