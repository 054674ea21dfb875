"""One sweep through the matrix side and the output side, and its acceleration to a fixed point.

The unknowns x are log Σ̂ and the log of the spread for each of the student's channels, and then the
signal along each direction in those channels.
"""

import math
from typing import NamedTuple

import numpy as np

from attnlaws._core.anderson import Anderson
from attnlaws._core.arrays import Real
from attnlaws._core.roots import falling_root
from attnlaws._models.attention.problem import AttentionProblem, head_of
from attnlaws._models.attention.sizes import coordinates, logits_per_value, stiffness
from attnlaws._models.attention.theory.channels.matrix import Field, MatrixSide
from attnlaws._models.attention.theory.channels.output import Feedback, OutputSide
from attnlaws._models.attention.theory.channels.target import Logits, SplitTarget

_MOST_SWEEPS, _PATIENCE = 120, 25
# Inner Newton steps for each node, after which an iteration is given up. A usual one takes under 60.
_MOST_EFFORT = 500
# Steps are plain and damped while the change is over the first size, and trusted under the second.
_FAR, _NEAR, _DAMPING = 0.5, 0.01, 0.8
# The rows of S̃ by whose change the matrix side's own progress is judged.
_WATCHED_ROWS = 32
# Without decay, an error under this share of the target is on its way to 0.
_EXACT = 1e-7


class Sweep(NamedTuple):
    """The way round from one x."""

    x: Real
    state: Real  # of the minimiser, after its step
    logits: Logits
    variances: Real
    feedback: Feedback
    image: Real
    #: What matters of each unknown's change, and then of some entries of S̃.
    units: Real
    moved: Real

    @property
    def size(self) -> float:
        """The change that the next sweep would make."""
        change = np.linalg.norm((self.image - self.x) / self.units)
        return float(np.hypot(change, np.linalg.norm(self.moved)))


