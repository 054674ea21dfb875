"""Measures a trained matrix: its spectrum, and its errors on fresh samples."""

import numpy as np

from attnlaws._arrays import Real
from attnlaws._attention import data
from attnlaws._attention.problem import LEADING_MODES, AttentionProblem, WishartTarget
from attnlaws._attention.split import scaled_error
from attnlaws._quantities import Record


def measure(problem: AttentionProblem, seed: int, trained: Record, test_samples: int) -> Record:
    """Return a run's results, given the record of its training."""
    record = dict(trained)
    matrix, target = record.pop("matrix").astype(float), data.draw_target(problem, seed)
    dim = problem.dim
    record |= {
        "train_loss": float(record["train_loss_curve"][-1]),
        "rank_fraction": record.pop("rank") / dim,
        "matrix_error": np.sum((matrix - target) ** 2) / dim,
        "overlap": np.sum(matrix * target) / dim,
        "second_moment": np.sum(matrix**2) / dim,
    }
    record |= _spectrum(problem, matrix, target)
    if "mode_overlaps" in record:  # An eigenvector of the null space is arbitrary.
        record["mode_overlaps"][trained["rank"] :] = 0
    return record | _test_errors(problem, seed, matrix, target, test_samples)


def _spectrum(problem: AttentionProblem, matrix: Real, target: Real) -> Record:
    values, vectors = (x[..., ::-1] for x in np.linalg.eigh(matrix))
    strengths, modes = (x[..., ::-1] for x in np.linalg.eigh(target))
    if problem.parametrization == "factorized":
        values = np.maximum(values, 0)  # Rounding leaves some zeros slightly negative.
    overlaps = (vectors.T @ modes) ** 2
    record = {
        "eigenvalues": values,
        "target_eigenvalues": np.maximum(strengths, 0),
        "mode_signal": overlaps @ strengths,
    }
    if not isinstance(problem.target, WishartTarget):
        exact = problem.target.spectrum(problem.dim)
        # Equal strengths span one eigenspace, and the overlap is with all of it.
        same = exact[:LEADING_MODES, None] == exact
        record["mode_overlaps"] = np.sum(overlaps[:LEADING_MODES] * same, axis=1)
        record["mode_strengths"] = exact[:LEADING_MODES]
    return record


def _test_errors(
    problem: AttentionProblem, seed: int, matrix: Real, target: Real, count: int
) -> Record:
    rng = data.generator(seed, data.Stream.TEST_TOKENS)
    seq2seq = problem.task == "seq2seq"
    parts = [
        [data.logits(x, matrix), data.logits(x, target)]
        + ([x @ x.swapaxes(1, 2) / problem.dim] if seq2seq else [])
        for x in data.token_chunks(problem, rng, count)
    ]
    # Samples go last, which makes the many softmaxes below several times faster.
    student, teacher, *gram = np.moveaxis(np.concatenate(parts, axis=1), 1, -1).copy()
    noise = data.label_noise(problem, data.generator(seed, data.Stream.TEST_NOISE), count)
    beta, beta_0 = problem.inverse_temperature, problem.target_inverse_temperature
    noisy = data.softmax(beta_0 * (teacher + np.moveaxis(noise, 0, -1).copy()), axis=1)

    def losses(scores: Real, labels: Real) -> Real:
        miss = data.softmax(beta * scores, axis=1) - labels
        weighed = np.einsum("abn,bcn->acn", miss, gram[0]) if seq2seq else miss
        return np.asarray(np.einsum("abn,abn->n", miss, weighed))

    test = losses(student, noisy)
    scales = np.linspace(0, 1.5, 16) * beta_0 / beta
    record: Record = {
        "test_error": test.mean(),
        "test_error_uncertainty": test.std() / count**0.5,
        "clean_test_error": losses(student, data.softmax(beta_0 * teacher, axis=1)).mean(),
        "scales": scales,
        "scaled_target_error": np.array([losses(c * teacher, noisy).mean() for c in scales]),
    }
    floor = 0.0
    if problem.noise:
        best = scales[record["scaled_target_error"].argmin()]
        floor = max(
            min(scaled_error(record, c) for c in best + np.linspace(-1, 1, 81) * scales[1]), 0
        )
    return record | {"error_floor": floor, "excess_error": record["test_error"] - floor}
