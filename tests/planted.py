"""Made-up embeddings whose best pooling is known. A benchmark uses them too."""

import numpy as np
from scipy.special import ndtr


def marked_tokens(count, dim=32, length=32, marked=2, marker=5.0, signal=0.87, seed=0):
    """Return sequences, labels, and the accuracy of one who knows which tokens are marked.

    A few tokens, at random places, are shifted along a marker and, by their label, along a signal.
    """
    marker_axis, signal_axis = np.linalg.qr(np.random.default_rng(1).normal(size=(dim, 2)))[0].T
    rng = np.random.default_rng([2, seed])
    x, labels = rng.standard_normal((count, length, dim), np.float32), rng.integers(2, size=count)
    places = rng.random((count, length)).argsort(axis=1)[:, :marked]
    shifts = marker * marker_axis + signal * np.outer(2 * labels - 1, signal_axis)
    x[np.arange(count)[:, None], places] += shifts[:, None]
    return x, labels, ndtr(signal * marked**0.5)


def zipf_ids(rng, words, shape):
    chances = 1 / np.arange(1, words + 1)
    return rng.choice(words, shape, p=chances / chances.sum())


def topics(count, lengths=(10, 30), seed=0):
    """Return sequences, labels and ids. A fifth of the tokens are rare words of the topic."""
    shared = np.random.default_rng(3)
    table, themes = shared.standard_normal((1300, 24)), shared.standard_normal((4, 24))
    table[100:] += 0.6 * np.repeat(themes, 300, axis=0)
    rng = np.random.default_rng([4, seed])
    labels, ids = rng.integers(4, size=count), []
    for label, length in zip(labels, rng.integers(*lengths, count), strict=True):
        rare = 100 + 300 * label + rng.integers(300, size=length)
        ids.append(np.where(rng.random(length) < 0.2, rare, zipf_ids(rng, 100, length)))
    return [table[row] for row in ids], labels, ids


def nothing_to_find(seed, labelled=True):
    """Return the arguments of an analysis: independent words of a Zipf table, and random labels."""
    rng = np.random.default_rng([5, seed])
    count, length, dim = rng.integers(40, 300), rng.integers(4, 16), rng.integers(4, 24)
    table, ids = rng.standard_normal((200, dim)), zipf_ids(rng, 200, (count, length))
    lengths = rng.integers(2, length + 1, count) if seed % 2 else np.full(count, length)
    shares = rng.dirichlet(np.full(rng.integers(2, 5), 10))
    labels = rng.choice(shares.size, count, p=shares) if labelled else None
    return table[ids], np.arange(length) < lengths[:, None], labels, ids
