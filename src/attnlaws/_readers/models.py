"""Finds a model's config and weights: from a saved model, a training checkpoint or a PEFT adapter."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from attnlaws._readers.architectures import ARCHITECTURES
from attnlaws._readers.errors import InputError
from attnlaws._readers.locations import Location
from attnlaws._readers.own_models import library_of
from attnlaws._readers.steps import step_of
from attnlaws._readers.tensors import other_copies, training_state
from attnlaws._readers.weights import ADAPTER_FILES, MODEL_FILES, Index, Weights, index_of

# Other starts, such as PiSSA's, change the base model.
_PLAIN_STARTS = ("none", "true", "false", "gaussian", "eva", "orthogonal")
_UNKNOWN_OPTIONS = re.compile(
    r"use_(?!rslora)\w*ora|(?!eva_|megatron_)\w+_config"
    r"|layer_replication|target_parameters|alora_invocation_tokens"
)


class Model(NamedTuple):
    """A model, and the step of training that it was saved at, if that is known."""

    config: dict[str, Any]
    weights: Weights
    step: int | None
    notes: list[str]
    #: Where its other files may be: with it, or with the base of an adapter.
    homes: tuple[Location, ...]


def _check_adapter(name: str, lora: Mapping[str, Any]) -> None:
    if (kind := str(lora.get("peft_type", "LORA"))).upper() != "LORA":
        raise InputError(f"{name} is an adapter of the kind {kind}; only LoRA can be merged here")
    start = str(lora.get("init_lora_weights")).lower()
    options = [start] * (start not in _PLAIN_STARTS)
    options += [key for key, value in lora.items() if value and _UNKNOWN_OPTIONS.fullmatch(key)]
    if options:
        raise InputError(f"{name} uses {options[0]}; merge it with PEFT and give the merged model")


def _base_of(location: Location, lora: Mapping[str, Any]) -> Location:
    if not isinstance(name := lora.get("base_model_name_or_path"), str) or not name:
        raise InputError(
            f"{location.name} is an adapter, so base_model_name_or_path must name its base"
        )
    try:
        local = Path(name := location.beside(name)).expanduser().exists()
        return Location(name, None if local else lora.get("revision"))
    except InputError as error:
        advice = "give base_model_name_or_path under config"
        raise InputError(f"the base of the adapter {location.name}: {error}; {advice}") from None


def _check_family(name: str, stated: Any, given: Any) -> None:
    """Families that name their weights alike may still arrange them differently."""
    if stated and given and stated != given:
        layout = ARCHITECTURES.get(str(stated))
        if layout is None or layout != ARCHITECTURES.get(str(given)):
            advice = "leave model_type out" if layout else "that family is not supported"
            raise InputError(
                f"{name}: its config names the architecture {stated!r}, whose weights may be "
                f"arranged otherwise than those of {given!r}; {advice}"
            )


def open_model(location: Location, given: Mapping[str, Any]) -> Model:
    """`given` settings override those of config.json and adapter_config.json."""
    config, lora = location.mapping("config.json"), location.mapping("adapter_config.json")
    state = training_state(location.file) if location.file else {}
    base = index_of(location, MODEL_FILES)
    adapter: Index = {} if location.file else index_of(location, ADAPTER_FILES)
    if location.file and lora is not None and location.file.name in ADAPTER_FILES:
        base, adapter = {}, base
    if lora is not None and not adapter:
        location.check_reached(*ADAPTER_FILES)
    own = {key: value for key, value in given.items() if not key.endswith("_config")}
    _check_adapter(location.name, lora := (lora or {}) | own)
    notes = ["the adapter was added to the model in its own folder"] * bool(adapter and base)
    for key in other_copies(location.file, state) if location.file else ():
        notes.append(f"the weights under {key!r} were not read")
    if "adapter_config.json" in location.out_of_reach and not adapter:
        notes.append("the hub did not answer, so an adapter beside this model would be missed")
    under = location
    if adapter and not base:
        under = _base_of(location, lora)
        config, base = under.mapping("config.json"), index_of(under, MODEL_FILES)
        if under.fetch("adapter_config.json"):
            notes.append(f"the adapter in its base, {under.name}, was not added")
    if not base:
        under.check_reached(*MODEL_FILES)
    if isinstance(arguments := state.get("model_args"), dict) and "n_head" in arguments:
        config = arguments | {"model_type": "gpt2"}  # nanoGPT's
    _check_family(location.name, (config or {}).get("model_type"), given.get("model_type"))
    weights = Weights(location.name, base, adapter, lora)
    if not (config := (config or {}) | dict(given)).get("model_type"):
        under.check_reached("config.json")
        if not (library := library_of(config, weights)):
            raise InputError(
                f"{location.name} has no config.json that names the architecture; "
                "give --model-type and --heads"
            )
        config["model_type"] = library
    if not base and location.file:
        raise InputError(f"{location.name} has no weights, only the keys {list(state)[:12]}")
    if not base:
        raise InputError(f"{under.name} has none of {', '.join(MODEL_FILES)} or their shards")
    return Model(config, weights, step_of(location, state), notes, (location, under))
