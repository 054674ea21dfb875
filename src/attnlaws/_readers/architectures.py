"""Where each family of models keeps its attention weights, and the norms and gains around them."""

from collections.abc import Mapping
from typing import Any

from attnlaws._readers import own_models
from attnlaws._readers.layouts import Always, Architecture, Family, Norm, NormKind, Stack
from attnlaws._readers.packing import Fused, FusedByKeyHead, FusedEitherWay
from attnlaws._readers.weights import Weights

#: Under a stem, these change no head's weights.
HARMLESS = (
    r"bias|masked_bias|norm_factor|[kv]_scale|rotary_emb\.\w+|relative_attention_bias\.weight"
    r"|self\.distance_embedding\.weight|(output\.)?LayerNorm\.\w+|[qk]_norm\.(weight|bias|w)"
    r"|in_proj_bias|bias_[kv]|[qkv]_bias|relative_position_\w+"  # torch and timm
    r"|_?b_[QKVO]|mask|IGNORE|rotary_(sin|cos)"  # TransformerLens
)
_QKVO = "q_proj k_proj v_proj o_proj"
_QKV_OUT = "q_proj k_proj v_proj out_proj"
_BERT_PARTS = "self.query self.key self.value output.dense"
_CROSS = "crossattention ln_cross_attn"


def _of(*stacks: Stack, **options: Any) -> Always:
    return Always((Architecture(stacks, **options),))


def _renamed(*stacks: Stack) -> Always:
    """transformers names some tensors otherwise in memory than on disk."""
    return Always(tuple(Architecture((stack,)) for stack in stacks))


def _llama(kind: NormKind | None, apart: str = "", **options: Any) -> Always:
    norm = Norm("layers.{}.input_layernorm", kind) if kind else None
    stack = Stack("layers.{}.self_attn", _QKVO, norm, **options)
    return _of(stack, apart=apart, free_head_size=True)


def _bert(parts: str, first: str | None = "embeddings.LayerNorm") -> Stack:
    norm = Norm("encoder.layer.{before}.output.LayerNorm", "layer", first)
    return Stack("encoder.layer.{}.attention", parts, norm)


def _gpt(**options: Any) -> Always:
    norm = Norm("h.{}.ln_1", "layer")
    stack = Stack("h.{}.attn", "c_attn c_proj", norm, "n_head", "n_layer", **options)
    return _of(stack, apart=_CROSS)


def _vit(layer: str, norm: str, parts: str, gain: str = "") -> Stack:
    return Stack(f"{layer}.attention", parts, Norm(f"{layer}.{norm}", "layer"), output_gain=gain)


def _t5(label: str, place: str, attention: str, counts: str, source: Norm | None = None) -> Stack:
    norm = Norm(f"{place}.layer_norm", "rms")
    return Stack(f"{place}.{attention}", "q k v o", norm, "num_heads", counts, label, source)


def _whisper(label: str, side: str, attention: str, source: Norm | None = None) -> Stack:
    stem = f"{side}.layers.{{}}.{attention}"
    keys = f"{side}_attention_heads", f"{side}_layers"
    return Stack(stem, _QKV_OUT, Norm(f"{stem}_layer_norm", "layer"), *keys, label, source)


def _clip(layer: str = "encoder.layers.{}", **options: Any) -> Stack:
    return Stack(f"{layer}.self_attn", _QKV_OUT, Norm(f"{layer}.layer_norm1", "layer"), **options)


def _clip_tower(side: str, heads: int) -> Stack:
    layer, defaults = f"{side}_model.encoder.layers.{{}}", (("num_attention_heads", heads),)
    return _clip(layer, label=side, section=f"{side}_config", defaults=defaults)


def _electra(config: Mapping[str, Any], weights: Weights) -> tuple[Architecture, ...]:
    """The small models project their embeddings after the norm."""
    first = None if weights.find("embeddings_project.weight") else "embeddings.LayerNorm"
    return _of(_bert(_BERT_PARTS, first), apart=_CROSS).forms


def _falcon(config: Mapping[str, Any], weights: Weights) -> tuple[Architecture, ...]:
    """Some models have one norm for the attention and another for the MLP."""
    norm = Norm(
        "h.{}.ln_attn" if weights.find("h.0.ln_attn.weight") else "h.{}.input_layernorm", "layer"
    )
    return _of(
        Stack("h.{}.self_attention", "query_key_value dense", norm, packing=FusedByKeyHead())
    ).forms


