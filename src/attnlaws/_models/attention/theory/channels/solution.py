"""Reads the observables off a numerical fixed point."""

from functools import cached_property
from math import nan

import numpy as np

from attnlaws._core.anderson import Anderson
from attnlaws._core.arrays import Real
from attnlaws._models.attention.modes import StrongModes, leading_modes
from attnlaws._models.attention.problem import decay, head_of
from attnlaws._models.attention.results import (
    LEADING_MODES,
    Bayes,
    Errors,
    FixedPoint,
    Minimiser,
    Spectrum,
    Split,
)
from attnlaws._models.attention.split import matrix_error_parts, share_excess
from attnlaws._models.attention.theory.channels.equations import Equations, Sweep
from attnlaws._models.attention.theory.channels.output import Feedback, OutputSide
from attnlaws._models.attention.theory.channels.target import Logits
from attnlaws._models.attention.theory.drawn_spectra import binned, outlier_strength
from attnlaws._models.attention.theory.solution import Observed, Solution

#: The change in one sweep at which the iteration ends.
TOLERANCE = 1e-3
# Where nodes jump between minima, the change cannot fall below their own scatter, up to this.
_JUMPS = 1e-2
_COMPETING_SHARE = 1e-3
# The matrix error of one draw scatters by about this share, over the root of d times its rank.
_DRAW_SCATTER = 0.7


def _scatter(equations: Equations, sweep: Sweep) -> Real:
    """Return the standard error of the image over the blocks of nodes, in each unknown's unit."""
    if (blocks := sweep.feedback.pull.shape[1]) == 1:
        return np.full(sweep.x.size, _JUMPS)
    parts = (Feedback(*(rows[:, [i]] for rows in sweep.feedback)) for i in range(blocks))
    images = np.array([equations.image(part, sweep.x) for part in parts])
    return np.asarray(images.std(axis=0, ddof=1) / blocks**0.5 / sweep.units)


def settled(equations: Equations, sweep: Sweep, output: OutputSide) -> bool:
    """Tell whether a sweep is as close to a fixed point as its nodes can say."""
    noise = min(float(np.linalg.norm(_scatter(equations, sweep))), _JUMPS)
    return sweep.size <= max(TOLERANCE, noise) and output.unfinished < 1e-3


