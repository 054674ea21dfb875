"""The libraries that people build their own models with. Their files seldom name an architecture."""

import re
from collections.abc import Mapping
from typing import Any

from attnlaws._readers.layouts import Architecture, Norm, NormKind, Stack
from attnlaws._readers.packing import Fused, HeadByHead, Separate
from attnlaws._readers.weights import START, Weights

_TORCH = re.compile(r"(.+)\.(in|q)_proj_weight")


def _in_order(stems: list[str]) -> list[str]:
    """A safetensors file sorts its names as text, which puts layer 10 before layer 2."""
    starts = [re.split(r"\.\d", stem)[0] for stem in stems]
    places = {
        stem: (starts.index(start), [*map(int, re.findall(r"\d{1,9}", stem))])
        for stem, start in zip(stems, starts, strict=True)
    }
    return sorted(stems, key=places.__getitem__)


def _shared(names: list[list[str]]) -> int:
    alike = [len(set(parts)) == 1 for parts in zip(*names, strict=False)]
    return [*alike, False].index(False)


def _short_names(stems: list[str]) -> list[str]:
    """Drop what all names start and end with."""
    parts = [stem.split(".") for stem in stems]
    start = _shared(parts)
    end = _shared([own[start:][::-1] for own in parts])
    names = [".".join(own[start : len(own) - end]) for own in parts]
    return names if all(names) else [str(place) for place in range(len(stems))]


def _torch_norm(stem: str, stems: list[str], norm_first: Any) -> Norm | None:
    """Only nn.TransformerEncoder is known, and its weights do not show where its norms act."""
    found = re.fullmatch(r"(.*layers)\.(\d+)\.self_attn", stem)
    if not found or type(norm_first) is not bool or any("multihead_attn" in s for s in stems):
        return None
    layers, index = found[1], int(found[2])
    name = f"{layers}.{index}.norm1" if norm_first else f"{layers}.{index - 1}.norm2"
    return Norm(name, "layer", name if norm_first or index else None)


def torch_modules(config: Mapping[str, Any], weights: Weights) -> tuple[Architecture, ...]:
    """Each nn.MultiheadAttention is a layer, whatever the model calls it."""
    matches = filter(None, (_TORCH.fullmatch(f"{START}.{name}") for name in weights.names()))
    fused = {found[1]: found[2] == "in" for found in matches} or {START: True}
    stems = _in_order(list(fused))
    stacks = tuple(
        Stack(
            stem,
            "in_proj_weight out_proj"
            if fused[stem]
            else "q_proj_weight k_proj_weight v_proj_weight out_proj",
            _torch_norm(stem, stems, config.get("norm_first")),
            "nhead",
            label=label,
            packing=Fused() if fused[stem] else Separate(),
        )
        for stem, label in zip(stems, _short_names(stems), strict=True)
    )
    no_norm = (
        "the weights do not show which norm precedes attention; for an nn.TransformerEncoder, "
        "give norm_first=true or false under config"
    )
    return (Architecture(stacks, free_names=True, no_norm=no_norm),)


def _norm_kind(weights: Weights, bias: str) -> NormKind:
    return "layer" if weights.find(bias) else "rms"


def timm(config: Mapping[str, Any], weights: Weights) -> tuple[Architecture, ...]:
    """Its VisionTransformer, and the models that share its blocks, such as DeiT and BEiT."""
    gains = ("blocks.{}.ls1.gamma", "blocks.{}.gamma_1")
    norm_after = "_rpn" in str(config.get("architecture"))
    norm = Norm("blocks.{}.norm1", _norm_kind(weights, "blocks.0.norm1.bias"))
    stack = Stack(
        "blocks.{}.attn",
        "qkv proj",
        None if norm_after else norm,
        "num_heads",
        "depth",
        packing=Fused(),
        output_gain=next((gain for gain in gains if weights.find(gain.format(0))), ""),
        output_norm=norm_after,
        section="model_args",
    )
    return (Architecture((stack,), "attn_pool decoder_blocks", free_head_size=True),)


def transformer_lens(config: Mapping[str, Any], weights: Weights) -> tuple[Architecture, ...]:
    """A HookedTransformer or HookedEncoder, or the TransformerBridge that has replaced them."""
    bridge = bool(weights.find("blocks.0.attn.q.weight"))
    grouped = bool(weights.find("blocks.0.attn._W_K"))
    norm = Norm("blocks.{}.ln1", _norm_kind(weights, "blocks.0.ln1.b"), gain="w")
    if weights.find("embed.ln.w") and not weights.find("ln_final.w"):
        norm = norm._replace(name="blocks.{before}.ln2", first="embed.ln")  # as in BERT
    stack = Stack(
        "blocks.{}.attn",
        "q k v o" if bridge else "W_Q _W_K _W_V W_O" if grouped else "W_Q W_K W_V W_O",
        norm if weights.find("blocks.0.ln1.w") else None,
        "n_heads",
        "n_layers",
        packing=Separate() if bridge else HeadByHead(),
        output_norm=any(".ln1_post." in name for name in weights.names()),
    )
    no_norm = (
        "a bridge's weights do not show which kind of norm it has, so none can be folded"
        if bridge
        else "this model has no norm with a gain; any that it had is folded in already"
    )
    return (Architecture((stack,), free_head_size=True, no_norm=no_norm),)


def library_of(config: Mapping[str, Any], weights: Weights) -> str | None:
    """Return the library that these names are particular to."""
    names = [f".{name}" for name in weights.names()]

    def has(*endings: str) -> bool:
        return any(name.endswith(endings) for name in names)

    if has(".in_proj_weight", ".q_proj_weight"):
        return "multihead_attention"
    if has(".blocks.0.attn.W_Q") or (has(".blocks.0.attn.q.weight") and has(".unembed.weight")):
        return "transformer_lens"
    # Many models call a matrix qkv, and not all of them order it as timm does.
    of_timm = "architecture" in config or has(
        ".patch_embed.proj.weight", ".blocks.0.mlp.fc1.weight"
    )
    return "timm" if of_timm and has(".blocks.0.attn.qkv.weight") else None
