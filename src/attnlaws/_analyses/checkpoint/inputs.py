"""The local files that the analysis of a checkpoint reads. A study is redone when one changes."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from attnlaws._readers.errors import InputError
from attnlaws._readers.locations import TOKENIZER_FILES, Location
from attnlaws._readers.weights import ADAPTER_FILES, MODEL_FILES

_DESCRIPTIONS = ("config.json", "adapter_config.json", "trainer_state.json")


def _mapping(location: Location, name: str) -> dict[str, Any]:
    with suppress(InputError):  # The analysis says what is wrong with it.
        return location.mapping(name) or {}
    return {}


def _weights(location: Location, candidates: tuple[str, ...]) -> list[Path]:
    """Return the first candidate that there is, whole or in shards."""
    for name in candidates:
        if whole := location.fetch(name):
            return [whole]
        if index := location.fetch(f"{name}.index.json"):
            shards = _mapping(location, index.name).get("weight_map")
            names = sorted(set(map(str, shards.values()))) if isinstance(shards, dict) else []
            return [index, *filter(None, map(location.fetch, names))]
    return []


def local_files(
    name: str,
    subfolder: str | None = None,
    base: Any = None,
    follow_base: bool = True,
    with_tokenizer: bool = False,
) -> Iterator[Path]:
    """Yield a model's files, and those of its base if it is an adapter. `base` overrides that."""
    path = Path(name).expanduser()
    if not path.exists() or path.suffix.lower() == ".nc":
        if path.exists() or path.is_absolute() or name.startswith("."):
            yield path
        elif base:  # An adapter on the hub may have a local base.
            yield from local_files(str(base), follow_base=False, with_tokenizer=with_tokenizer)
        return
    try:
        location = Location(name, subfolder=subfolder)
    except InputError:
        yield path
        return
    yield from filter(None, map(location.fetch, _DESCRIPTIONS))
    for home in location.and_above() if with_tokenizer else ():
        yield from filter(None, map(home.fetch, TOKENIZER_FILES))
    if location.file and "-of-" not in location.file.name:
        named = [location.file]
        model, adapter = ([], named) if location.file.name in ADAPTER_FILES else (named, [])
    else:
        model, adapter = _weights(location, MODEL_FILES), _weights(location, ADAPTER_FILES)
    yield from model
    if follow_base:
        yield from adapter
        base = base or _mapping(location, "adapter_config.json").get("base_model_name_or_path")
        if adapter and base and not model:
            yield from local_files(
                location.beside(str(base)), follow_base=False, with_tokenizer=with_tokenizer
            )
