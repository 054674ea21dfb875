"""Measures a trained matrix: its spectrum, and its errors on fresh samples."""

from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention import data
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.rescaling import best_rescaling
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
    count = strong_modes(problem).count
    test = _test_set(problem, seed, [matrix, target], modes[:, :count], test_samples)
    errors, scaled = _test_errors(problem, test, strengths)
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
        mode_projections=overlaps[:, :LEADING_MODES] if count else None,
    )


def _leading_modes(problem: AttentionProblem, overlaps: Real, rank: int) -> Modes | None:
    if (exact := problem.target.strengths(problem.dim)) is None:
        return None
    # Equal strengths span one eigenspace, and the overlap is with all of it.
    own = np.sum(overlaps[:LEADING_MODES] * (exact[:LEADING_MODES, None] == exact), axis=1)
    own[rank:] = 0  # An eigenvector of the null space is arbitrary.
    return Modes(mode_strengths=exact[:LEADING_MODES], mode_overlaps=own)


class _TestSet(NamedTuple):
    """Fresh samples. They come last, which makes the many softmaxes several times faster."""

    student: Real  # (T, T, samples), like the next three
    teacher: Real
    noise: Real
    gram: Real | None
    along: Real  # (K, T, samples): the tokens' components along the strong modes


def _test_set(
    problem: AttentionProblem, seed: int, matrices: list[Real], modes: Real, count: int
) -> _TestSet:
    rng, seq2seq = data.generator(seed, data.Stream.TEST_TOKENS), problem.task == "seq2seq"
    parts, along = [], []
    for x in data.token_chunks(problem, rng, count):
        gram = [x @ x.swapaxes(1, 2) / problem.dim] if seq2seq else []
        parts.append([data.logits(x, matrix) for matrix in matrices] + gram)
        along.append(x.reshape(-1, problem.dim) @ modes.astype(x.dtype))
    student, teacher, *gram = np.moveaxis(np.concatenate(parts, axis=1), 1, -1).copy()
    noise = data.label_noise(problem, data.generator(seed, data.Stream.TEST_NOISE), count)
    components = (
        np.concatenate(along)
        .reshape(count, problem.tokens, modes.shape[1])
        .T.astype(float, order="C")
    )
    return _TestSet(
        student, teacher, np.moveaxis(noise, 0, -1).copy(), gram[0] if gram else None, components
    )


def _test_errors(
    problem: AttentionProblem, samples: _TestSet, strengths: Real
) -> tuple[Errors, ScaledTarget]:
    """The student and the rescaled target meet the same tokens and labels, so their noise cancels."""
    student, teacher, noise, gram, along = samples
    beta, beta_0 = problem.inverse_temperature, problem.target_inverse_temperature
    noisy = data.softmax(beta_0 * (teacher + noise), axis=1)

    def losses(scores: Real, labels: Real) -> Real:
        miss = data.softmax(beta * scores, axis=1) - labels
        weighed = miss if gram is None else np.einsum("abn,bcn->acn", miss, gram)
        return np.asarray(np.einsum("abn,abn->n", miss, weighed))

    test, shape = losses(student, noisy), teacher
    if along.size and problem.noise:
        shape = best_rescaling(problem, teacher, along, strengths, noisy, gram)
    scales = np.linspace(0, 1.5, 16) * beta_0 / beta
    scaled = ScaledTarget(
        scales=scales,
        scaled_target_error=np.array([losses(c * shape, noisy).mean() for c in scales]),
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
        test_error_uncertainty=test.std() / test.size**0.5,
    )
    return errors, scaled
