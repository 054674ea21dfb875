"""Pools real token sequences and measures their covariance. No (N, T, d) array is ever formed."""

import numpy as np
import scipy.linalg
import scipy.sparse

from attnlaws._arrays import Real
from attnlaws._pooling.data import LARGEST_GRAM, Stream, draw_sequences, draw_table
from attnlaws._pooling.problem import CausalAttention, PoolingProblem
from attnlaws._pooling.weights import fixed_weights
from attnlaws._quantities import Record

_CHUNK_VALUES = 2**22


def sequence_weights(problem: PoolingProblem, table: Real, tokens: Real) -> Real:
    """Return each sequence's weights, with shape (samples, T)."""
    pooling = problem.pooling
    if not isinstance(pooling, CausalAttention):
        return np.broadcast_to(fixed_weights(problem), tokens.shape)
    (count, length), strict = tokens.shape, pooling.mask == "strict"
    gram = table @ table.T if len(table) <= min(LARGEST_GRAM, 2 * length * count**0.5) else None
    mask = np.where(np.tri(length, k=-strict)[strict:], np.float32(0), np.float32(-np.inf))
    size = max(_CHUNK_VALUES // (8 * length * (problem.dim if gram is None else length)), 1)
    weights = np.empty(tokens.shape)
    for first in range(0, count, size):
        part = tokens[first : first + size].astype(np.intp)
        if gram is None:
            embedded = table[part]
            scores = embedded[:, strict:] @ embedded.swapaxes(1, 2)
        else:
            scores = gram.take(part[:, strict:, None] * len(table) + part[:, None])
        scores *= pooling.scale / problem.dim
        scores += mask
        scores -= scores.max(axis=2, keepdims=True)
        np.exp(scores, out=scores)
        row_shares = 1 / (len(mask) * scores.sum(axis=2))
        weights[first : first + size] = (row_shares[:, None] @ scores)[:, 0]
    return weights


def pool(problem: PoolingProblem, data: Record) -> Record:
    """Return the moments of the pooled sequences, and the weights that made them."""
    table, tokens, labels = data["table"], data["tokens"], data.get("labels")
    (count, length), dim = tokens.shape, problem.dim
    weights = sequence_weights(problem, table, tokens)
    starts = np.arange(count + 1) * length
    mixing = scipy.sparse.csr_array(
        (weights.astype(np.float32).ravel(), tokens.ravel(), starts), shape=(count, len(table))
    )
    covariance, size = np.zeros((dim, dim)), max(4 * _CHUNK_VALUES // dim, 1)
    for first in range(0, count, size):
        pooled = (mixing[first : first + size] @ table).astype(float)
        covariance += pooled.T @ pooled
    covariance /= count

    def average(factors: Real) -> Real:
        return ((factors @ mixing / count).astype(np.float32) @ table).astype(float)

    centre = average(np.ones(count)) if problem.subtract_mean else np.zeros(dim)
    record = {
        "covariance": covariance - np.outer(centre, centre),
        "centre": centre,
        "weights": weights.mean(axis=0) if weights.strides[0] else weights[0],
        "weight_scatter": float(np.sqrt(weights.var(axis=0).sum())) if weights.strides[0] else 0.0,
    }
    if labels is not None:
        record["label_moment"] = average(labels.astype(float)) - labels.mean() * centre
    return record


def measure(problem: PoolingProblem, seed: int, pooled: Record, test_samples: int) -> Record:
    """Return the spectrum of S, the alignment of its eigenvectors, and a classifier's error."""
    values, vectors = (x[..., ::-1] for x in np.linalg.eigh(pooled["covariance"]))
    table, w = draw_table(problem, seed), pooled["weights"]
    # The pooling is in float32, so the square of its rounding separates the zeros from the rest.
    zero = values < (1e-6 if problem.subtract_mean else 1e-11) * values[0]
    record = {
        "converged": True,
        "weights": w,
        "weight_scatter": pooled["weight_scatter"],
        "weight_norm": float(w @ w),
        "eigenvalues": np.where(zero, 0, values),
        "zero_fraction": zero.mean(),
        "top_eigenvalue": values[0],
        "alignment": vectors[0, 0] ** 2,
        "signal_alignment": np.max(vectors[0] ** 2 * ~zero),
    }
    if "label_moment" in pooled:
        ridged = vectors @ (pooled["label_moment"] @ vectors / (values + problem.ridge * (w @ w)))
        test = draw_sequences(problem, seed, Stream.TEST, test_samples)
        token_scores = (table @ ridged.astype(np.float32))[test["tokens"]]
        scores = np.sum(sequence_weights(problem, table, test["tokens"]) * token_scores, axis=1)
        record["classification_error"] = np.mean(
            (scores - pooled["centre"] @ ridged) * test["labels"] <= 0
        )
    return record | _population(problem, table, w)


def _population(problem: PoolingProblem, table: Real, w: Real) -> Record:
    """Return the top eigenpair of Σ = E[ccᵀ | table], which is exact for fixed weights."""
    classes = table.reshape(2, -1, problem.dim)
    means = classes.mean(axis=1, dtype=float)
    within = (classes - means[:, None].astype(np.float32)).reshape(table.shape)
    contrast, common = (means[0] - means[1]) / 2, (means[0] + means[1]) / 2
    sigma = (within.T @ within).astype(float) / len(table)
    sigma += w @ problem.positions.matrix(w.size) @ w / (w @ w) * np.outer(contrast, contrast)
    if not problem.subtract_mean:
        sigma += w.sum() ** 2 / (w @ w) * np.outer(common, common)
    last = problem.dim - 1
    value, vector = scipy.linalg.eigh(sigma.astype(np.float32), subset_by_index=(last, last))
    return {
        "population_top_eigenvalue": float(value[0]) * float(w @ w),
        "population_alignment": float(vector[0, 0]) ** 2,
    }
