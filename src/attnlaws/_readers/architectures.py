"""Where each architecture keeps its attention weights, and the norm that comes before them."""

from typing import Literal, NamedTuple


class Norm(NamedTuple):
    """The norm that a layer's input has passed. {} is the layer, and {before} the one before it."""

    name: str
    #: A LayerNorm centres. Gemma stores the gain less 1.
    kind: Literal["layer", "rms", "gemma"]
    first: str = ""  # for layer 0, if it differs


class Stack(NamedTuple):
    """A series of attention layers. Names are the ends of tensor names."""

    stem: str
    #: Under the stem: query, key, value and output; or the three in one, and output.
    parts: str
    norm: Norm | None
    heads_key: str = "num_attention_heads"
    count_keys: str = "num_hidden_layers"  # in order of preference
    label: str = ""
    #: For cross attention, the norm before the keys and values.
    source_norm: Norm | None = None


class Architecture(NamedTuple):
    """One way in which a family of models is saved."""

    stacks: tuple[Stack, ...]
    #: A fused matrix has all queries first, unless it goes head by head.
    interleaved: bool = False
    #: The part of config.json that describes these layers, and the names of other parts' tensors.
    section: str = ""
    apart: str = ""
    #: What transformers takes where that part leaves a key out.
    defaults: tuple[tuple[str, int], ...] = ()


#: Under a stem, these change no head's weights.
HARMLESS = (
    r"bias|masked_bias|norm_factor|[kv]_scale|rotary_emb\.\w+|relative_attention_bias\.weight"
    r"|self\.distance_embedding\.weight|(output\.)?LayerNorm\.\w+|[qk]_norm\.weight"
)
_QKVO = "q_proj k_proj v_proj o_proj"


def _one(*stack: str | Norm | None, **options: str) -> Architecture:
    return Architecture((Stack(*stack, **options),))  # type: ignore[arg-type]


def _llama(kind: Literal["rms", "gemma"]) -> Architecture:
    return _one("layers.{}.self_attn", _QKVO, Norm("layers.{}.input_layernorm", kind))


def _bert(parts: str) -> Architecture:
    norm = Norm("encoder.layer.{before}.output.LayerNorm", "layer", "embeddings.LayerNorm")
    return _one("encoder.layer.{}.attention", parts, norm)


def _vit(layer: str, norm: str, parts: str) -> Architecture:
    return _one(f"{layer}.attention", parts, Norm(f"{layer}.{norm}", "layer"))


def _t5(label: str, place: str, attention: str, counts: str, source: Norm | None = None) -> Stack:
    norm = Norm(f"{place}.layer_norm", "rms")
    return Stack(f"{place}.{attention}", "q k v o", norm, "num_heads", counts, label, source)


def _whisper(label: str, side: str, attention: str, source: Norm | None = None) -> Stack:
    stem, parts = f"{side}.layers.{{}}.{attention}", "q_proj k_proj v_proj out_proj"
    keys = f"{side}_attention_heads", f"{side}_layers"
    return Stack(stem, parts, Norm(f"{stem}_layer_norm", "layer"), *keys, label, source)


_CROSS = "crossattention ln_cross_attn"
_BERT = [_bert("self.query self.key self.value output.dense")._replace(apart=_CROSS)]
_GPT2 = _one("h.{}.attn", "c_attn c_proj", Norm("h.{}.ln_1", "layer"), "n_head", "n_layer")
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
_DISTILBERT = _one(
    "transformer.layer.{}.attention",
    "q_lin k_lin v_lin out_lin",
    Norm("transformer.layer.{before}.output_layer_norm", "layer", "embeddings.LayerNorm"),
    "n_heads",
    "n_layers",
)
_NEOX = _one(
    "layers.{}.attention", "query_key_value dense", Norm("layers.{}.input_layernorm", "layer")
)
_GEMMA3 = _llama("gemma")._replace(
    section="text_config",
    apart="vision_tower",
    defaults=(("num_attention_heads", 8), ("num_key_value_heads", 4), ("head_dim", 256)),
)

#: By the `model_type` of config.json. transformers names some tensors otherwise in memory than on disk.
ARCHITECTURES = {
    "gpt2": [_GPT2._replace(apart=_CROSS)],
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "distilbert": [_DISTILBERT],
    "mpnet": [_bert("attn.q attn.k attn.v attn.o")],
    "vit": [
        _vit("encoder.layer.{}", "layernorm_before", _VIT),
        _vit("layers.{}", "layernorm_before", _QKVO),
    ],
    "dinov2": [_vit("encoder.layer.{}", "norm1", parts) for parts in (_VIT, _QKVO)],
    "t5": [Architecture(_T5)],
    "whisper": [Architecture(_WHISPER)],
    "llama": [_llama("rms")],
    "mistral": [_llama("rms")],
    "qwen2": [_llama("rms")],
    "qwen3": [_llama("rms")],
    "gemma": [_llama("gemma")],
    "gemma2": [_llama("gemma")],
    "gemma3_text": [_llama("gemma")],
    "gemma3": [_GEMMA3],
    "olmo2": [_one("layers.{}.self_attn", _QKVO, None)],
    "phi3": [
        _one("layers.{}.self_attn", "qkv_proj o_proj", Norm("layers.{}.input_layernorm", "rms"))
    ],
    "gpt_neox": [_NEOX._replace(interleaved=True)],
}
