"""Pools real token sequences and measures their covariance. No (N, T, d) array is ever formed."""

import numpy as np
import scipy.linalg
import scipy.sparse

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.data import Stream, draw_sequences, draw_words
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.results import Data, Measurement, Pooled
from attnlaws._models.pooling.vocabulary import Words

_CHUNK_VALUES = 2**22


def pool(problem: PoolingProblem, data: Data, seed: int, test_samples: int) -> Pooled:
    """Return the covariance of the pooled sequences, their weights, and a classifier's error."""
    table, tokens, labels = data.embeddings, data.sequences.tokens, data.sequences.labels
    (count, length), every = tokens.shape, tokens
    if labels is not None:  # Weighed together, both sets share the products of the tokens.
        test = draw_sequences(problem, seed, Stream.TEST, test_samples)
        every = np.concatenate([tokens, test.tokens])
    words, pooler = draw_words(problem, seed), problem.pooler
    weights, test_weights = np.split(pooler.weigh(problem.positions, table, every, words), [count])
    starts = np.arange(count + 1) * length
    mixing = scipy.sparse.csr_array(
        (weights.astype(np.float32).ravel(), tokens.ravel(), starts), shape=(count, len(table))
    )

    def average(factors: Real) -> Real:
        return ((factors @ mixing / count).astype(np.float32) @ table).astype(float)

    centre = average(np.ones(count)) if problem.subtract_mean else np.zeros(problem.dim)
    covariance = _second_moment(mixing, table) - np.outer(centre, centre)
    w, wrong = weights.mean(axis=0) if weights.strides[0] else weights[0], None
    scatter = float(np.sqrt(weights.var(axis=0).sum())) if weights.strides[0] else 0.0
    if labels is not None:
        moment = average(labels.astype(float)) - labels.mean() * centre
        ridged = _ridge_solution(covariance, problem.ridge * pooler.norm(w, scatter), moment)
        scores = np.sum(test_weights * (table @ ridged.astype(np.float32))[test.tokens], axis=1)
        wrong = float(np.mean((scores - centre @ ridged) * test.labels <= 0))
    population_top, population_alignment = _population(problem, table, w, words)
    return Pooled(
        covariance=covariance,
        weights=w,
        weight_scatter=scatter,
        population_top_eigenvalue=population_top,
        population_alignment=population_alignment,
        classification_error=wrong,
    )


def _second_moment(mixing: scipy.sparse.csr_array, table: Real) -> Real:
    """Pool a few columns of the table at a time, which then stay in the cache."""
    count, dim = mixing.shape[0], table.shape[1]
    blocks = [block.copy() for block in np.array_split(table, -(-dim // 128), axis=1)]
    total, size = np.zeros((dim, dim)), max(4 * _CHUNK_VALUES // dim, 1)
    for first in range(0, count, size):
        rows = mixing[first : first + size]
        pooled = np.hstack([rows @ block for block in blocks], dtype=float)
        total += pooled.T @ pooled
    return total / count


def _ridge_solution(covariance: Real, penalty: float, moment: Real) -> Real:
    """A penalty below rounding may leave the matrix singular; its limit is the shortest solution."""
    penalised = covariance + penalty * np.eye(len(moment))
    try:
        return np.linalg.solve(penalised, moment)
    except np.linalg.LinAlgError:
        return np.linalg.lstsq(penalised, moment, rcond=1e-6)[0]


def measure(problem: PoolingProblem, pooled: Pooled) -> Measurement:
    """Return the spectrum of S, and the alignment of its eigenvectors."""
    # The signal is the first axis, which this reduction leaves in place. So the tridiagonal matrix
    # has the same overlaps with it, and the eigenvectors of S are never formed.
    work = 64 * problem.dim
    _, diagonal, below, *_ = scipy.linalg.lapack.dsytrd(pooled.covariance.T, lower=1, lwork=work)
    values, vectors = scipy.linalg.eigh_tridiagonal(diagonal, below)
    values, overlaps, w = values[::-1], vectors[0, ::-1] ** 2, pooled.weights
    # The pooling is in float32, so the square of its rounding separates the zeros from the rest.
    zero = values < (1e-6 if problem.subtract_mean else 1e-11) * values[0]
    return Measurement(
        converged=True,
        weights=w,
        weight_scatter=pooled.weight_scatter,
        weight_norm=problem.pooler.norm(w, pooled.weight_scatter),
        eigenvalues=np.where(zero, 0, values),
        zero_fraction=zero.mean(),
        top_eigenvalue=values[0],
        alignment=overlaps[0],
        signal_alignment=np.max(overlaps * ~zero),
        population_top_eigenvalue=pooled.population_top_eigenvalue,
        population_alignment=pooled.population_alignment,
        classification_error=pooled.classification_error,
        **problem.pooler.used(),
    )


def _population(problem: PoolingProblem, table: Real, w: Real, words: Words) -> tuple[float, float]:
    """Return the top eigenvalue and alignment of Σ = E[ccᵀ | table], exact for fixed weights."""
    scale = float(w @ w)
    if problem.treats_words_alike:
        sigma = _by_classes(problem, table, w)
    else:
        moments = problem.pooler.moments(problem.positions, w, words)
        sigma = moments.covariance(table.T, problem.subtract_mean) / scale
    last = problem.dim - 1
    value, vector = scipy.linalg.eigh(sigma.astype(np.float32), subset_by_index=(last, last))
    return float(value[0]) * scale, float(vector[0, 0]) ** 2


def _by_classes(problem: PoolingProblem, table: Real, w: Real) -> Real:
    """Return Σ/‖w‖² for equally frequent words, from the class means and the spread about them."""
    classes = table.reshape(2, -1, problem.dim)
    means = classes.mean(axis=1, dtype=float)
    within = (classes - means[:, None].astype(np.float32)).reshape(table.shape)
    contrast, common = (means[0] - means[1]) / 2, (means[0] + means[1]) / 2
    sigma = (within.T @ within).astype(float) / len(table)
    sigma += w @ problem.positions.matrix(w.size) @ w / (w @ w) * np.outer(contrast, contrast)
    if not problem.subtract_mean:
        sigma += w.sum() ** 2 / (w @ w) * np.outer(common, common)
    return sigma