def _opt(config: Mapping[str, Any], weights: Weights) -> tuple[Architecture, ...]:
    """OPT-350M has its norms after the attention, and therefore none at the end."""
    if config.get("do_layer_norm_before", bool(weights.find("decoder.final_layer_norm.weight"))):
        norm = Norm("decoder.layers.{}.self_attn_layer_norm", "layer")
    else:
        norm = Norm("decoder.layers.{before}.final_layer_norm", "layer", None)
    return _of(Stack("decoder.layers.{}.self_attn", _QKV_OUT, norm)).forms


_VIT = "attention.query attention.key attention.value output.dense"
_DECODER = "num_decoder_layers num_layers"
_T5 = (
    _t5("encoder", "encoder.block.{}.layer.0", "SelfAttention", "num_layers"),
    _t5("decoder", "decoder.block.{}.layer.0", "SelfAttention", _DECODER),
    _t5(
        "cross",
        "decoder.block.{}.layer.1",
        "EncDecAttention",
        _DECODER,
        Norm("encoder.final_layer_norm", "rms"),
    ),
)
_WHISPER = (
    _whisper("encoder", "encoder", "self_attn"),
    _whisper("decoder", "decoder", "self_attn"),
    _whisper("cross", "decoder", "encoder_attn", Norm("encoder.layer_norm", "layer")),
)
_DISTILBERT = Stack(
    "transformer.layer.{}.attention",
    "q_lin k_lin v_lin out_lin",
    Norm("transformer.layer.{before}.output_layer_norm", "layer", "embeddings.LayerNorm"),
    "n_heads",
    "n_layers",
)
_ESM = _bert(_BERT_PARTS)._replace(norm=Norm("encoder.layer.{}.attention.LayerNorm", "layer"))
_MODERNBERT = Stack(
    "layers.{}.attn",
    "Wqkv Wo",
    Norm("layers.{}.attn_norm", "layer", "embeddings.norm"),
    packing=Fused(),
)
_NEOX = Stack(
    "layers.{}.attention",
    "query_key_value dense",
    Norm("layers.{}.input_layernorm", "layer"),
    packing=FusedByKeyHead(),
)
_PHI3 = Stack(
    "layers.{}.self_attn",
    "qkv_proj o_proj",
    Norm("layers.{}.input_layernorm", "rms"),
    packing=Fused(),
)
_GEMMA3 = _llama(
    "gemma",
    "vision_tower",
    output_norm=True,
    section="text_config",
    defaults=(("num_attention_heads", 8), ("num_key_value_heads", 4), ("head_dim", 256)),
)

#: These cannot be run on a text: they read something else, or transformers does not build them.
NOT_FOR_TEXT = (
    *("vit", "dinov2", "clip_vision_model", "whisper"),
    *("multihead_attention", "timm", "timm_wrapper", "transformer_lens"),
)
#: By the `model_type` of config.json. Families that are equal here arrange their weights alike.
ARCHITECTURES: dict[str, Family] = {
    "gpt2": _gpt(packing=FusedEitherWay()),
    "gpt_bigcode": _gpt(packing=FusedByKeyHead()),
    "gpt_neox": _of(_NEOX),
    "opt": _opt,
    "falcon": _falcon,
    **dict.fromkeys(("llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3_moe"), _llama("rms")),
    "gemma": _llama("gemma"),
    **dict.fromkeys(("gemma2", "gemma3_text"), _llama("gemma", output_norm=True)),
    "gemma3": _GEMMA3,
    "olmo2": _llama(None, output_norm=True),
    "phi3": _of(_PHI3),
    **dict.fromkeys(("bert", "roberta", "xlm-roberta"), _of(_bert(_BERT_PARTS), apart=_CROSS)),
    "distilbert": _of(_DISTILBERT),
    "electra": _electra,
    "esm": _of(_ESM),
    "modernbert": _of(_MODERNBERT),
    "mpnet": _of(_bert("attn.q attn.k attn.v attn.o")),
    "vit": _renamed(
        _vit("encoder.layer.{}", "layernorm_before", _VIT),
        _vit("layers.{}", "layernorm_before", _QKVO),
    ),
    "dinov2": _renamed(
        *(
            _vit("encoder.layer.{}", "norm1", parts, "encoder.layer.{}.layer_scale1.lambda1")
            for parts in (_VIT, _QKVO)
        )
    ),
    "clip": _of(_clip_tower("text", 8), _clip_tower("vision", 12)),
    **dict.fromkeys(("clip_text_model", "clip_vision_model"), _of(_clip())),
    "t5": _of(*_T5, free_head_size=True),
    "whisper": _of(*_WHISPER),
    "multihead_attention": own_models.torch_modules,
    **dict.fromkeys(("timm", "timm_wrapper"), own_models.timm),
    "transformer_lens": own_models.transformer_lens,
}
