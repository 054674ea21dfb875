"""Each student at one moment: its logits, and the law of the gradient in its weights.

Weights have the shape (replicas, factors, d, columns). Replicas are runs with their own start and
noise. They share one law, which is that of their mean.
"""

from abc import ABC, abstractmethod
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.heads import Decomposition
from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.students.direct import Direct
from attnlaws._models.attention.students.factorized import Factorized
from attnlaws._models.attention.theory.channels.target import Logits, channel_parts
from attnlaws._models.attention.theory.in_time.frame import Frame, Law


class Moment(ABC):
    """Some weights, and what follows from them."""

    def __init__(self, frame: Frame, weights: Real) -> None:
        self.frame, self.weights = frame, weights

    @staticmethod
    @abstractmethod
    def start(frame: Frame, replicas: int, width: int) -> Real:
        """Return starting weights of the scale 1."""

    @abstractmethod
    def matrices(self) -> Real:
        """Return each replica's whitened S."""

    def logits(self) -> Logits:
        """Return the mean over the replicas."""
        return self.frame.target.logits(self.matrices())

    @abstractmethod
    def modes(self) -> list[Decomposition]:
        """Return the modes of each replica's own S. Those that its width sets to 0 are left out."""

    @abstractmethod
    def drift(self, law: Law) -> Real:
        """Return the mean of the gradient."""

    @abstractmethod
    def noise(self, law: Law, steps: int) -> Real:
        """Draw the part of the gradient that is alike in all directions, as a mean over some steps."""

    @abstractmethod
    def variance(self, law: Law) -> Real:
        """Return the variance of each entry of one step's `noise`."""

    @abstractmethod
    def scattered(self, law: Law) -> Real:
        """Draw the rest of one step's gradient, which its tokens' scatter makes of the mean."""


class _Met(NamedTuple):
    """The products of some columns with all that the mean gradient in S is made of."""

    gram: Real  # with the other factor
    cross: Real  # with their own
    on_rests: dict[int, Real]
    in_span: Real


class Factors(Moment):
    """S = LRᵀ/√(pd), where L = R in a tied head. Following it needs no product of d × d matrices."""

    def __init__(self, frame: Frame, weights: Real) -> None:
        super().__init__(frame, weights)
        self._unit = float(frame.dim * weights.shape[-1]) ** -0.5
        #: A tied head's one factor gets the gradient of both sides.
        self._chain = 2 * self._unit / weights.shape[1]
        self._own = frame.whitened(weights)
        self._other = self._own[:, ::-1]
        #: The right factor meets Gᵀ, in which the antisymmetric channel has the other sign.
        self._turn = np.array([1, -1], frame.dtype)[:, None, None]
        self._met = self._meet(self._other)

    def _meet(self, columns: Real) -> _Met:
        frame, gram = self.frame, self._other.mT @ columns
        cross = gram if frame.head.symmetric else self._own.mT @ columns
        on_rests: dict[int, Real] = {
            channel: rest @ columns for channel, rest in frame.rests.items()
        }
        return _Met(gram, cross, on_rests, frame.span.T @ columns)

    @staticmethod
    def start(frame: Frame, replicas: int, width: int) -> Real:
        shape = (replicas, len(frame.channels), frame.dim, width)
        return frame.rng.standard_normal(shape, frame.dtype)

    def matrices(self) -> Real:
        return self._unit * self._own[:, 0] @ self._other[:, 0].mT

    def logits(self) -> Logits:
        frame, met, along = self.frame, self._met, np.zeros(self.frame.target.along.size)
        for channel, mapped in met.on_rests.items():
            along[channel] = np.vdot(self._own[:, 0], mapped[:, 0])
        if along.size > 2:
            within = met.in_span[:, -1] @ met.in_span[:, 0].mT
            along[2:] = frame.strong @ within.sum(axis=0).ravel()
        share = self._unit / (frame.dim * len(self.weights))
        whole = mirrored = float(np.vdot(met.gram[:, 0], met.gram[:, -1]))
        if not frame.head.symmetric:
            mirrored = float(np.vdot(met.cross[:, 0], met.cross[:, 1]))
        powers = np.array([whole + mirrored, whole - mirrored]) * (share * self._unit / 2)
        along *= share
        return Logits(along, np.maximum(powers - frame.target.by_channel(along**2), 0))

    def modes(self) -> list[Decomposition]:
        bases, upper = np.linalg.qr(self.weights.astype(float))
        left, values, right = np.linalg.svd(self._unit * upper[:, 0] @ upper[:, -1].mT)
        return [*map(Decomposition, values, bases[:, 0] @ left, bases[:, -1] @ right.mT)]

    def _mean_on(self, law: Law, met: _Met) -> Real:
        """Return the whitened mean gradient, with some columns in the place of the other factor."""
        frame, pull = self.frame, (self._chain * law.pull).astype(self.frame.dtype)
        symmetric, antisymmetric = (self._chain * self._unit * law.stiffness).tolist()
        if frame.head.symmetric:
            total = self._own @ (symmetric * met.gram)
        else:
            total = self._own @ ((symmetric + antisymmetric) / 2 * met.gram)
            total += self._other @ ((symmetric - antisymmetric) / 2 * met.cross)
        for channel, mapped in met.on_rests.items():
            total -= (pull[channel] * self._turn if channel else pull[channel]) * mapped
        if pull.size > 2:
            within = (pull[2:] @ frame.strong).reshape(frame.span.shape[1], -1)
            sides = np.array([within, within.T][: len(frame.channels)])
            total -= frame.span @ (sides @ met.in_span)
        return np.asarray(total)

    def drift(self, law: Law) -> Real:
        return self.frame.pulled_back(self._mean_on(law, self._met))

    def noise(self, law: Law, steps: int) -> Real:
        frame, sizes = self.frame, (self._chain * np.sqrt(law.variance / steps)).tolist()
        total = frame.noise_on(self._other, 0, sizes[0])
        if not frame.head.symmetric:
            total += self._turn * frame.noise_on(self._other, 1, sizes[1])
        return frame.pulled_back(total)

    def variance(self, law: Law) -> Real:
        size = self._chain**2 * float(law.variance.sum()) / self.frame.dim
        lengths = self._met.gram.diagonal(0, -2, -1)[..., None, :]
        return self.frame.token_variances * (size * lengths)

    def scattered(self, law: Law) -> Real:
        frame, factors = self.frame, self.weights.shape[1]
        both = np.concatenate([self._mean_on(law, self._met), self._other], axis=-1)
        outer, inner = np.zeros((2, *self._own.shape), self._own.dtype)
        # The right factor meets Gᵀ, in which queries and keys change places.
        for sizes in law.scatter[:, :factors, None, None]:
            on_mean, on_other = np.split(frame.noise_on(both, 0, 1), 2, axis=-1)
            outer += sizes * on_mean
            inner += sizes[::-1] * on_other
        return frame.pulled_back(outer + self._mean_on(law, self._meet(inner)))


