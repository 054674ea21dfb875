"""Follows the weights through a run, in strides of as many steps as keep it accurate.

A stride of k steps takes k times the gradient's mean and √k times its noise. The mean is extrapolated
to the stride's middle, which makes the way and the jitter around a minimum right to second order.
"""

import math
from functools import partial

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.course import Course
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.theory.channels.output import OutputSide
from attnlaws._models.attention.theory.channels.target import Logits
from attnlaws._models.attention.theory.in_time.frame import Frame, Law
from attnlaws._models.attention.theory.in_time.optimisers import STRIDERS
from attnlaws._models.attention.theory.in_time.students import moment_of
from attnlaws._models.attention.theory.in_time.token_scatter import rough_variance, token_scatter

#: The most that a stride may relax the stiffest direction by, and move all weights by.
RELAXED, _MOVED = 0.3, 0.15
# A stride has at most these shares of the steps so far, and of all steps.
_OF_PAST, _OF_ALL = 1 / 20, 1 / 50
_STRIDES_PER_PROBE, _FIRST_PROBES = 4, 8
# The law is averaged anew once the logits have moved by this share of their distance from the labels.
_STALE = 0.025
_OVERFLOW = 1e30


class Path:
    """The replicas of one run. `advance` moves them on."""

    def __init__(
        self,
        problem: AttentionProblem,
        course: Course,
        frame: Frame,
        output: OutputSide,
        replicas: int,
    ) -> None:
        self._course, self._frame, self._output = course, frame, output
        self._kind, width = moment_of(problem.student), problem.student.width
        weights = course.start_scale * self._kind.start(frame, replicas, width)
        self._optimiser = STRIDERS[course.optimiser](weights, course.decay)
        self._scatter = token_scatter(problem, course.batch_size).astype(frame.dtype)
        gain = problem.target_inverse_temperature / problem.inverse_temperature
        self._aim = np.append(gain * frame.target.along, [0, 0])
        # The logits also jitter, by less the more weights there are. That alone is no reason.
        self._stale = _STALE**2 + 2 * frame.target.along.size / weights.size
        self._anchor = np.full(self._aim.size, np.inf)
        self._probe = frame.rng.standard_normal(weights[:1].shape, frame.dtype)
        self._stiffness, self._probed = math.inf, -math.inf
        self._last_steps, self._last_move, self._last_drift = 1, 0.0, np.zeros_like(weights)
        self.step = self.strides = 0
        #: ‖S‖²/d of the whitened matrix: the largest so far, and now.
        self.largest = self.size = 0.0
        self._arrive(weights)

    def _arrive(self, weights: Real) -> None:
        self.moment = self._kind(self._frame, weights)
        logits = self.moment.logits()
        place = np.append(logits.along, np.sqrt(logits.noise))
        self.size = float(place @ place)
        if not self.size < _OVERFLOW:
            raise OverflowError
        self.largest, moved, left = (
            max(self.largest, self.size),
            place - self._anchor,
            place - self._aim,
        )
        if moved @ moved > self._stale * (left @ left):
            self._anchor, self._law = place, self.law_at(logits)

    def law_at(self, logits: Logits) -> Law:
        """Return the law of the gradient where the student has these logits."""
        frame, feedback = self._frame, self._output.respond(logits, np.zeros(2))
        roughness, stiffness, pull = (part.mean(axis=1) for part in feedback)
        learned = np.arange(2) < len(frame.channels)
        return Law(
            stiffness=learned * stiffness / frame.dim,
            pull=learned[frame.target.channels] * pull / frame.dim,
            variance=learned * np.maximum(roughness, 0) / (2 * self._course.batch_size),
            scatter=self._scatter,
        )

    def _drift(self) -> Real:
        drift = self.moment.drift(self._law)
        return (
            drift + penalty * self.moment.weights if (penalty := self._optimiser.penalty) else drift
        )

    def _variance(self, scattered: Real) -> Real:
        return self.moment.variance(self._law) + rough_variance(scattered)

    def _stiffest(self, drift: Real) -> float:
        """Return the fastest relaxation or growth at the rate 1, by a power iteration that goes on."""
        if self.strides >= self._probed + _STRIDES_PER_PROBE:
            weights, optimiser = self.moment.weights[:1], self._optimiser
            reach, mobility = 0.01 * float(np.linalg.norm(weights)) + 1e-12, optimiser.mobility()
            for _ in range(1 if math.isfinite(self._probed) else _FIRST_PROBES):
                moved = weights + self._probe * (reach / (float(np.linalg.norm(self._probe)) or 1))
                there = self._kind(self._frame, moved).drift(self._law) + optimiser.penalty * moved
                self._probe = mobility * (there - drift[:1]) / reach
            self._stiffness = float(np.linalg.norm(self._probe)) + optimiser.shrinkage
            self._probed = self.strides
        return self._stiffness

    def _length(self, drift: Real, end: int) -> int:
        """Return the steps of the next stride. The way to `end` is split evenly."""
        most = min(_OF_PAST * self.step, _OF_ALL * self._course.steps, 2 * self._last_steps)
        if most < 2 or not self._optimiser.linear:
            return 1
        relaxed = self._course.rates.at(self.step) * self._stiffest(drift)
        room = _MOVED * float(np.linalg.norm(self.moment.weights)) * self._last_steps
        most = min(most, RELAXED / (relaxed + 1e-300), room / (self._last_move + 1e-300))
        return math.ceil((end - self.step) / math.ceil((end - self.step) / max(int(most), 1)))

    def advance(self, end: int) -> None:
        """Go on until this many steps are taken, or raise OverflowError."""
        while self.step < end:
            moment, law, drift = self.moment, self._law, self._drift()
            steps = self._length(drift, end)
            gradient, scattered = moment.noise(law, steps), moment.scattered(law)
            gradient += drift + scattered / steps**0.5
            if steps > 1:
                gradient += (steps - 1) / (2 * self._last_steps) * (drift - self._last_drift)
            rate = self._course.rates.at(self.step + (steps - 1) / 2)
            variance = partial(self._variance, scattered)
            change = self._optimiser.change(moment.weights, gradient, variance, rate, steps)
            self._last_steps, self._last_drift = steps, drift
            self._last_move = math.sqrt(np.vdot(change, change))
            self.step, self.strides = self.step + steps, self.strides + 1
            self._arrive(moment.weights - change)
