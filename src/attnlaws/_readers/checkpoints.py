"""Opens a checkpoint from a folder or the Hugging Face hub, and yields its heads a layer at a time."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attnlaws._readers.architectures import ARCHITECTURES
from attnlaws._readers.errors import InputError, check_size, parsing
from attnlaws._readers.tensors import forget_files, read_tensor, tensor_names

MAX_JSON_BYTES = 50_000_000
MAX_HEAD_SIZE = 1024
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth")


class Layer(NamedTuple):
    """One layer's weights, with shape (heads, head size, model size). Keys may have fewer heads."""

    name: str
    queries: np.ndarray
    keys: np.ndarray


class Checkpoint:
    """A transformer's config and the files that hold its tensors. None of its code is ever run."""

    def __init__(self, source: str) -> None:
        path = Path(source).expanduser()
        self.source, self._folder = source, path if path.is_dir() else path.parent
        self._on_hub = not path.exists()
        if self._on_hub and (
            path.suffix in _SUFFIXES or not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", source)
        ):
            raise InputError(f"cannot read {source}: no such file or folder")
        if path.is_file() and path.suffix.lower() not in _SUFFIXES:
            raise InputError(
                f"{source} is not a checkpoint: give a folder, or a {', '.join(_SUFFIXES)} or .nc file"
            )
        config = self._fetch("config.json")
        if config is None:
            raise InputError(f"{source} has no config.json, which must name the architecture")
        self.config = _read_mapping(config)
        self.model_type = str(self.config.get("model_type"))
        if quantised := self.config.get("quantization_config"):
            method = quantised.get("quant_method", "") if isinstance(quantised, dict) else ""
            raise InputError(
                f"{source} is quantised ({method or 'unknown method'}); use the full weights"
            )
        if self.model_type not in ARCHITECTURES:
            known = ", ".join(ARCHITECTURES)
            raise InputError(
                f"{source}: the architecture {self.model_type!r} is not one of {known}"
            )
        # One shard of several stands for the whole checkpoint.
        self._files = self._index(path if path.is_file() and "-of-" not in path.name else None)

    def _fetch(self, name: str) -> Path | None:
        if not self._on_hub:
            return self._folder / name if (self._folder / name).is_file() else None
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self.source, name))
        except Exception as error:
            if isinstance(error, errors.RemoteEntryNotFoundError) or (
                name != "config.json" and isinstance(error, errors.LocalEntryNotFoundError)
            ):
                return None
            reason = str(error).strip().partition("\n")[0][:200]
            raise InputError(
                f"{self.source} is no local path, and the hub did not supply it: {reason}"
            ) from None

    def _index(self, single: Path | None) -> dict[str, str]:
        """Return the file of each tensor."""
        for name in () if single else _WEIGHT_FILES:
            if single := self._fetch(name):
                break
            if index := self._fetch(f"{name}.index.json"):
                shards = _read_mapping(index).get("weight_map")
                if not isinstance(shards, dict) or any(
                    Path(str(s)).name != s for s in shards.values()
                ):
                    raise InputError(f"{index} needs a weight_map of files in its own folder")
                return shards
        if single is None:
            raise InputError(
                f"{self.source} has none of {', '.join(_WEIGHT_FILES)} or their shards"
            )
        return dict.fromkeys(tensor_names(single), single.name)

    def _count(self, *keys: str) -> int:
        value = next((self.config[key] for key in keys if self.config.get(key) is not None), None)
        if type(value) is not int or not 0 < value <= 4096:
            raise InputError(
                f"{self.source}: config.json needs {keys[0]} from 1 to 4096, not {value!r}"
            )
        return value

    def _matching(self, ending: str) -> list[str]:
        return [name for name in self._files if name == ending or name.endswith(f".{ending}")]

    def _tensor(self, ending: str, paths: dict[str, Path | None]) -> np.ndarray:
        names = self._matching(ending)
        if len(names) != 1:
            found = f"several: {', '.join(names[:3])}" if names else "none"
            raise InputError(f"{self.source} should have one tensor {ending}, but has {found}")
        file = self._files[names[0]]
        if file not in paths:
            paths[file] = self._fetch(file)
        if (path := paths[file]) is None:
            raise InputError(f"{self.source} lacks the file {file}")
        values = read_tensor(path, names[0])
        if values.dtype.kind != "f":
            raise InputError(
                f"{self.source}: {names[0]} is quantised ({values.dtype}); use the full weights"
            )
        if values.ndim != 2 or not values.size or not np.isfinite(values).all():
            raise InputError(f"{self.source}: {names[0]} is not a matrix of finite numbers")
        return values

    def layers(self) -> Iterator[Layer]:
        """Yield every attention layer."""
        family, paths = ARCHITECTURES[self.model_type], dict[str, Path | None]()
        heads = self._count(family.heads_key)
        key_heads = self._count("num_key_value_heads", family.heads_key)
        try:
            for position, stack in enumerate(family.stacks):
                if position and not self._matching(stack.names[0].format(0)):
                    continue  # An encoder saved without its decoder.
                for index in range(self._count(*stack.count_keys)):
                    tensors = [self._tensor(name.format(index), paths) for name in stack.names]
                    label = f"{stack.label} {index}".strip()
                    try:
                        queries, keys = family.split(tensors, heads, key_heads)
                        queries = queries.reshape(heads, -1, queries.shape[1])
                        keys = keys.reshape(heads // (heads // key_heads), *queries.shape[1:])
                    except (ValueError, ZeroDivisionError):
                        raise InputError(
                            f"{self.source}: layer {label} has shapes {[t.shape for t in tensors]}, "
                            f"which do not fit {heads} query and {key_heads} key heads"
                        ) from None
                    if min(queries.shape[1:]) > MAX_HEAD_SIZE:
                        raise InputError(
                            f"{self.source}: heads pass the limit of {MAX_HEAD_SIZE} dimensions"
                        )
                    yield Layer(label, queries, keys)
        finally:
            forget_files()


def _read_mapping(path: Path) -> dict[str, Any]:
    with parsing(path, "a JSON mapping"):
        check_size(path, path.stat().st_size, MAX_JSON_BYTES)
        return dict(json.loads(path.read_bytes()).items())
