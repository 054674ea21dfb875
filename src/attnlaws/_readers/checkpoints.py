"""Yields the two factors of each attention head, a layer at a time. No checkpoint's code is run."""

import itertools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from attnlaws._readers.architectures import ARCHITECTURES, HARMLESS, Architecture, Norm, Stack
from attnlaws._readers.errors import InputError
from attnlaws._readers.locations import Location
from attnlaws._readers.models import open_model

MAX_HEAD_SIZE = 1024
_KEYS = (
    "model_type heads num_key_value_heads head_dim d_kv n_embd pruned_heads base_model_name_or_path "
    "lora_alpha alpha_pattern use_rslora r revision"
)
# In these families the heads need not add up to the model's size.
_FREE_HEAD_SIZE = re.compile("t5|llama|mistral|qwen|gemma|olmo")
_ATTENTION = re.compile(r"(^|\.)(?!\w*norm)\w*(attn|attention)\w*\.", re.IGNORECASE)


class Layer(NamedTuple):
    """Each head's map is queriesᵀ·keys, from factors of shape (heads, head size, model size).

    Keys may have fewer heads. For the OV circuit, these are the outputs and the values.
    """

    queries: np.ndarray
    keys: np.ndarray
    #: The number of each head, of which some may have been pruned.
    heads: list[int]


