"""A model of each family, with two layers of four heads."""

import numpy as np
import tokenizers
import torch
import transformers

SIZES = {
    "hidden_size": 24,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
    "intermediate_size": 8,
    "vocab_size": 50,
}
GROUPED = SIZES | {"num_key_value_heads": 2, "head_dim": 10, "pad_token_id": 0}
IMAGES = SIZES | {"image_size": 8, "patch_size": 4}
GPT = {"n_embd": 24, "n_head": 4, "n_layer": 2, "vocab_size": 50}
SPECIAL = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
#: By the family, and after a space by its variant.
TINY = {
    "gpt2": GPT,
    "bert": SIZES,
    "roberta": SIZES,
    "xlm-roberta": SIZES,
    "distilbert": {"dim": 24, "n_heads": 4, "n_layers": 2, "hidden_dim": 8, "vocab_size": 50},
    "vit": IMAGES,
    "t5": {"d_model": 24, "d_kv": 10, "num_heads": 4, "num_layers": 2, "d_ff": 8, "vocab_size": 50},
    "llama": GROUPED,
    "mistral": GROUPED,
    "qwen2": GROUPED,
    "gemma": GROUPED,
    "phi3": GROUPED,
    "gpt_neox": SIZES,
    **dict.fromkeys(("qwen3", "gemma2", "gemma3_text", "olmo2"), GROUPED),
    "gemma3": {"text_config": GROUPED, "vision_config": IMAGES, "mm_tokens_per_image": 4},
    "mpnet": SIZES,
    "esm": SIZES | {"position_embedding_type": "rotary", "pad_token_id": 1, "mask_token_id": 4},
    "electra": SIZES | {"embedding_size": 24},
    "electra projected": SIZES | {"embedding_size": 12},
    "modernbert": SIZES | SPECIAL | {"cls_token_id": 2, "sep_token_id": 3, "local_attention": 16},
    "opt": SIZES | {"ffn_dim": 8},
    "opt post-norm": SIZES | {"ffn_dim": 8, "do_layer_norm_before": False},
    "falcon": SIZES,
    "falcon alibi": SIZES | {"multi_query": False, "alibi": True, "parallel_attn": False},
    "falcon grouped": SIZES | {"new_decoder_architecture": True, "num_kv_heads": 2},
    "gpt_bigcode": GPT,
    "gpt_bigcode multi-head": GPT | {"multi_query": False},
    "mixtral": GROUPED | {"num_local_experts": 3},
    "qwen3_moe": GROUPED | {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 8},
    "clip": {"text_config": SIZES | SPECIAL, "vision_config": IMAGES},
    "clip_text_model": SIZES | SPECIAL,
    "clip_vision_model": IMAGES,
    "dinov2": IMAGES,
    "whisper": {"d_model": 24, "vocab_size": 50, "pad_token_id": 0, "max_source_positions": 4}
    | {
        f"{side}_{key}": size
        for side in ("encoder", "decoder")
        for key, size in (("layers", 2), ("attention_heads", 4), ("ffn_dim", 8))
    },
}


def tiny(kind, build=transformers.AutoModel.from_config, **changes):
    torch.manual_seed(0)
    return build(transformers.AutoConfig.for_model(kind.split()[0], **TINY[kind] | changes)).eval()


def words(count, seed=0):
    """Return a text in which each word is one token."""
    return " ".join(f"w{number}" for number in np.random.default_rng(seed).integers(5, 50, count))


def tokenizer():
    """Like BERT's, it puts a token before and after a text."""
    special = {f"{name}_token": f"[{name}]" for name in ("pad", "unk", "bos", "eos", "mask")}
    vocabulary = [*special.values(), *(f"w{number}" for number in range(5, 50))]
    model = tokenizers.models.WordLevel({word: i for i, word in enumerate(vocabulary)}, "[unk]")
    inner = tokenizers.Tokenizer(model)
    inner.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    inner.post_processor = tokenizers.processors.TemplateProcessing(
        "[bos] $A [eos]", special_tokens=[("[bos]", 2), ("[eos]", 3)]
    )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, **special)


MASKED = ("bert", "roberta", "xlm-roberta", "distilbert", "mpnet", "esm", "electra", "modernbert")
HEADLESS = ("t5", "clip", "clip_text_model")


@torch.no_grad()
def language_model(kind, **changes):
    """A model with its head, its own plain attention, and weights that make that far from uniform."""
    family = kind.split()[0]
    auto = (
        transformers.AutoModelForMaskedLM if family in MASKED else transformers.AutoModelForCausalLM
    )
    auto = transformers.AutoModel if family in HEADLESS else auto
    model = tiny(
        kind, lambda config: auto.from_config(config, attn_implementation="eager"), **changes
    )
    for weight in model.parameters():
        weight += torch.randn_like(weight) / (8 if family == "t5" else 4)
    return model


def save_with_tokenizer(model, folder):
    model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder
