"""A loss as a function of k isotropic coordinates u of the logits, and its proximal map.

In every array the last axis runs over samples.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Mask, Real

# Longer steps would jump between the basins of a loss that varies on the scale 1.
_LONGEST_STEP = 1.0
_MOST_STEPS = 200
# This many samples stay in the cache.
_CHUNK = 2**14


class Proximal(NamedTuple):
    """Local minima of ‖u − centre‖²/(2·variance) + loss(u), one for each sample."""

    point: Real
    unfinished: int
    effort: int  # Newton steps, summed over the samples


class Loss(ABC):
    """The loss of the attention at u against a label."""

    coordinates: int
    #: How many standard normal numbers y make up the logits of one mode of a matrix.
    normals: int
    #: Whether the loss stays the same if one coordinate changes sign, in u and in the label.
    even = False
    #: A Newton step this short is the last one needed: it leaves an error near its square.
    last_step = 1e-5

    @abstractmethod
    def mode_logits(self, left: Real, right: Real, traces: Real | float) -> Real:
        """Return the coordinates of the logits left_a·right_b − 1[a = b]·trace of each unit mode.

        The tokens' components along its two sides have the shape (modes, normals, samples).
        """

    @abstractmethod
    def attention(self, u: Real) -> Real:
        """Return the attention at u, in the form that labels have too."""

    @abstractmethod
    def value(self, attention: Real, labels: Real) -> Real:
        """Return the loss of each sample."""

    @abstractmethod
    def gradient(self, attention: Real, labels: Real) -> Real:
        """Return ∇ℓ, of shape (k, samples)."""

    @abstractmethod
    def newton(self, p: Real, labels: Real, pull: Real, precision: Real | float) -> Real:
        """Return (∇²ℓ + precision)⁻¹ (pull − ∇ℓ), with negative curvature made positive."""

    def step_length(self, step: Real) -> Real:
        """Return each step's length, in units over which the loss changes its shape."""
        return np.asarray(np.sqrt(np.einsum("kn,kn->n", step, step)))

    def proximal(self, labels: Real, centre: Real, variance: Real | float, start: Real) -> Proximal:
        """Descend from `start` by damped Newton steps, on many samples at once.

        The variance is one number, or a column with one for each coordinate.
        """
        cuts = [slice(first, first + _CHUNK) for first in range(0, start.shape[1], _CHUNK)]
        parts = [self._descend(labels[..., c], centre[:, c], variance, start[:, c]) for c in cuts]
        points, unfinished, effort = zip(*parts, strict=True)
        return Proximal(np.hstack(points), sum(unfinished), sum(effort))

    def _descend(self, labels: Real, centre: Real, variance: Real | float, start: Real) -> Proximal:
        result, effort = start.copy(), 0
        index: Any = np.arange(start.shape[1])
        u = start
        p = self.attention(u)
        level = self.objective(u, p, labels, centre, variance)
        for _ in range(_MOST_STEPS):
            effort += index.size
            step = self.newton(p, labels, (centre - u) / variance, 1 / variance)
            length = self.step_length(step)
            step *= _LONGEST_STEP / np.maximum(length, _LONGEST_STEP)
            u = u + step
            going = np.flatnonzero(length > self.last_step)
            if going.size < index.size:
                result[:, index] = u
                index, u, step, labels, centre, level = (
                    x.take(going, axis=-1) for x in (index, u, step, labels, centre, level)
                )
                if not going.size:
                    break
            p = self.attention(u)
            ceiling = level + 1e-13 * np.abs(level)
            level = self.objective(u, p, labels, centre, variance)
            worse = np.flatnonzero(level > ceiling)
            for halvings in range(1, 30):
                if not worse.size:
                    break
                u[:, worse] -= step[:, worse] / 2**halvings
                p[..., worse] = self.attention(u[:, worse])
                level[worse] = self.objective(
                    u[:, worse], p[..., worse], labels[..., worse], centre[:, worse], variance
                )
                worse = worse[level[worse] > ceiling[worse]]
        result[:, index] = u
        return Proximal(result, index.size, effort)

    def has_lower_minimum(
        self, labels: Real, centre: Real, variance: Real | float, minima: Real
    ) -> Mask:
        """Tell for each sample whether descent from the centre ends lower, and elsewhere."""
        others = self.proximal(labels, centre, variance, centre).point
        kept, found = (
            self.objective(u, self.attention(u), labels, centre, variance) for u in (minima, others)
        )
        return np.asarray((found < kept) & (np.abs(minima - others).max(axis=0) > 1e-2))

    def objective(
        self, u: Real, p: Real, labels: Real, centre: Real, variance: Real | float
    ) -> Real:
        """Return what the proximal map minimises, given the attention p at u."""
        shift = u - centre
        return np.asarray(
            self.value(p, labels) + np.einsum("kn,kn->n", shift, shift / (2 * variance))
        )


def square_logits(left: Real, right: Real, traces: Real | float) -> Real:
    """Return all logits of each mode, with the shape (modes, row, column, samples)."""
    own = np.eye(left.shape[1])[:, :, None] * np.reshape(traces, (-1, 1, 1, 1))
    return np.asarray(left[:, :, None] * right[:, None] - own)
