"""A model of each family, with two layers of four heads."""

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
TINY = {
    "gpt2": {"n_embd": 24, "n_head": 4, "n_layer": 2, "vocab_size": 50},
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
    "dinov2": IMAGES,
    "whisper": {"d_model": 24, "vocab_size": 50, "pad_token_id": 0, "max_source_positions": 4}
    | {
        f"{side}_{key}": size
        for side in ("encoder", "decoder")
        for key, size in (("layers", 2), ("attention_heads", 4), ("ffn_dim", 8))
    },
}


def tiny(kind):
    torch.manual_seed(0)
    return transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(kind, **TINY[kind])
    ).eval()