class Equations:
    """The fixed-point equations of one problem."""

    def __init__(self, problem: AttentionProblem, target: SplitTarget) -> None:
        self.problem, self.target, self.matrix = problem, target, MatrixSide(problem, target)
        self.count = 1 if head_of(problem).symmetric else 2
        self._learned = target.channels < self.count
        self._gain = problem.target_inverse_temperature / problem.inverse_temperature
        # Noise-free labels can give the target exactly. The spread then ends here, above rounding.
        self._least = self._gain * (target.power * np.finfo(target.dtype).eps) ** 0.5 * 10

    def field(self, x: Real) -> Field:
        precisions, spreads = np.exp(x[: 2 * self.count]).reshape(2, -1)
        signal = np.zeros(self._learned.size)
        signal[self._learned] = x[2 * self.count :]
        return Field(np.resize(precisions, 2), np.append(spreads, 0)[:2], signal)

    def image(self, feedback: Feedback, x: Real) -> Real:
        """Return the x that the mean of some feedback asks for. A stiffness cannot be negative."""
        roughness, bends, pull = (part.mean(axis=1) for part in feedback)
        samples, own = 2 * self.problem.sample_ratio, slice(self.count)
        bends = np.maximum(bends, 1e-3 * self.field(x).precisions / samples)
        spreads = np.maximum(np.sqrt(np.abs(roughness) / samples) / bends, self._least)
        signal = (pull / bends[self.target.channels])[self._learned]
        return np.concatenate([np.log(samples * bends[own]), np.log(spreads[own]), signal])

    def guess(self) -> Real:
        """Return the x of a quadratic loss, with a rough count of the values that the student fits."""
        problem, power, k = self.problem, self.target.power, coordinates(self.problem)
        variance = power + problem.noise / 2
        saturation = math.sqrt(1 + problem.target_inverse_temperature**2 * variance)
        bend = 2 * problem.inverse_temperature**2 * stiffness(problem) / (k * saturation)
        ratio = logits_per_value(problem)
        spread = self._gain * math.sqrt((power / (1 + 3 * ratio) + problem.noise / 2) / ratio)
        width, strength = min(problem.student.width_ratio, 1), self.matrix.minimiser.strength
        room = self.count * (2 * width - width**2) * (0.75 if self.count == 1 else 1)

        def unspent(precision: float) -> float:
            fitted = room / (1 + (2 * strength / (precision * spread)) ** 2)
            return math.log(2 * k * problem.sample_ratio / (precision / bend + fitted))

        precision = falling_root(unspent, bend * k * problem.sample_ratio, 0.05)
        logs = np.log([precision, max(spread / self.count**0.5, self._least)]).repeat(self.count)
        return np.append(logs, self._gain * self.target.along[self._learned])

    def start(self, x: Real) -> Real:
        """Return a state of the minimiser that is near its end for this x."""
        minimiser, field = self.matrix.minimiser, self.field(x)
        fields = self.matrix.fields(field)
        return minimiser.step(minimiser.start(fields, field.precisions), fields, field.precisions)

    def sweep(self, x: Real, state: Real, output: OutputSide) -> Sweep:
        minimiser, field = self.matrix.minimiser, self.field(x)
        better = minimiser.step(state, self.matrix.fields(field), field.precisions)
        logits, variances = self.matrix.read(better, field)
        feedback = output.respond(logits, variances)
        # Near perfect recovery, the signal matters to within the little error that is left.
        error = np.sum((logits.along - self._gain * self.target.along) ** 2) + logits.noise.sum()
        unit = max(error, 1e-6 * self._gain**2 * self.target.power) ** 0.5
        units = np.append(np.ones(2 * self.count), np.full(x.size - 2 * self.count, unit))
        if self.problem.weight_decay == 0 and error < _EXACT * self._gain**2 * self.target.power:
            return Sweep(x, better, logits, variances, feedback, x, units, np.zeros(0))
        rows = slice(None, None, max(self.target.dim // _WATCHED_ROWS, 1))
        moved = minimiser.matrices(better, rows) - minimiser.matrices(state, rows)
        moved = moved.ravel() * (self.target.dim / moved.size) ** 0.5 * minimiser.heeded / unit
        return Sweep(x, better, logits, variances, feedback, self.image(feedback, x), units, moved)

    def _following(self, sweep: Sweep, memory: Anderson) -> tuple[Real, Real]:
        """Return the next x and state. A mix that points backwards has taken a drift for a cycle."""
        change = sweep.image - sweep.x
        weights = np.append(1 / sweep.units, np.ones(sweep.moved.size))
        x, state = memory.mix(np.append(change, sweep.moved), weights, [sweep.image, sweep.state])
        step = x - sweep.x
        backwards = sweep.size > _NEAR and np.sum(step * change / sweep.units**2) < 0
        if backwards or sweep.size > _FAR:
            step, state = _DAMPING * change, sweep.state
        length = np.abs(step / sweep.units).max()
        return (sweep.x + step / length, sweep.state) if length > 1 else (sweep.x + step, state)

    def settle(
        self, x: Real, state: Real, output: OutputSide, tolerance: float, memory: Anderson
    ) -> Sweep:
        """Return the first sweep that changes little, or else the one that changed least."""
        memory.restart()
        best, since, spent = None, 0, output.effort
        for _ in range(_MOST_SWEEPS):
            sweep = self.sweep(x, state, output)
            if not np.isfinite(sweep.size) or output.unfinished > 0.1:
                break
            if not sweep.size:
                return sweep
            best, since = (sweep, 0) if not best or sweep.size < best.size else (best, since + 1)
            if sweep.size > min(3 * best.size, _FAR):
                memory.forget()
            following, mixed = self._following(sweep, memory)
            if max(sweep.size, np.abs((following - x) / sweep.units).max() / 2) <= tolerance:
                return sweep
            drifts = np.abs(x - best.x).max() > 1  # On the way to perfect recovery, for one.
            if (since > _PATIENCE and not drifts) or output.effort > spent + _MOST_EFFORT:
                break
            x, state = following, mixed
        best = best or sweep
        output.respond(best.logits, best.variances)
        return best
