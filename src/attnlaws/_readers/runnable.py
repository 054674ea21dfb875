"""Has transformers build a model around weights that were read here. No checkpoint's code is run."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple

import torch

from attnlaws._core.machine import check_room
from attnlaws._readers.checkpoints import Checkpoint
from attnlaws._readers.errors import InputError
from attnlaws._readers.locations import Location
from attnlaws._readers.merging import whole_model

Objective = Literal["next token", "masked token"]
#: Of models with several parts, the one that reads text.
_TEXT_PART = {"gemma3": "gemma3_text", "clip": "clip_text_model"}
_ENCODERS = {"t5": "T5EncoderModel", "clip_text_model": "CLIPTextModel"}
_UNUSED = ("pooler.", "contact_head.", "inv_freq")
_GENERIC = ("PreTrainedTokenizerFast", "TokenizersBackend")


class Runnable(NamedTuple):
    """A model in float32. It has an objective only if it was saved with the head for one."""

    model: Any
    objective: Objective | None


def transformers_library() -> Any:
    """Import the optional library."""
    if find_spec("transformers") is None:
        raise InputError(
            "running a model on text needs the extra attnlaws[models]: "
            'run `pip install ".[models]"` in the checkout, or `pip install "transformers>=5"`'
        )
    import transformers

    return transformers


@contextmanager
def running(what: str) -> Iterator[None]:
    """Keep the library's reports off the screen, and give its errors of every type one form."""
    logging = transformers_library().logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(f"transformers cannot {what}: {detail}") from error
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def _without_code(config: Mapping[str, Any]) -> dict[str, Any]:
    """A config can name code to fetch: its own classes, or kernels on the hub."""
    return {
        key: _without_code(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not str(key).startswith("_")
        and "implementation" not in str(key)
        and key not in ("auto_map", "model_type", "dtype", "torch_dtype")
    }


def _config(checkpoint: Checkpoint) -> Any:
    if (stated := checkpoint.homes[-1].mapping("config.json")) is None:
        raise InputError(
            f"to run on text, {checkpoint.source} needs the config.json of transformers"
        )
    stack, _ = next(iter(checkpoint.layers.values()))
    values = _without_code(checkpoint.settings(stack)) | {"use_cache": False, "return_dict": True}
    if heads := values.pop("heads", None):
        values[stack.heads_key] = heads
    kind = stated.get("model_type") or checkpoint.model_type
    return transformers_library().AutoConfig.for_model(_TEXT_PART.get(kind, kind), **values)


def limits_of(checkpoint: Checkpoint) -> tuple[int, int]:
    """Return how many tokens an input may have, and how many the vocabulary has."""
    with running(f"read the config of {checkpoint.source}"):
        config = _config(checkpoint)
        # RoBERTa and its relatives count their positions from 2.
        return getattr(config, "max_position_embeddings", sys.maxsize) - 2, config.vocab_size


def _class_of(config: Any) -> tuple[Any, Objective | None]:
    library = transformers_library()
    if config.model_type in _ENCODERS:
        return getattr(library, _ENCODERS[config.model_type]), None
    if type(config) in library.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", 0):
        return library.MODEL_FOR_MASKED_LM_MAPPING[type(config)], "masked token"
    return library.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)], "next token"


def _state(checkpoint: Checkpoint, base: str) -> dict[str, torch.Tensor]:
    """Name the tensors as the library does, whatever module a trainer had wrapped the model in."""
    prefix, state = checkpoint.prefix(), {}
    wrapper = prefix.removesuffix(".").rpartition(".")[0] + "."
    for name, values in whole_model(checkpoint.weights, checkpoint.model_type == "gpt2"):
        inside = prefix and name.startswith(prefix)
        own = f"{base}.{name.removeprefix(prefix)}" if inside else name.removeprefix(wrapper)
        state[own] = torch.from_numpy(values)
    return state


def _mpnet_attention(
    module: Any,
    kernel: Callable[..., Any],
    hidden_states: torch.Tensor,
    attention_mask: Any = None,
    position_bias: Any = None,
    *_: Any,
    **__: Any,
) -> tuple[torch.Tensor]:
    """MPNet's own attention cannot be given another kernel."""
    heads = (
        part(hidden_states).unflatten(-1, (module.num_attention_heads, -1)).transpose(1, 2)
        for part in (module.q, module.k, module.v)
    )
    mixed, _ = kernel(module, *heads, attention_mask, position_bias=position_bias)
    return (module.o(mixed.flatten(2)),)


def load_model(checkpoint: Checkpoint, kernel: Callable[..., Any]) -> Runnable:
    """Return the model, with `kernel` as its attention function."""
    library = transformers_library()
    with running(f"load {checkpoint.source}"):
        library.AttentionInterface.register("attnlaws", kernel)
        library.AttentionMaskInterface.register(
            "attnlaws", library.AttentionMaskInterface()["eager"]
        )
        kind, objective = _class_of(config := _config(checkpoint))
        with torch.device("meta"):
            size = kind(_config(checkpoint)).num_parameters()
    check_room(f"running {checkpoint.source} in float32", 4 * size)
    with running(f"load {checkpoint.source}"):
        model, report = kind.from_pretrained(
            None,
            config=config,
            state_dict=_state(checkpoint, kind.base_model_prefix),
            dtype=torch.float32,
            attn_implementation="eager" if config.model_type == "mpnet" else "attnlaws",
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
    lacking = [*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])]
    lacking = sorted(name for name in lacking if not any(part in name for part in _UNUSED))
    body = f"{kind.base_model_prefix}." if objective else ""
    if needed := [name for name in lacking if name.startswith(body)]:
        raise InputError(
            f"{checkpoint.source} cannot be run: its config asks for {needed[0]}, "
            "which is missing or has another shape"
        )
    for module in model.modules():
        if type(module).__name__ == "MPNetSelfAttention":
            module.forward = partial(_mpnet_attention, module, kernel)
    return Runnable(model.eval(), None if lacking else objective)


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    """Return the tokenizer that was saved with a model or with an adapter's base, or else None."""
    homes: list[Location] = [place for home in checkpoint.homes for place in home.and_above()]
    # Without its files, the library would make up a tokenizer that knows no words.
    for home in (home for home in homes if home.has_tokenizer()):
        # For some families the library would put their usual tokenizer in place of one's own.
        own = (home.mapping("tokenizer_config.json") or {}).get("tokenizer_class") in _GENERIC
        kind = getattr(transformers_library(), _GENERIC[0] if own else "AutoTokenizer")
        with running(f"load the tokenizer of {home.name}"):
            return kind.from_pretrained(
                **home.as_pretrained(), config=_config(checkpoint), trust_remote_code=False
            )
    return None
