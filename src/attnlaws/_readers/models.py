"""Finds a model's config and weights: from a saved model, a training checkpoint or a PEFT adapter."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from attnlaws._readers.errors import InputError
from attnlaws._readers.locations import Location
from attnlaws._readers.tensors import training_state
from attnlaws._readers.weights import ADAPTER_FILES, MODEL_FILES, Index, Weights, index_of

_STEP_KEYS = ("iter_num", "global_step", "step")
# These start from a changed base model, or change which layers there are.
_CHANGED_BASE = re.compile("pissa|olora|corda|loftq|lora_ga")
_UNKNOWN_OPTIONS = ("use_dora", "layer_replication", "target_parameters", "alora_invocation_tokens")


class Model(NamedTuple):
    """A model, and the step of training that it was saved at, if that is known."""

    config: dict[str, Any]
    weights: Weights
    step: int | None


def _check_adapter(name: str, lora: Mapping[str, Any]) -> None:
    if (kind := str(lora.get("peft_type", "LORA"))).upper() != "LORA":
        raise InputError(f"{name} is an adapter of the kind {kind}; only LoRA can be merged here")
    options = [option for option in _UNKNOWN_OPTIONS if lora.get(option)]
    options += _CHANGED_BASE.findall(str(lora.get("init_lora_weights")).lower())
    if options:
        raise InputError(f"{name} uses {options[0]}; merge it with PEFT and give the merged model")


def _base_of(location: Location, lora: Mapping[str, Any]) -> Location:
    if not isinstance(name := lora.get("base_model_name_or_path"), str) or not name:
        raise InputError(
            f"{location.name} is an adapter, so base_model_name_or_path must name its base"
        )
    try:
        local = Path(name := location.beside(name)).exists()
        return Location(name, None if local else lora.get("revision"))
    except InputError as error:
        advice = "give base_model_name_or_path under config"
        raise InputError(f"the base of the adapter {location.name}: {error}; {advice}") from None


def _step(location: Location, state: Mapping[str, Any]) -> int | None:
    """Take what the checkpoint says, or else the last number in its name."""
    found = [state[key] for key in _STEP_KEYS if type(state.get(key)) is int]
    own = location.revision or "" if location.on_hub else Path(location.name).name
    return next(iter([*found, *map(int, re.findall(r"\d+", own)[-1:])]), None)


def open_model(location: Location, given: Mapping[str, Any]) -> Model:
    """`given` settings override those of config.json and adapter_config.json."""
    config = location.mapping("config.json")
    lora = None if location.on_hub and config else location.mapping("adapter_config.json")
    state = training_state(location.file) if location.file else {}
    adapter: Index = {}
    if location.file:
        base = index_of(location, MODEL_FILES)
        if lora is not None and location.file.name in ADAPTER_FILES:
            base, adapter = {}, base
    else:
        base = index_of(location, MODEL_FILES)
        adapter = {} if lora is None else index_of(location, ADAPTER_FILES)
    _check_adapter(location.name, lora := (lora or {}) | dict(given))
    if adapter and not base:
        under = _base_of(location, lora)
        config, base = under.mapping("config.json"), index_of(under, MODEL_FILES)
    if isinstance(arguments := state.get("model_args"), dict) and "n_head" in arguments:
        config = arguments | {"model_type": "gpt2"}  # nanoGPT's
    if config is None and "model_type" not in given:
        raise InputError(
            f"{location.name} has no config.json, which must name the architecture; "
            "or give --model-type and --heads"
        )
    if not base:
        raise InputError(f"{location.name} has none of {', '.join(MODEL_FILES)} or their shards")
    weights = Weights(location.name, base, adapter, lora)
    return Model((config or {}) | dict(given), weights, _step(location, state))
