"""Pools real token sequences and measures their covariance. No (N, T, d) array is ever formed."""

import numpy as np
import scipy.linalg
import scipy.sparse

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.data import Stream, draw_sequences, draw_table
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.results import Data, Measurement, Pooled

_CHUNK_VALUES = 2**22


def pool(problem: PoolingProblem, data: Data) -> Pooled:
    """Return the moments of the pooled sequences, and the weights that made them."""
    table, tokens, labels = data.embeddings, data.sequences.tokens, data.sequences.labels
    (count, length), dim = tokens.shape, problem.dim
    weights = problem.pooler.weigh(problem.positions, table, tokens)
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
    moment = None if labels is None else average(labels.astype(float)) - labels.mean() * centre
    return Pooled(
        covariance=covariance - np.outer(centre, centre),
        centre=centre,
        weights=weights.mean(axis=0) if weights.strides[0] else weights[0],
        weight_scatter=float(np.sqrt(weights.var(axis=0).sum())) if weights.strides[0] else 0.0,
        label_moment=moment,
    )


def measure(problem: PoolingProblem, seed: int, pooled: Pooled, test_samples: int) -> Measurement:
    """Return the spectrum of S, the alignment of its eigenvectors, and a classifier's error."""
    values, vectors = (x[..., ::-1] for x in np.linalg.eigh(pooled.covariance))
    table, w, wrong = draw_table(problem, seed), pooled.weights, None
    # The pooling is in float32, so the square of its rounding separates the zeros from the rest.
    zero = values < (1e-6 if problem.subtract_mean else 1e-11) * values[0]
    if pooled.label_moment is not None:
        ridged = vectors @ (pooled.label_moment @ vectors / (values + problem.ridge * (w @ w)))
        test = draw_sequences(problem, seed, Stream.TEST, test_samples)
        token_scores = (table @ ridged.astype(np.float32))[test.tokens]
        weights = problem.pooler.weigh(problem.positions, table, test.tokens)
        scores = np.sum(weights * token_scores, axis=1)
        wrong = float(np.mean((scores - pooled.centre @ ridged) * test.labels <= 0))
    population_top, population_alignment = _population(problem, table, w)
    return Measurement(
        converged=True,
        weights=w,
        weight_scatter=pooled.weight_scatter,
        weight_norm=float(w @ w),
        eigenvalues=np.where(zero, 0, values),
        zero_fraction=zero.mean(),
        top_eigenvalue=values[0],
        alignment=vectors[0, 0] ** 2,
        signal_alignment=np.max(vectors[0] ** 2 * ~zero),
        population_top_eigenvalue=population_top,
        population_alignment=population_alignment,
        classification_error=wrong,
    )


def _population(problem: PoolingProblem, table: Real, w: Real) -> tuple[float, float]:
    """Return the top eigenvalue and alignment of Σ = E[ccᵀ | table], exact for fixed weights."""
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
    return float(value[0]) * float(w @ w), float(vector[0, 0]) ** 2
