"""Measures a trained layer on fresh samples, and against its target."""

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import UNFINISHED
from attnlaws._models.attention.data import Stream, generator, token_chunks
from attnlaws._models.attention.quick_normals import QuickNormals
from attnlaws._models.attention.results import Errors
from attnlaws._models.layer import data
from attnlaws._models.layer.data import Weights
from attnlaws._models.layer.floor import error_floor
from attnlaws._models.layer.matching import Overlaps, described
from attnlaws._models.layer.problem import LayerProblem, one_head
from attnlaws._models.layer.results import Measurement, Trained
from attnlaws._models.quantities import Caveat

# The floor is found on the first samples that hold this many logits.
_FLOOR_LOGITS = 2**22


def _errors(
    problem: LayerProblem, seed: int, target: Weights, student: Weights, count: int
) -> Errors:
    tokens = QuickNormals(generator(seed, Stream.TEST_TOKENS).bit_generator)
    noise, sums = generator(seed, Stream.TEST_NOISE), np.zeros(3)
    kept: list[tuple[Real, Real]] = []
    for chunk in token_chunks(one_head(problem), tokens, count):
        weights = data.attention(problem, data.logits(problem, chunk, student.matrices))
        ours = data.output(weights, data.mapped(chunk, student.maps))
        scores = data.logits(problem, chunk, target.matrices)
        labels = data.attention(problem, scores + data.label_noise(problem, noise, len(chunk)))
        values = data.mapped(chunk, target.maps)
        misses = (data.output(x, values) - ours for x in (labels, data.attention(problem, scores)))
        noisy, clean = (np.einsum("nai,nai->n", x, x).astype(float) / problem.dim for x in misses)
        sums += noisy.sum(), clean.sum(), noisy @ noisy
        if len(kept) * scores.size < _FLOOR_LOGITS:
            kept.append((scores, labels))
    error, clean_error, square = sums / count
    scores, labels = (np.concatenate(parts, axis=-1) for parts in zip(*kept, strict=True))
    floor = error_floor(problem, lambda factor: data.attention(problem, factor * scores), labels)
    return Errors(
        test_error=error,
        clean_test_error=clean_error,
        error_floor=floor,
        excess_error=error - floor,
        test_error_uncertainty=(max(square - error**2, 0) / count) ** 0.5,
    )


def measure(problem: LayerProblem, seed: int, trained: Trained, test_samples: int) -> Measurement:
    """Return the errors, and how the heads have shared out the targets."""
    target = data.draw_target(problem, seed)
    student = Weights(trained.matrix, trained.matrix_of_values)
    theirs, ours = (layer.maps.reshape(len(layer.maps), -1).T for layer in (target, student))
    mixing = np.linalg.lstsq(theirs, ours, rcond=1e-6)[0]
    spectra = np.maximum(np.linalg.eigvalsh(student.matrices.astype(float))[:, ::-1], 0)
    if trained.descent.converged:  # What lies beyond the rank is on its way to 0.
        spectra[np.arange(problem.dim) >= trained.ranks[:, None]] = 0
    overlaps = Overlaps.of(_without_dead(trained)[:, None], target.matrices)
    return Measurement(
        descent=trained.descent,
        errors=_errors(problem, seed, target, student, test_samples),
        train_loss=float(trained.descent.train_loss_curve[-1]),
        heads=described(overlaps, mixing, spectra, trained.ranks / problem.dim),
        caveat=Caveat.because([] if trained.descent.converged else [UNFINISHED]),
    )


def _without_dead(trained: Trained) -> Real:
    """A dying head keeps a direction, however small it has become."""
    dead = (trained.ranks == 0) & trained.descent.converged
    return np.where(dead[:, None, None], 0, trained.matrix)
