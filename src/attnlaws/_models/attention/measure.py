"""Measures a trained matrix: its spectrum, and its errors on fresh samples."""

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention import data
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import (
    LEADING_MODES,
    Errors,
    Measurement,
    Minimiser,
    Modes,
    ScaledTarget,
    Trained,
)
from attnlaws._models.attention.split import scaled_error


def measure(
    problem: AttentionProblem, seed: int, trained: Trained, test_samples: int
) -> Measurement:
    """Return a run's results, given the end of its training."""
    matrix, target, dim = trained.matrix.astype(float), data.draw_target(problem, seed), problem.dim
    values, vectors = (x[..., ::-1] for x in np.linalg.eigh(matrix))
    strengths, modes = (x[..., ::-1] for x in np.linalg.eigh(target))
    overlaps = (vectors.T @ modes) ** 2
    errors, scaled = _test_errors(problem, seed, matrix, target, test_samples)
    return Measurement(
        descent=trained.descent,
        errors=errors,
        minimiser=Minimiser(
            train_loss=float(trained.descent.train_loss_curve[-1]),
            matrix_error=np.sum((matrix - target) ** 2) / dim,
            overlap=np.sum(matrix * target) / dim,
            second_moment=np.sum(matrix**2) / dim,
            rank_fraction=trained.rank / dim,
        ),
        # Rounding leaves some zeros slightly negative.
        eigenvalues=np.maximum(values, 0) if problem.student.low_rank else values,
        target_eigenvalues=np.maximum(strengths, 0),
        mode_signal=overlaps @ strengths,
        scaled=scaled,
        modes=_leading_modes(problem, overlaps, trained.rank),
    )


def _leading_modes(problem: AttentionProblem, overlaps: Real, rank: int) -> Modes | None:
    if (exact := problem.target.strengths(problem.dim)) is None:
        return None
    # Equal strengths span one eigenspace, and the overlap is with all of it.
    own = np.sum(overlaps[:LEADING_MODES] * (exact[:LEADING_MODES, None] == exact), axis=1)
    own[rank:] = 0  # An eigenvector of the null space is arbitrary.
    return Modes(mode_strengths=exact[:LEADING_MODES], mode_overlaps=own)


def _test_errors(
    problem: AttentionProblem, seed: int, matrix: Real, target: Real, count: int
) -> tuple[Errors, ScaledTarget]:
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
    scaled = ScaledTarget(
        scales=scales,
        scaled_target_error=np.array([losses(c * teacher, noisy).mean() for c in scales]),
    )
    floor = 0.0
    if problem.noise:
        best = scales[scaled.scaled_target_error.argmin()]
        nearby = best + np.linspace(-1, 1, 81) * scales[1]
        floor = max(min(scaled_error(scaled, c) for c in nearby), 0)
    errors = Errors(
        test_error=test.mean(),
        clean_test_error=losses(student, data.softmax(beta_0 * teacher, axis=1)).mean(),
        error_floor=floor,
        excess_error=test.mean() - floor,
        test_error_uncertainty=test.std() / count**0.5,
    )
    return errors, scaled
