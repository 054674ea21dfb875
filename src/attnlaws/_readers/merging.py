"""All tensors of a model, with its adapter merged into them."""

import re
from collections.abc import Iterator

import numpy as np

from attnlaws._readers.errors import InputError
from attnlaws._readers.weights import Weights


def _owner(name: str, base: list[str]) -> str | None:
    """An adapter and its base may differ in what stands before their names."""
    if name in base:
        return name
    alike = [own for own in base if name.endswith(f".{own}") or own.endswith(f".{name}")]
    return max(alike, key=len, default=None)


def whole_model(weights: Weights, transposed: bool) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each tensor in float32. GPT-2's blocks hold their matrices `transposed`."""
    base, added = weights.base_names(), weights.added_names()
    replaced: dict[str, str] = {}
    adapted: dict[str, str] = {}
    for name in added:
        module = re.sub(r"\.lora_[AB]$", "", name)
        owner = _owner(name if module == name else f"{module}.weight", base)
        if owner is None and re.search("lora_|trainable_tokens", name):
            raise InputError(
                f"{weights.name}: {name} cannot be merged here; "
                "merge the adapter with PEFT and give the merged model"
            )
        if module == name:
            replaced[name] = owner or name
        elif owner:
            adapted[owner] = module
    kept = [name for name in base if name not in replaced.values()]
    for stored, values in weights.each([*kept, *replaced]):
        name = replaced.get(stored, stored)
        if values.dtype.kind != "f" and name.endswith(".weight"):
            raise InputError(f"{weights.name}: {name} is quantised; use the full weights")
        if name in adapted and transposed and re.search(r"(^|\.)h\.\d", name):
            values = weights.adapted(adapted[name], values.T).T
        elif name in adapted:
            values = weights.adapted(adapted[name], values)
        yield name, np.asarray(values, np.float32, order="C")
