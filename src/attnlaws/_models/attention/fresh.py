"""The samples that a run is tested on. Runs with one seed and target share them, and their floor."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention import data
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.problem import (
    AttentionProblem,
    fresh_count,
    head_of,
    mask_of,
    without_sweep,
)
from attnlaws._models.attention.rescaling import best_rescaling
from attnlaws._models.attention.results import Errors, ScaledTarget
from attnlaws._models.attention.split import scaled_error

#: More token values than this are drawn again for each run, rather than kept.
MOST_KEPT_VALUES = 2**25


def _samples_last(parts: Sequence[Real]) -> Real:
    """That order makes the many softmaxes several times faster."""
    return np.moveaxis(np.concatenate(parts), 0, -1).copy()


class FreshSamples:
    """The student and the rescaled target meet the same tokens and labels, so their noise cancels."""

    def __init__(self, problem: AttentionProblem, seed: int, count: int) -> None:
        self._problem, self._seed, self._count = problem, seed, count
        self._bias = mask_of(problem).bias(problem.tokens)[..., None]
        self._kept: list[Real] = []
        if count * problem.tokens * problem.dim <= MOST_KEPT_VALUES:
            self._kept = list(self._tokens())
        target = data.draw_target(problem, seed)
        self.modes, strong = head_of(problem).decompose(target), strong_modes(problem).count
        sides = np.hstack([self.modes.left[:, :strong], self.modes.right[:, :strong]])
        target, sides = target.astype(np.float32), sides.astype(np.float32)
        logits, grams, along = [], [], []
        for x in self._tokens():
            logits.append(data.logits(problem, x, target))
            along.append((x.reshape(-1, problem.dim) @ sides).reshape(*x.shape[:2], -1))
            if problem.task == "seq2seq":
                grams.append(x @ x.swapaxes(1, 2) / problem.inputs.power(problem.dim))
        teacher, self._gram = _samples_last(logits), _samples_last(grams) if grams else None
        noise = data.label_noise(problem, data.generator(seed, data.Stream.TEST_NOISE), count)
        beta_0 = problem.target_inverse_temperature
        self._noisy = data.softmax(beta_0 * (teacher + _samples_last([noise])) + self._bias, axis=1)
        self._clean = data.softmax(beta_0 * teacher + self._bias, axis=1)
        if strong and problem.noise:
            components = np.concatenate(along).T.astype(float, order="C")
            teacher = best_rescaling(
                problem, teacher, components, self.modes, self._noisy, self._gram
            )
        scales = np.linspace(0, 1.5, 16) * beta_0 / problem.inverse_temperature
        errors = [self._losses(self._attention(c * teacher), self._noisy).mean() for c in scales]
        self.scaled = ScaledTarget(scales=scales, scaled_target_error=np.array(errors))
        nearby = scales[np.argmin(errors)] + np.linspace(-1, 1, 81) * scales[1]
        self._floor = max(scaled_error(self.scaled, nearby).min(), 0) if problem.noise else 0.0

    def _tokens(self) -> Iterable[Real]:
        rng = data.generator(self._seed, data.Stream.TEST_TOKENS)
        return self._kept or data.token_chunks(self._problem, rng, self._count)

    def _attention(self, logits: Real) -> Real:
        return data.softmax(self._problem.inverse_temperature * logits + self._bias, axis=1)

    def _losses(self, attention: Real, labels: Real) -> Real:
        miss = attention - labels
        weighed = miss if self._gram is None else np.einsum("abn,bcn->acn", miss, self._gram)
        return np.asarray(np.einsum("abn,abn->n", miss, weighed))

    def errors(self, matrix: Real) -> Errors:
        """Return the errors of a student."""
        matrix = matrix.astype(np.float32)
        logits = [data.logits(self._problem, x, matrix) for x in self._tokens()]
        attention = self._attention(_samples_last(logits))
        test = self._losses(attention, self._noisy)
        return Errors(
            test_error=test.mean(),
            clean_test_error=self._losses(attention, self._clean).mean(),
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
