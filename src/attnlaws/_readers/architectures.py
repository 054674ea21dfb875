"""Where each architecture keeps its query and key weights, and how they split into heads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

#: Takes a layer's tensors and the numbers of query and key heads; returns Q and K as (out, in).
Split = Callable[[list[np.ndarray], int, int], tuple[np.ndarray, np.ndarray]]


def _separate(tensors: list[np.ndarray], _heads: int, _keys: int) -> tuple[np.ndarray, np.ndarray]:
    return tensors[0], tensors[1]


def _blocks(tensors: list[np.ndarray], heads: int, keys: int) -> tuple[np.ndarray, np.ndarray]:
    """All queries, then all keys, then all values."""
    dim = tensors[0].shape[1]
    by_head = tensors[0].reshape(heads + 2 * keys, -1, dim)
    return by_head[:heads].reshape(-1, dim), by_head[heads : heads + keys].reshape(-1, dim)


def _transposed_blocks(
    tensors: list[np.ndarray], heads: int, keys: int
) -> tuple[np.ndarray, np.ndarray]:
    return _blocks([tensors[0].T], heads, keys)


def _interleaved(
    tensors: list[np.ndarray], heads: int, _keys: int
) -> tuple[np.ndarray, np.ndarray]:
    """Query, key and value of the first head, then of the second, and so on."""
    dim = tensors[0].shape[1]
    by_head = tensors[0].reshape(heads, 3, -1, dim)
    return by_head[:, 0].reshape(-1, dim), by_head[:, 1].reshape(-1, dim)


class Stack(NamedTuple):
    """A series of attention layers. Names are the ends of tensor names, with {} for the layer."""

    label: str
    count_keys: tuple[str, ...]  # config keys for the number of layers, in order of preference
    names: tuple[str, ...]


class Architecture(NamedTuple):
    """One family of models."""

    heads_key: str
    stacks: tuple[Stack, ...]
    split: Split = _separate


def _plain(
    stem: str,
    parts: str,
    split: Split = _separate,
    keys: str = "num_attention_heads num_hidden_layers",
) -> Architecture:
    heads, layers = keys.split()
    names = tuple(f"{stem}.{part}.weight" for part in parts.split())
    return Architecture(heads, (Stack("", (layers,), names),), split)


def _t5(label: str, stem: str, *count_keys: str) -> Stack:
    return Stack(label, count_keys, (f"{stem}.q.weight", f"{stem}.k.weight"))


_BERT = _plain("encoder.layer.{}.attention.self", "query key")
_LLAMA = _plain("layers.{}.self_attn", "q_proj k_proj")
_T5 = Architecture(
    "num_heads",
    (
        _t5("encoder", "encoder.block.{}.layer.0.SelfAttention", "num_layers"),
        _t5(
            "decoder", "decoder.block.{}.layer.0.SelfAttention", "num_decoder_layers", "num_layers"
        ),
        _t5(
            "cross", "decoder.block.{}.layer.1.EncDecAttention", "num_decoder_layers", "num_layers"
        ),
    ),
)

#: By the `model_type` of config.json.
ARCHITECTURES = {
    "gpt2": _plain("h.{}.attn", "c_attn", _transposed_blocks, "n_head n_layer"),
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "distilbert": _plain("transformer.layer.{}.attention", "q_lin k_lin", keys="n_heads n_layers"),
    "vit": _plain("encoder.layer.{}.attention.attention", "query key"),
    "t5": _T5,
    "llama": _LLAMA,
    "mistral": _LLAMA,
    "qwen2": _LLAMA,
    "gemma": _LLAMA,
    "phi3": _plain("layers.{}.self_attn", "qkv_proj", _blocks),
    "gpt_neox": _plain("layers.{}.attention", "query_key_value", _interleaved),
}
