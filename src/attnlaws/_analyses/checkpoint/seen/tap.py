"""Runs a model, and shows each layer's queries and keys to an observer that may change its scores."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor

from attnlaws._readers.checkpoints import Checkpoint
from attnlaws._readers.errors import InputError
from attnlaws._readers.runnable import load_model, running

#: The offset of a key that a query cannot see. It is finite, so that 0 times it is 0.
HIDDEN = -1e30


class Attention(NamedTuple):
    """One layer on a batch. Queries and keys have the shape (contexts, heads, length, head size).

    They include biases, norms and rotation, and each query head has its own copy of a shared key.
    """

    layer: int
    #: The layer's tokens after its norm, of shape (contexts, length, model size).
    inputs: Tensor
    queries: Tensor
    keys: Tensor
    scale: float
    #: What the mask and any bias of the positions add, and the bound of the scores before that.
    offset: Tensor
    cap: float | None
    #: The queries and keys that the baseline's weights make of the same inputs.
    baseline: tuple[Tensor, Tensor] | None = None

    def scores(self) -> Tensor:
        return self.scale * self.queries @ self.keys.mT

    def logits(self, scores: Tensor) -> Tensor:
        """Return what enters the softmax."""
        return (self.cap * torch.tanh(scores / self.cap) if self.cap else scores) + self.offset

    def factors(self) -> tuple[Tensor, Tensor]:
        """Return two sides whose product is the scores, or their change from the baseline's."""
        if self.baseline is None:
            return self.scale * self.queries, self.keys
        queries, keys = self.baseline
        left = self.scale * torch.cat([self.queries - queries, queries], -1)
        return left, torch.cat([self.keys, self.keys - keys], -1)


#: It may return scores to use in place of the layer's own.
Observer = Callable[[Attention], Tensor | None]
_handler = ContextVar[Callable[[Any, Attention], Tensor | None]]("handler")


def _kernel(
    module: Any, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    group = queries.shape[1] // keys.shape[1]
    keys, values = (each.repeat_interleave(group, dim=1) for each in (keys, values))
    added = [each for each in (mask, options.get("position_bias")) if each is not None]
    offset = sum(added, torch.zeros(1, 1, 1, 1)).clamp(min=HIDDEN)
    scale = options.get("scaling") or queries.shape[-1] ** -0.5
    attention = Attention(0, torch.empty(0), queries, keys, scale, offset, options.get("softcap"))
    scores = _handler.get()(module, attention)
    shares = attention.logits(attention.scores() if scores is None else scores).softmax(-1)
    return (shares @ values).transpose(1, 2).contiguous(), None


class Tapped:
    """A checkpoint that can be run. `twins` are a baseline's attention modules, fed as its own."""

    def __init__(self, checkpoint: Checkpoint, layers: int, twins: list[Any] | None = None) -> None:
        self.name, self._twins = checkpoint.source, twins
        self.model, self.objective = load_model(checkpoint, _kernel)
        self.modules: list[Any] = []
        self.shapes: list[tuple[int, ...]] = []
        self._arguments: tuple[Any, dict[str, Any]] = ((), {})
        self._call(self.model.base_model, torch.zeros(1, 2, dtype=torch.long), self._enlist)
        if len(self.modules) != layers:
            raise InputError(
                f"transformers shows the attention of {len(self.modules)} of the {layers} layers of "
                f"{self.name}; upgrade it with `pip install --upgrade transformers`"
            )
        self.is_rotary = any("Rotary" in type(module).__name__ for module in self.model.modules())
        self.is_rotary &= not getattr(self.model.config, "alibi", False)
        for module in self.modules:
            module.register_forward_pre_hook(self._keep_arguments, with_kwargs=True)

    def _enlist(self, module: Any, attention: Attention) -> None:
        self.modules.append(module)
        self.shapes.append(tuple(attention.queries.shape))

    def _keep_arguments(self, _: Any, positional: Any, named: dict[str, Any]) -> None:
        self._arguments = positional, named

    def _call(self, module: Any, ids: Tensor, handler: Any) -> Any:
        previous = _handler.set(handler)
        try:
            with torch.no_grad(), running(f"run {self.name}"):
                return module(input_ids=ids)
        finally:
            _handler.reset(previous)

    def run(self, ids: Tensor, observer: Observer, to_the_end: bool = False) -> Any:
        """Return the output of the model's body, or else of its head."""
        of_twin: list[tuple[Tensor, Tensor]] = []

        def handle(module: Any, attention: Attention) -> Tensor | None:
            if module not in self.modules:
                of_twin.append((attention.queries, attention.keys))
                return None
            layer, (positional, named) = self.modules.index(module), self._arguments
            inputs = positional[0] if positional else named["hidden_states"]
            if not (attention.queries.isfinite().all() and attention.keys.isfinite().all()):
                raise InputError(f"{self.name}: layer {layer} gives numbers that are not finite")
            if self._twins:
                self._twins[layer](*positional, **named)
                attention = attention._replace(baseline=of_twin.pop())
            return observer(attention._replace(layer=layer, inputs=inputs))

        return self._call(self.model if to_the_end else self.model.base_model, ids, handle)
