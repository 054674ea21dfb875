"""The samples that a run is tested on. Runs with one seed and target share them, and their floor."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention import data
from attnlaws._models.attention.heads import HEADS, Decomposition
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.problem import (
    AttentionProblem,
    has_symmetric_logits,
    output_of,
    without_sweep,
)
from attnlaws._models.attention.quick_normals import QuickNormals
from attnlaws._models.attention.rescaling import best_rescaling
from attnlaws._models.attention.results import Errors, ScaledTarget
from attnlaws._models.attention.scoring import Scoring
from attnlaws._models.attention.sizes import fresh_count
from attnlaws._models.attention.split import scaled_error

#: More token values than this are drawn again for each run, rather than kept.
MOST_KEPT_VALUES = 2**25


def _samples_last(parts: Sequence[Real]) -> Real:
    """That order makes the many softmaxes several times faster."""
    return np.moveaxis(np.concatenate(parts), 0, -1).copy()


def _decomposed(problem: AttentionProblem, matrix: Real) -> Decomposition:
    return HEADS["tied" if has_symmetric_logits(problem) else "untied"].decompose(matrix)


def _strong_sides(
    problem: AttentionProblem, target: Real, modes: Decomposition, count: int
) -> tuple[Decomposition, Real]:
    """Return the whitened target's modes, and the map from a token to its parts on the top ones."""
    inputs = problem.inputs
    if count and not inputs.is_isotropic():
        modes = _decomposed(problem, inputs.whitened(target))
    values, left, right = (part[..., :count] for part in modes)
    if count and not inputs.is_isotropic():
        # C^(−½)u = S₀C^½v/s, which holds for a singular C too.
        left, right = target @ inputs.coloured(right), target.T @ inputs.coloured(left)
        left, right = (side / np.maximum(values, 1e-9 * values[0]) for side in (left, right))
    return modes, np.hstack([left, right])


class FreshSamples:
    """The student and the rescaled target meet the same tokens and labels, so their noise cancels."""

    def __init__(self, problem: AttentionProblem, seed: int, count: int) -> None:
        self._problem, self._seed, self._count = problem, seed, count
        self._kept: list[Real] = []
        keeps = count * problem.tokens * problem.dim <= MOST_KEPT_VALUES
        target = data.draw_target(problem, seed)
        self.modes, strong = _decomposed(problem, target), strong_modes(problem).count
        seen, sides = _strong_sides(problem, target, self.modes, strong)
        # Isotropic tokens can be drawn in a symmetric target's own basis, which spares it the product.
        self._basis = None
        if problem.inputs.is_isotropic() and has_symmetric_logits(problem):
            self._basis = self.modes.left
            target, sides = self.modes.values, self._basis.T @ sides
        target, sides = target.astype(np.float32), sides.astype(np.float32)
        logits, grams, along = [], [], []
        for x in self._tokens():
            logits.append(data.logits(problem, x, target))  # While the tokens are in the cache.
            self._kept += [x] if keeps else []
            if strong:
                along.append((x.reshape(-1, problem.dim) @ sides).reshape(*x.shape[:2], -1))
            if problem.task == "seq2seq":
                grams.append(x @ x.swapaxes(1, 2) / problem.inputs.power(problem.dim))
        teacher = _samples_last(logits)
        self._scoring = scoring = Scoring(problem, _samples_last(grams) if grams else None)
        noise = data.label_noise(problem, data.generator(seed, data.Stream.TEST_NOISE), count)
        beta_0 = problem.target_inverse_temperature
        self._noisy = scoring.attention(beta_0 * (teacher + _samples_last([noise])))
        self._clean = scoring.attention(beta_0 * teacher)
        if strong and problem.noise:
            components = np.concatenate(along).T.astype(float, order="C")
            teacher = best_rescaling(problem, teacher, components, seen, self._noisy, scoring)
        scales = np.linspace(0, 1.5, 16) * beta_0 / problem.inverse_temperature
        step = (problem.inverse_temperature * scales[1] * teacher).astype(np.float32)
        noisy, multiples = self._noisy.astype(np.float32), scoring.of_multiples(step)
        errors = [scoring.losses(next(multiples), noisy).mean(dtype=float) for _ in scales]
        self.scaled = ScaledTarget(scales=scales, scaled_target_error=np.array(errors))
        nearby = scales[np.argmin(errors)] + np.linspace(-1, 1, 81) * scales[1]
        self._floor = float(scaled_error(self.scaled, nearby).min())
        if output_of(problem).vanishes:
            self._floor = max(self._floor, 0.0) if problem.noise else 0.0

    def _tokens(self) -> Iterable[Real]:
        rng = QuickNormals(data.generator(self._seed, data.Stream.TEST_TOKENS).bit_generator)
        return self._kept or data.token_chunks(self._problem, rng, self._count, testing=True)

    def _attention(self, logits: Real) -> Real:
        return self._scoring.attention(self._problem.inverse_temperature * logits)

    def errors(self, matrix: Real) -> Errors:
        """Return the errors of a student."""
        turned = matrix if self._basis is None else self._basis.T @ matrix @ self._basis
        matrix = turned.astype(np.float32)
        logits = [data.logits(self._problem, x, matrix) for x in self._tokens()]
        attention = self._attention(_samples_last(logits))
        test = self._scoring.losses(attention, self._noisy)
        return Errors(
            test_error=test.mean(),
            clean_test_error=self._scoring.losses(attention, self._clean).mean(),
            error_floor=self._floor,
            excess_error=test.mean() - self._floor,
            test_error_uncertainty=test.std() / test.size**0.5,
        )


_latest = lru_cache(maxsize=1)(FreshSamples)


def fresh_samples(problem: AttentionProblem, seed: int, count: int) -> FreshSamples:
    """Return a run's test set. The latest one is kept for the next run."""
    student = {"parametrization": "factorized", "width_ratio": 1.0, "weight_decay_exponent": 0.0}
    drawn = without_sweep(problem).model_copy(update=student)
    return _latest(drawn, seed, fresh_count(problem, count))