class WholeMatrix(Moment):
    """The weights are √d·S, and start at 0."""

    def __init__(self, frame: Frame, weights: Real) -> None:
        super().__init__(frame, weights)
        self._matrices = frame.whitened(frame.whitened(weights[:, 0]).mT).mT / frame.dim**0.5

    @staticmethod
    def start(frame: Frame, replicas: int, width: int) -> Real:
        return np.zeros((replicas, 1, frame.dim, frame.dim), frame.dtype)

    def matrices(self) -> Real:
        return self._matrices

    def modes(self) -> list[Decomposition]:
        own = self.weights[:, 0].astype(float) / self.frame.dim**0.5
        return [*map(self.frame.head.decompose, own)]

    def _in_weights(self, slopes: Real) -> Real:
        back = self.frame.pulled_back
        return back(back(slopes).mT).mT[:, None] / self.frame.dim**0.5

    def _mixed(self, matrices: Real, factors: Real) -> Real:
        symmetric, antisymmetric = channel_parts(matrices)
        return float(factors[0]) * symmetric + float(factors[1]) * antisymmetric

    def _mean(self, law: Law) -> Real:
        return self._mixed(self._matrices, law.stiffness) - self.frame.target.matrix(law.pull)

    def drift(self, law: Law) -> Real:
        return self._in_weights(self._mean(law))

    def noise(self, law: Law, steps: int) -> Real:
        drawn = self.frame.rng.standard_normal(self._matrices.shape).astype(self.frame.dtype)
        sizes = np.sqrt(2 * law.variance / (steps * self.frame.dim))
        return self._in_weights(self._mixed(drawn, sizes))

    def variance(self, law: Law) -> Real:
        own = self.frame.token_variances
        return own * own.T * (float(law.variance.sum()) / self.frame.dim**2)

    def scattered(self, law: Law) -> Real:
        mean = self._mean(law)
        sides, total = np.stack([mean, mean.mT][: len(self.frame.channels)], 1), np.zeros_like(mean)
        for queries, keys in law.scatter:
            drawn = self.frame.noise_on(sides, 0, 1)
            total += queries * drawn[:, 0] + keys * drawn[:, -1].mT
        return self._in_weights(total)


@singledispatch
def moment_of(student: Student) -> type[Moment]:
    """Return a student's side in this theory."""
    raise TypeError(f"{type(student).__name__} has no theory in time")


moment_of.register(Direct, lambda _: WholeMatrix)
moment_of.register(Factorized, lambda _: Factors)
