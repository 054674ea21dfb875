"""Terms for where a model keeps its attention weights, and the norms and gains around them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from attnlaws._readers.packing import Separate
from attnlaws._readers.weights import Weights

NormKind = Literal["layer", "rms", "gemma"]


class Norm(NamedTuple):
    """The norm that a layer's input has passed. {} is the layer, and {before} the one before it."""

    name: str
    #: A LayerNorm centres. Gemma stores the gain less 1.
    kind: NormKind
    #: For layer 0, if it differs. None if that layer has no norm.
    first: str | None = ""
    gain: str = "weight"

    def module(self, index: int) -> str | None:
        """Return the norm's name in one layer."""
        name = self.name if index or self.first == "" else self.first
        return name and name.format(index, before=index - 1)


class Stack(NamedTuple):
    """A series of attention layers, or one if the stem has no {}. Names are ends of tensor names."""

    stem: str
    #: Under the stem: query, key, value and output; or the three in one, and output.
    parts: str
    norm: Norm | None
    heads_key: str = "num_attention_heads"
    count_keys: str = "num_hidden_layers"  # in order of preference
    label: str = ""
    #: For cross attention, the norm before the keys and values.
    source_norm: Norm | None = None
    packing: Separate = Separate()
    #: The tensor that multiplies the attention's output, entry by entry.
    output_gain: str = ""
    #: Whether that output passes a norm before it joins the residual stream.
    output_norm: bool = False
    #: The part of config.json that describes these layers, and what transformers takes where that
    #: part leaves a key out.
    section: str = ""
    defaults: tuple[tuple[str, int], ...] = ()

    def place(self, index: int) -> str:
        """Return the name of one layer's attention."""
        return self.stem.replace("{}", str(index))

    def modules(self, index: int) -> list[str]:
        """Return the names of one layer's linear maps."""
        return [f"{self.place(index)}.{part}" for part in self.parts.split()]


class Architecture(NamedTuple):
    """One way in which a family of models is saved."""

    stacks: tuple[Stack, ...]
    #: The names of other parts' tensors, which are left out.
    apart: str = ""
    #: Whether the heads need not add up to the model's size.
    free_head_size: bool = False
    #: Whether the model's author chose the names outside the attention layers.
    free_names: bool = False
    #: Why there is no norm to fold, where a stack has none.
    no_norm: str = "no norm precedes attention, so there is none to fold"


#: Gives the forms that a model with this config and these weights may have.
Family = Callable[[Mapping[str, Any], Weights], tuple[Architecture, ...]]


@dataclass(frozen=True)
class Always:
    """A family whose forms differ only in their names."""

    forms: tuple[Architecture, ...]

    def __call__(self, config: Mapping[str, Any], weights: Weights) -> tuple[Architecture, ...]:
        return self.forms
