"""A user's torch loss as an output. The theory gets it as functions of arrays."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from attnlaws._core.arrays import Real
from attnlaws._models.attention.outputs.by_rows import ByRows
from attnlaws._models.attention.outputs.curvature import Curvature, Dense

Function = Callable[[Tensor, Tensor], Tensor]
_ROUNDING = 1e-5


class Habits(NamedTuple):
    """What a loss does on a fixed set of logits."""

    ignores_shift: bool
    vanishes: bool
    #: A hash of its values there.
    fingerprint: str


def _losses(function: Function, logits: Tensor, labels: Tensor) -> Tensor:
    name = getattr(function, "__name__", type(function).__name__)
    try:
        losses: Any = function(logits, labels)
    except Exception as error:
        shape = tuple(logits.shape)
        raise ValueError(f"the loss {name} failed on logits of shape {shape}: {error!r}") from error
    if not isinstance(losses, Tensor) or losses.shape != logits.shape[:1]:
        found = f"shape {tuple(losses.shape)}" if isinstance(losses, Tensor) else type(losses)
        raise ValueError(
            f"the loss {name} must return a tensor with one value for each row; "
            f"for logits of shape {tuple(logits.shape)} it gave {found}"
        )
    if logits.requires_grad and not losses.requires_grad:
        raise ValueError(f"the loss {name} has no gradient in its first argument, the logits")
    return losses


def habits(function: Function) -> Habits:
    """Try a loss on a few rows, and raise ValueError if it cannot serve."""
    logits, labels = torch.from_numpy(np.random.default_rng(0).standard_normal((2, 16, 3)))
    with torch.inference_mode(False), torch.enable_grad():
        losses, shifted, exact = (
            _losses(function, z.clone().requires_grad_(), labels.clone()).detach()
            for z in (logits, logits + 1.5, labels)
        )
    if not losses.isfinite().all():
        raise ValueError("the loss is NaN or infinite on ordinary logits")
    rounding = _ROUNDING * float(losses.abs().max())
    return Habits(
        ignores_shift=bool((shifted - losses).abs().max() <= rounding),
        vanishes=bool(exact.abs().max() <= rounding and losses.min() >= 0),
        fingerprint=hashlib.sha256(losses.float().numpy().tobytes()).hexdigest()[:20],
    )


class Differentiated(ByRows):
    """The function gets the logits and the label's logits, each (rows, L), and is differentiated."""

    def __init__(self, function: Function, ignores_shift: bool, vanishes: bool) -> None:
        self._function, self._ignores_shift, self.vanishes = function, ignores_shift, vanishes

    @property
    def ignores_shift(self) -> bool:
        return self._ignores_shift

    def _traced(self, logits: Tensor, labels: Tensor, twice: bool) -> tuple[Tensor, ...]:
        """Return the rows that were differentiated, their losses and their gradients."""
        rows = logits.T.clone().requires_grad_()
        losses = _losses(self._function, rows, labels.T.clone())
        return rows, losses.detach(), *torch.autograd.grad(losses.sum(), rows, create_graph=twice)

    def compare(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        with torch.inference_mode(False), torch.enable_grad():
            _, losses, slopes = self._traced(logits, labels, twice=False)
        return losses, slopes.T

    def value(self, rows: Real, labels: Real) -> Real:
        with torch.no_grad():
            return _losses(self._function, torch.tensor(rows.T), torch.tensor(labels.T)).numpy()

    def gradient(self, rows: Real, labels: Real) -> Real:
        return self.compare(torch.tensor(rows), torch.tensor(labels))[1].numpy()

    def curvature(self, rows: Real, labels: Real) -> Curvature:
        hessians = np.zeros((len(rows), *rows.shape))
        with torch.inference_mode(False), torch.enable_grad():
            logits, _, slopes = self._traced(torch.tensor(rows), torch.tensor(labels), twice=True)
            for index in range(len(rows) if slopes.requires_grad else 0):
                (bends,) = torch.autograd.grad(
                    slopes[:, index].sum(), logits, retain_graph=True, materialize_grads=True
                )
                hessians[index] = bends.numpy().T
        return Dense(hessians)