class NumericalSolution(Solution):
    """δ, ε and η are those of the two channels together."""

    def __init__(
        self,
        equations: Equations,
        sweep: Sweep,
        output: OutputSide,
        memory: Anderson,
        modes: StrongModes,
    ) -> None:
        self._equations, self._sweep, self._output, self._memory = equations, sweep, output, memory
        self.problem, self._target, self._modes = equations.problem, equations.target, modes
        self.converged, self.residual = settled(equations, sweep, output), sweep.size
        self.neglected, self._minimiser = modes.neglected, equations.matrix.minimiser
        self._field = field = equations.field(sweep.x)
        seen = self._target.along * (self._target.channels < equations.count)
        self._gain = max(float(field.signal @ seen / (seen @ seen)), 1e-300)
        self._noise = float(np.linalg.norm(field.spreads)) / self._gain
        factor = 2 if self.problem.student.low_rank else 4
        self._shrinkage = factor * self._minimiser.strength / (field.precisions.mean() * self._gain)

    def _moments(self, sweep: Sweep) -> tuple[float, float, float]:
        return self._target.moments(sweep.logits, self._minimiser.matrices(sweep.state))

    def _errors_of(self, sweep: Sweep) -> Real:
        return np.array([self._output.test_errors(sweep.logits).mean(), self._moments(sweep)[0]])

    def errors(self) -> Real:
        return self._errors_of(self._sweep)

    def errors_at(self, sample_ratio: float, decay: float) -> Real:
        changes = {"sample_ratio": sample_ratio, "weight_decay": decay, "weight_decay_exponent": 0}
        equations = Equations(self.problem.model_copy(update=changes), self._target)
        x, state = equations.image(self._sweep.feedback, self._sweep.x), self._sweep.state
        sweep = equations.settle(x, state, self._output, 3 * TOLERANCE, self._memory.copy())
        return self._errors_of(sweep) if sweep.size < 3 * _JUMPS else np.full(2, nan)

    @cached_property
    def _spectra(self) -> Real:
        fields = self._equations.matrix.fields(self._field)
        return self._minimiser.spectra(self._sweep.state, fields, self._field.precisions)

    def _critical_strength(self) -> float:
        smallest = self._spectra[:, self._minimiser.width - 1].mean() / self._gain
        cut = self._shrinkage + smallest * (self._minimiser.width < self._target.dim)
        return outlier_strength(cut if self.problem.student.low_rank else 0, self._noise)

    def _ratios(self, count: int) -> Real:
        modes = self._target.mode_directions()
        ratios = modes @ self._field.signal / (self._gain * modes @ self._target.along)
        return np.append(ratios, np.ones(count))[:count]

    def needed_strengths(self, count: int) -> Real:
        return self._critical_strength() / self._ratios(count)

    def observe(self, modes: int) -> Observed:
        problem, target, logits = self.problem, self._target, self._sweep.logits
        output, scale = self._output, problem.dim / target.dim
        output.respond(logits, self._sweep.variances)
        penalty = problem.student.strength(decay(problem)) * self._minimiser.norm(self._spectra)
        matrix_error, overlap, second_moment = self._moments(self._sweep)
        minimiser = Minimiser(
            train_loss=problem.sample_ratio * output.fit_error() + penalty,
            matrix_error=matrix_error,
            overlap=overlap,
            second_moment=second_moment,
            rank_fraction=float(np.mean(self._spectra != 0)),
        )
        point, (floor, shape) = self._point(), output.floor(target.groups(self._modes))
        # The unknowns' own errors reach the results about one to one.
        doubt = float(
            np.hypot(np.linalg.norm(_scatter(self._equations, self._sweep)), self.residual)
        )
        fitted = self._equations.matrix.draws * target.dim**2 * max(minimiser.rank_fraction, 0.1)
        doubt = float(np.hypot(doubt, _DRAW_SCATTER / fitted**0.5))
        tests = output.test_errors(logits)
        excess = float(tests.mean()) - floor
        errors = Errors(
            test_error=float(tests.mean()),
            clean_test_error=float(output.test_errors(logits, clean=True).mean()),
            error_floor=floor,
            excess_error=excess,
            test_error_uncertainty=np.hypot(tests.std(ddof=1) / tests.size**0.5, doubt * excess),
        )
        places = (np.arange(modes) + 0.5) / scale - 0.5
        values = np.interp(places, np.arange(target.dim), self._spectra.mean(axis=0))
        spectrum = Spectrum(eigenvalues=values, bulk=binned(self._spectra))
        recovered = split = bayes = None
        if problem.inputs.is_isotropic():
            strong = int(np.sum(target.typical.modes.values > self._noise))
            recovered = float(min(strong, minimiser.rank_fraction * target.dim))
            spectrum, split = self._by_modes(spectrum, errors, shape, round(recovered))
            if problem.target.prior(head_of(problem).symmetric):
                bayes = Bayes(bayes_matrix_error=nan, bayes_test_error=nan)
        uncertainty, recovered = doubt * minimiser.matrix_error, recovered and recovered * scale
        step = self._step_at_cut()
        return Observed(
            errors, minimiser, uncertainty, spectrum, point, step, recovered, split, bayes
        )

    def _step_at_cut(self) -> float:
        width, dim, values = self._minimiser.width, self._target.dim, self._spectra.mean(axis=0)
        if width == dim or not (last := width // 5):
            return 0.0
        least = values[width - 1]
        return float(least * last / (dim * (values[width - 1 - last] - least) + 1e-300))

    def _point(self) -> FixedPoint:
        share = self._output.competing_share()
        return FixedPoint(
            converged=self.converged,
            residual=self.residual,
            effective_noise=self._noise,
            shrinkage=self._shrinkage,
            gain=self._gain,
            susceptibility=float(self._sweep.variances.sum()),
            competing_share=share,
            competing_minima=share > (_COMPETING_SHARE if self.converged else 0),
            replicon=nan,
            strong_modes=self._modes.count,
            mean_gain=self._gain,
        )

    def _by_modes(
        self, spectrum: Spectrum, errors: Errors, shape: Real, recovered: int
    ) -> tuple[Spectrum, Split | None]:
        """Set the modes of two learned matrices, with opposite noise, against the target's."""
        problem, truth = self.problem, self._target.typical.modes
        matrices, parts, overlaps = self._minimiser.matrices(self._sweep.state), [], []
        for index in (0, len(matrices) // 2):
            _, left, right = head_of(problem).decompose(matrices[index].astype(float))
            on_left, on_right, own = (
                left.T @ truth.left,
                right.T @ truth.right,
                self._spectra[index],
            )
            signal, rank = (on_left * on_right) @ truth.values, int(np.count_nonzero(own))
            parts.append(
                matrix_error_parts(own / self._gain, signal, truth.values, recovered, rank)
            )
            overlaps.append(((on_left + on_right) / 2) ** 2)
        spectrum = spectrum.replace(
            critical_strength=self._critical_strength(),
            modes=leading_modes(problem, np.mean(overlaps, axis=0), rank),
            mode_ratios=self._ratios(min(LEADING_MODES, problem.dim))
            if self._modes.count
            else None,
        )
        if not problem.student.low_rank:
            return spectrum, None
        scaled = self._output.test_errors(Logits(self._gain * shape, np.zeros(2))).mean()
        over, under, approx = np.mean(parts, axis=0)
        return spectrum, share_excess(over, under, approx, errors, float(scaled))
