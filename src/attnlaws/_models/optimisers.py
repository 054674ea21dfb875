"""Update rules for any list of tensors, as in `torch.optim`, whose objects take two seconds to build.

They use only a tensor's own methods, so that planning can name them without importing torch.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.999, 1e-8
_MUON_MOMENTUM, _MUON_EPSILON = 0.95, 1e-7
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5


class Optimiser(ABC):
    """Moves some tensors in place."""

    def __init__(self, variables: Sequence["Tensor"]) -> None:
        self.variables = list(variables)

    @abstractmethod
    def step(self, gradients: Sequence["Tensor"], rate: float) -> None:
        """Take one step, given a gradient for each variable."""


class Sgd(Optimiser):
    """Plain gradient descent, on `unit` times the objective."""

    def __init__(self, variables: Sequence["Tensor"], unit: float = 1.0) -> None:
        super().__init__(variables)
        self._unit = unit

    def step(self, gradients: Sequence["Tensor"], rate: float) -> None:
        for variable, gradient in zip(self.variables, gradients, strict=True):
            variable.add_(gradient, alpha=-rate * self._unit)


class Adam(Optimiser):
    """It keeps running means of each gradient and of its square."""

    def __init__(self, variables: Sequence["Tensor"]) -> None:
        super().__init__(variables)
        self._moments = [(x.new_zeros(x.shape), x.new_zeros(x.shape)) for x in variables]
        self._steps = 0

    def step(self, gradients: Sequence["Tensor"], rate: float) -> None:
        self._steps += 1
        bias = math.sqrt(1 - _MEMORY**self._steps)
        length = rate * bias / (1 - _MOMENTUM**self._steps)
        for x, gradient, (mean, square) in zip(
            self.variables, gradients, self._moments, strict=True
        ):
            mean.lerp_(gradient, 1 - _MOMENTUM)
            square.mul_(_MEMORY).addcmul_(gradient, gradient, value=1 - _MEMORY)
            x.addcdiv_(mean, square.sqrt().add_(_EPSILON * bias), value=-length)


class AdamW(Adam):
    """Adam that shrinks the variables itself, and is given the gradient without a penalty."""

    def __init__(self, variables: Sequence["Tensor"], decay: float) -> None:
        super().__init__(variables)
        self._decay = decay

    def step(self, gradients: Sequence["Tensor"], rate: float) -> None:
        for variable in self.variables:
            variable.mul_(1 - rate * self._decay)
        super().step(gradients, rate)


class Muon(Optimiser):
    """Nesterov's momentum with its singular values brought near 1, and decoupled decay.

    The last two axes of a variable are its matrices. Where torch rounds to bfloat16 to be fast on a
    GPU, this keeps the variable's own precision.
    """

    def __init__(self, variables: Sequence["Tensor"], decay: float) -> None:
        super().__init__(variables)
        self._means, self._decay = [x.new_zeros(x.shape) for x in variables], decay

    def step(self, gradients: Sequence["Tensor"], rate: float) -> None:
        for x, gradient, mean in zip(self.variables, gradients, self._means, strict=True):
            mean.lerp_(gradient, 1 - _MUON_MOMENTUM)
            ahead, (rows, columns) = gradient.lerp(mean, _MUON_MOMENTUM), x.shape[-2:]
            update = _evened(ahead.mT).mT if rows > columns else _evened(ahead)
            x.mul_(1 - rate * self._decay)
            x.add_(update, alpha=-rate * math.sqrt(max(rows / columns, 1)))


def _evened(wide: "Tensor") -> "Tensor":
    """Apply Newton–Schulz iterations, which take all but tiny singular values to about 1."""
    (a, b, c), x = _QUINTIC, wide.reshape(-1, *wide.shape[-2:])
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp_(min=_MUON_EPSILON)
    for _ in range(_ITERATIONS):
        gram = x.bmm(x.mT)
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x.view(wide.shape)