class Checkpoint:
    """A transformer's attention layers, by their names."""

    def __init__(self, location: Location, given: Mapping[str, Any]) -> None:
        config, self._weights, self.step, self.notes = open_model(location, given)
        self.source, self.model_type = location.name, str(config.get("model_type"))
        if quantised := config.get("quantization_config"):
            method = quantised.get("quant_method", "") if isinstance(quantised, dict) else ""
            raise InputError(
                f"{self.source} is quantised ({method or 'unknown method'}); use the full weights"
            )
        if self.model_type not in ARCHITECTURES:
            known = ", ".join(ARCHITECTURES)
            raise InputError(
                f"{self.source}: the architecture {self.model_type!r} is not one of {known}"
            )
        forms = ARCHITECTURES[self.model_type]
        if apart := [part for part in forms[0].apart.split() if self._weights.leave_out(part)]:
            self.notes.append(f"its {apart[0]} is not analysed")
        self._form = next((form for form in forms if self._first(form.stacks[0], 0)), forms[0])
        section = config.get(self._form.section)
        self._config = config
        if isinstance(section, dict):
            self._config = dict(self._form.defaults) | section | dict(given)
        # An encoder may have been saved without its decoder.
        stacks = [s for i, s in enumerate(self._form.stacks) if not i or self._first(s, 0)]
        self.layers = {
            f"{stack.label} {index}".strip(): (stack, index)
            for stack in stacks
            for index in range(self._depth(stack))
        }
        self._adopt_factors(forms)
        self._account_for_all()
        self._check_given(given)

    def _adopt_factors(self, forms: list[Architecture]) -> None:
        """PEFT names its factors as the model in memory does, whatever the base's file says."""
        for form in (form for form in forms if form is not self._form):
            other = form.stacks[0]
            for stack, index in self.layers.values():
                for old, new in zip(other.parts.split(), stack.parts.split(), strict=True):
                    self._weights.rename(
                        f"{other.stem.format(index)}.{old}", f"{stack.stem.format(index)}.{new}"
                    )

    def _check_given(self, given: Mapping[str, Any]) -> None:
        known = _KEYS.split()
        for stack in self._form.stacks:
            known += [stack.heads_key, *stack.count_keys.split()]
        self.notes += [f"the setting {key!r} was not used" for key in given if key not in known]
        stated = self._config.get(self._form.stacks[0].heads_key)
        if stated and given.get("heads", stated) != stated:
            self.notes.append(f"{given['heads']} heads were given, but its config has {stated}")

    def _first(self, stack: Stack, index: int) -> str | None:
        return self._weights.find(f"{stack.stem.format(index)}.{stack.parts.split()[0]}.weight")

    def _count(self, *keys: str) -> int:
        value = next((self._config[key] for key in keys if self._config.get(key) is not None), None)
        if type(value) is not int or not 0 < value <= 4096:
            raise InputError(
                f"{self.source}: its config needs {keys[-1]} from 1 to 4096, not {value!r}"
            )
        return value

    def _depth(self, stack: Stack) -> int:
        if any(self._config.get(key) is not None for key in stack.count_keys.split()):
            return self._count(*stack.count_keys.split())
        return next(index for index in itertools.count(1) if not self._first(stack, index))

    def _account_for_all(self) -> None:
        """Refuse a weight of an attention layer that would be passed over."""
        known = []
        for stack, index in self.layers.values():
            parts = "|".join(map(re.escape, stack.parts.split()))
            known.append(
                rf"{re.escape(stack.stem.format(index))}\.(({parts})\.(weight|bias|lora_[AB])|{HARMLESS})"
            )
            if not self._first(stack, index):
                self._weights.tensor(f"{stack.stem.format(index)}.{stack.parts.split()[0]}.weight")
        understood = re.compile(rf"(^|\.)({'|'.join(known)}|relative_attention_bias\.weight)$")
        first = self._form.stacks[0]
        outer = str(self._first(first, 0)).partition(first.stem.format(0))[0]
        for name in self._weights.names():
            if _ATTENTION.search(name.removeprefix(outer)) and not understood.search(name):
                raise InputError(
                    f"{self.source}: {name} belongs to an attention layer, but is not understood "
                    f"as part of {self.model_type} with these {len(self.layers)} layers"
                )
        if any(re.search(r"\.[qk]_norm\.weight$", name) for name in self._weights.names()):
            self.notes.append(
                "a query–key norm rescales each query and key, so these raw weights say less about "
                "the logits than in other models"
            )

    def _folded(self, matrix: np.ndarray, norm: Norm | None, index: int) -> np.ndarray:
        if norm is None:
            raise InputError(
                f"in {self.model_type} no norm precedes attention, so there is none to fold"
            )
        name = (norm.first if norm.first and not index else norm.name).format(
            index, before=index - 1
        )
        gain = self._weights.tensor(f"{name}.weight", 1).astype(float) + (norm.kind == "gemma")
        matrix = matrix * gain
        return matrix - matrix.mean(axis=1, keepdims=True) if norm.kind == "layer" else matrix

    def _matrices(
        self, stack: Stack, index: int, roles: str, heads: int, keys: int
    ) -> list[np.ndarray]:
        """Return some of q, k, v and o, each with shape (heads × head size, model size)."""
        modules = [f"{stack.stem.format(index)}.{part}" for part in stack.parts.split()]
        fused, flipped = {}, False

        def read(module: str, stored: np.ndarray | None = None) -> np.ndarray:
            stored = self._weights.tensor(f"{module}.weight") if stored is None else stored
            return self._weights.adapted(module, stored.T if flipped else stored)

        if len(modules) == 2:
            stored = self._weights.tensor(f"{modules[0]}.weight")
            # GPT-2 stores (in, out), and nanoGPT under the same names (out, in).
            width = self._config.get("n_embd", min(stored.shape))
            flipped = self.model_type == "gpt2" and len(stored) == width
            whole = read(modules[0], stored)
            if self._form.interleaved:
                thirds = list(whole.reshape(heads, 3, -1, whole.shape[1]).swapaxes(0, 1))
            else:
                thirds = np.split(
                    whole.reshape(heads + 2 * keys, -1, whole.shape[1]), [heads, heads + keys]
                )
            fused = {
                role: part.reshape(-1, whole.shape[1])
                for role, part in zip("qkv", thirds, strict=True)
            }
        return [
            read(modules[-1]).T
            if role == "o"
            else fused[role]
            if fused
            else read(modules["qkv".index(role)])
            for role in roles
        ]

    def _head_size(self, heads: int, dim: int) -> Any:
        """Return what the config implies, so that a wrong number of heads cannot pass."""
        size = self._config.get("head_dim") or self._config.get("d_kv")
        told = {"num_key_value_heads", "heads"} & set(self._config)
        return size or (None if told and _FREE_HEAD_SIZE.match(self.model_type) else dim // heads)

    def layer(self, name: str, circuit: str = "qk", fold_norm: bool = False) -> Layer:
        """Read one layer."""
        stack, index = self.layers[name]
        total, pruned = (
            self._count("heads", stack.heads_key),
            self._config.get("pruned_heads") or {},
        )
        shared = self._count("num_key_value_heads", "heads", stack.heads_key)
        heads = keys = total
        try:
            gone = {int(layer): [*map(int, own)] for layer, own in pruned.items()}.get(index, [])
            kept = [head for head in range(total) if head not in gone]
            heads, keys = len(kept), len(kept) if shared == total else shared
            if not kept:
                return Layer(np.zeros((0, 1, 1)), np.zeros((0, 1, 1)), [])
            left, right = self._matrices(stack, index, circuit, heads, keys)
            if fold_norm:
                left = self._folded(left, stack.norm, index) if circuit == "qk" else left
                right = self._folded(right, stack.source_norm or stack.norm, index)
            size = self._head_size(total, left.shape[1]) or len(left) // heads
            left = left.reshape(heads, size, left.shape[1])
            right = right.reshape(heads // (heads // keys), size, right.shape[1])
        except InputError:
            raise
        except (ValueError, ZeroDivisionError, TypeError, AttributeError):
            raise InputError(
                f"{self.source}: the weights of layer {name} "
                f"do not fit {heads} query and {keys} key heads; "
                "check the heads, and num_key_value_heads, head_dim or pruned_heads under config"
            ) from None
        if min(left.shape[1:]) > MAX_HEAD_SIZE:
            raise InputError(f"{self.source}: heads pass the limit of {MAX_HEAD_SIZE} dimensions")
        return Layer(left, right, kept)
