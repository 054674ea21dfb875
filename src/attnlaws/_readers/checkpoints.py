"""Yields the two factors of each attention head, a layer at a time. No checkpoint's code is run."""

import itertools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from attnlaws._readers.architectures import ARCHITECTURES, HARMLESS
from attnlaws._readers.errors import InputError
from attnlaws._readers.layouts import Architecture, Norm, Stack
from attnlaws._readers.locations import Location
from attnlaws._readers.models import open_model
from attnlaws._readers.packing import Packed
from attnlaws._readers.weights import START, matrix_name

MAX_HEAD_SIZE = 1024
_KEYS = (
    "model_type heads num_key_value_heads head_dim d_kv d_head n_embd pruned_heads norm_first "
    "do_layer_norm_before base_model_name_or_path lora_alpha alpha_pattern use_rslora r revision"
)
_ATTENTION = re.compile(r"(^|\.)(?!\w*norm|ln_)\w*(attn|attention)\w*\.", re.IGNORECASE)
_POSITIONS = r"relative_attention_bias\.weight|inv_freq"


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
        self.config, self.weights, self.step, self.notes, self.homes = open_model(location, given)
        self.source, self.model_type = location.name, str(self.config.get("model_type"))
        self._given = dict(given)
        if quantised := self.config.get("quantization_config"):
            method = quantised.get("quant_method", "") if isinstance(quantised, dict) else ""
            raise InputError(
                f"{self.source} is quantised ({method or 'unknown method'}); use the full weights"
            )
        if self.model_type not in ARCHITECTURES:
            known = ", ".join(ARCHITECTURES)
            raise InputError(
                f"{self.source}: the architecture {self.model_type!r} is not one of {known}"
            )
        forms = ARCHITECTURES[self.model_type](self.config, self.weights)
        if apart := [part for part in forms[0].apart.split() if self.weights.leave_out(part)]:
            self.notes.append(f"its {apart[0]} is not analysed")
        self._form = next((form for form in forms if self._first(form.stacks[0], 0)), forms[0])
        # An encoder may have been saved without its decoder, and one of CLIP's towers alone.
        stacks = [stack for stack in self._form.stacks if self._first(stack, 0)]
        self.layers = {
            f"{stack.label} {index}".strip() if "{}" in stack.stem else stack.label: (stack, index)
            for stack in stacks or self._form.stacks[:1]
            for index in range(self._depth(stack))
        }
        self._adopt_names(forms)
        self._account_for_all()
        self._check_given(stacks)

    def settings(self, stack: Stack) -> dict[str, Any]:
        """Return the part of the config that describes a stack."""
        section = self.config.get(stack.section)
        return (
            dict(stack.defaults) | section | self._given
            if isinstance(section, dict)
            else self.config
        )

    def prefix(self) -> str:
        """Return what stands before the names that the architecture knows."""
        stack, index = next(iter(self.layers.values()))
        before, found, _ = str(self._first(stack, index)).rpartition(stack.place(index))
        return before if found else ""

    def _adopt_names(self, forms: tuple[Architecture, ...]) -> None:
        """PEFT names its tensors as the model in memory does, whatever the base's file says."""
        for other in (form.stacks[0] for form in forms if form is not self._form):
            for stack, index in self.layers.values():
                for old, new in zip(other.modules(index), stack.modules(index), strict=True):
                    self.weights.rename(old, new)
                if other.norm and stack.norm:
                    self.weights.rename(
                        other.norm.name.format(index), stack.norm.name.format(index)
                    )

    def caveats(self, circuit: str, fold_norm: bool) -> list[str]:
        """Return what the weights alone leave out: settings, and what else acts on this circuit."""
        known = _KEYS.split()
        for stack in self._form.stacks:
            known += [stack.heads_key, stack.section, *stack.count_keys.split()]
        found = [f"the setting {key!r} was not used" for key in self._given if key not in known]
        stack, names = self._form.stacks[0], self.weights.names()
        if circuit == "qk" and any(re.search(r"\.[qk]_norm\.w(eight)?$", name) for name in names):
            found.append(
                "a query–key norm rescales each query and key, so these raw weights say less about "
                "the logits than in other models"
            )
        if circuit == "ov" and stack.output_gain:
            found.append("the gain after the attention (LayerScale) is included in W_O")
        if circuit == "ov" and stack.output_norm:
            found.append(
                "a norm after the attention rescales the sum of all heads for each token; it and its "
                "gain are left out, so these maps are not what a head adds to the residual stream"
            )
        if fold_norm and stack.norm and not stack.norm.module(0):
            found.append("no norm directly precedes the first layer, so none is folded in there")
        return found

    def _check_given(self, stacks: list[Stack]) -> None:
        given = self._given
        sections = list(dict.fromkeys(stack.section for stack in stacks))
        if len(sections) > 1 and {"heads", stacks[0].heads_key} & set(given):
            raise InputError(
                f"{self.source}: its parts have their own numbers of heads; give each under config, "
                f'as in {sections[0]}={{"{stacks[0].heads_key}": 8}}'
            )
        stated = self.settings(stacks[0]).get(stacks[0].heads_key)
        if stated and "heads" in given and given["heads"] != stated:
            self.notes.append(f"{given['heads']} heads were given, but its config has {stated}")

    def _first(self, stack: Stack, index: int) -> str | None:
        return self.weights.find(matrix_name(stack.modules(index)[0]))

    def _count(self, config: Mapping[str, Any], *keys: str) -> int:
        value = next((config[key] for key in keys if config.get(key) is not None), None)
        if value is None:
            raise InputError(
                f"{self.source}: its weights do not show how many heads a layer has, and no config "
                f"gives {keys[-1]}; give --heads"
            )
        if type(value) is not int or not 0 < value <= 4096:
            raise InputError(
                f"{self.source}: its config needs {keys[-1]} from 1 to 4096, not {value!r}"
            )
        return value

    def _depth(self, stack: Stack) -> int:
        if "{}" not in stack.stem:
            return 1
        config, keys = self.settings(stack), stack.count_keys.split()
        if any(config.get(key) is not None for key in keys):
            return self._count(config, *keys)
        return next(index for index in itertools.count(1) if not self._first(stack, index))

    def _account_for_all(self) -> None:
        """Refuse a weight of an attention layer that would be passed over."""
        known = []
        for stack, index in self.layers.values():
            parts = "|".join(map(re.escape, stack.parts.split()))
            known.append(
                rf"{re.escape(stack.place(index))}\.(({parts})(\.(weight|bias|lora_[AB]))?|{HARMLESS})"
            )
            if not self._first(stack, index):
                self.weights.matrix(stack.modules(index)[0])
        understood = re.compile(rf"(^|\.)({'|'.join(known)}|{_POSITIONS})$")
        places = tuple(f"{stack.place(index)}." for stack, index in self.layers.values())
        prefix, others = self.prefix(), []
        for name in self.weights.names():
            inside = f"{START}.{name}".startswith(places)
            suspect = inside or _ATTENTION.search(name.removeprefix(prefix))
            if not suspect or understood.search(f"{START}.{name}"):
                continue
            if inside or not self._form.free_names:
                raise InputError(
                    f"{self.source}: {name} belongs to an attention layer, but is not understood "
                    f"as part of {self.model_type} with these {len(self.layers)} layers"
                )
            others.append(name)
        if others:
            self.notes.append(f"only nn.MultiheadAttention is analysed, and so not {others[0]}")

    def _folded(self, factors: np.ndarray, norm: Norm | None, index: int) -> np.ndarray:
        if norm is None:
            raise InputError(f"in {self.model_type} {self._form.no_norm}")
        if not (name := norm.module(index)):
            return factors
        gain = self.weights.tensor(f"{name}.{norm.gain}", 1).astype(float) + (norm.kind == "gemma")
        factors = factors * gain
        return factors - factors.mean(axis=-1, keepdims=True) if norm.kind == "layer" else factors

    def _check_sizes(
        self, config: Mapping[str, Any], total: int, heads: int, left: np.ndarray, right: np.ndarray
    ) -> None:
        """Compare with what the config implies, so that a wrong number of heads cannot pass."""
        size = config.get("head_dim") or config.get("d_kv") or config.get("d_head")
        if (
            not size
            and self._form.free_head_size
            and {"num_key_value_heads", "heads"} & set(config)
        ):
            size = left.shape[1]
        size = size or left.shape[2] // total
        if left.shape[:2] != (heads, size) or right.shape[1] != size or heads % len(right):
            raise ValueError("the sizes differ")

    def layer(self, name: str, circuit: str = "qk", fold_norm: bool = False) -> Layer:
        """Read one layer."""
        stack, index = self.layers[name]
        modules, config = stack.modules(index), self.settings(stack)
        if shown := stack.packing.heads(self.weights, modules):
            config = {"heads": shown} | config
        heads = total = self._count(config, "heads", stack.heads_key)
        keys = shared = self._count(config, "num_key_value_heads", "heads", stack.heads_key)
        try:
            pruned = (config.get("pruned_heads") or {}).items()
            gone = {int(layer): [*map(int, own)] for layer, own in pruned}.get(index, [])
            kept = [head for head in range(total) if head not in gone]
            heads, keys = len(kept), len(kept) if shared == total else shared
            if not kept:
                return Layer(np.zeros((0, 1, 1)), np.zeros((0, 1, 1)), [])
            packed = Packed(self.weights, modules, heads, keys, config.get("n_embd"))
            left, right = stack.packing.factors(packed, circuit)
            self._check_sizes(config, total, heads, left, right)
            if circuit == "ov" and stack.output_gain:
                left = left * self.weights.tensor(stack.output_gain.format(index), 1).astype(float)
            if fold_norm:
                left = self._folded(left, stack.norm, index) if circuit == "qk" else left
                right = self._folded(right, stack.source_norm or stack.norm, index)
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
