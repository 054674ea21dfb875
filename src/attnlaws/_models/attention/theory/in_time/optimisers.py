"""The optimisers of `torch.optim` for arrays, which can also take many steps at once.

Such a stride is given the gradient's mean over its steps. A stride of one step is torch's own step.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from attnlaws._core.arrays import Real


class Strider(ABC):
    """One optimiser, with its running means."""

    #: Whether it shrinks the weights itself. If not, the decay is part of the gradient.
    decoupled: ClassVar[bool] = False
    #: Whether a stride can stand for several steps, which needs an update that is linear in the noise.
    linear: ClassVar[bool] = True

    def __init__(self, like: Real, decay: float) -> None:
        #: The factors of the weights in the gradient, and in the step.
        self.penalty, self.shrinkage = (0.0, decay) if self.decoupled else (decay, 0.0)
        self._mean, self._square, self._taken = np.zeros_like(like), np.zeros_like(like), 0

    @abstractmethod
    def _direction(self, gradient: Real, variance: Callable[[], Real], steps: int) -> Real:
        """Return the mean of the steps at the rate 1, given one step's `variance` of each entry."""

    def mobility(self) -> Real | float:
        """Return how far a gradient of 1 moves the first replica's weights, at the rate 1."""
        return 1.0

    def change(
        self, weights: Real, gradient: Real, variance: Callable[[], Real], rate: float, steps: int
    ) -> Real:
        """Return what some steps at this rate take from the weights."""
        direction = self._direction(gradient, variance, steps)
        self._taken += steps
        if not (lost := rate * self.shrinkage):
            return rate * steps * direction
        # A geometric sum: the decay also wears down what the earlier steps have added.
        worn = -math.expm1(steps * math.log1p(-lost)) / lost if lost < 1 else 1.0
        return (rate * worn) * direction + (lost * worn) * weights


class Sgd(Strider):
    """Plain gradient descent."""

    def _direction(self, gradient: Real, variance: Callable[[], Real], steps: int) -> Real:
        return gradient


class Adam(Strider):
    """Its running means are followed exactly, as if the gradient were the same in all the steps."""

    momentum, memory, epsilon = 0.9, 0.999, 1e-8

    def _root(self, square: Real, taken: float) -> Real:
        root = np.sqrt(square / (1 - self.memory**taken))
        root += self.epsilon
        return root

    def mobility(self) -> Real:
        return 1 / self._root(self._square[:1], self._taken)

    def _direction(self, gradient: Real, variance: Callable[[], Real], steps: int) -> Real:
        lag, kept, middle = self._mean - gradient, self.momentum**steps, (steps + 1) / 2
        self._mean = gradient + kept * lag
        rise = gradient * gradient - self._square
        if steps == 1:
            mean = self._mean
            square = self._square = self._square + (1 - self.memory) * rise
        else:
            mean = gradient + self.momentum * (1 - kept) / ((1 - self.momentum) * steps) * lag
            rise += (1 - 1 / steps) * variance()  # The mean over the steps has the rest of it.
            square = self._square + (1 - self.memory**middle) * rise
            self._square += (1 - self.memory**steps) * rise
        root = self._root(square, self._taken + middle)
        root *= 1 - self.momentum ** (self._taken + middle)
        return mean / root


class AdamW(Adam):
    """Adam with decoupled decay."""

    decoupled = True


class Muon(Strider):
    """Nesterov's momentum, whose singular values five rounds of a quintic take to about 1."""

    decoupled, linear = True, False
    momentum, epsilon, quintic = 0.95, 1e-7, (3.4445, -4.7750, 2.0315)

    def _direction(self, gradient: Real, variance: Callable[[], Real], steps: int) -> Real:
        self._mean += (1 - self.momentum) * (gradient - self._mean)
        ahead, (rows, columns) = (
            gradient + self.momentum * (self._mean - gradient),
            gradient.shape[-2:],
        )
        sizes = np.sqrt(np.einsum("...ij,...ij->...", ahead, ahead))[..., None, None]
        ahead = (ahead / np.maximum(sizes, self.epsilon)).astype(np.float32)
        tall, (a, b, c) = ahead if rows >= columns else ahead.mT, self.quintic
        for _ in range(5):
            gram = tall.mT.copy() @ tall
            tall = a * tall + tall @ (b * gram + c * (gram @ gram))
        return math.sqrt(rows / columns) * tall if rows >= columns else tall.mT


#: By the value of `solver`.
STRIDERS: dict[str, type[Strider]] = {"sgd": Sgd, "adam": Adam, "adamw": AdamW, "muon": Muon}
