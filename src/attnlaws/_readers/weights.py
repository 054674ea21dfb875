"""A model's tensors by the ends of their names, with any LoRA factors merged in."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._readers.errors import InputError
from attnlaws._readers.locations import Location
from attnlaws._readers.tensors import read_tensor, read_tensors, tensor_names

MODEL_FILES = ("model.safetensors", "pytorch_model.bin")
ADAPTER_FILES = ("adapter_model.safetensors", "adapter_model.bin")
# What compiling, distributing and adapting a model put into its names.
_WRAPPERS = {
    "_orig_mod",
    "module",
    "_checkpoint_wrapped_module",
    "_fsdp_wrapped_module",
    "base_layer",
}
#: An ending that starts with this part is a whole name.
START = "^"
#: A name's file, and what it is called there.
Index = dict[str, tuple[Location, str, str]]


def _plain(name: str) -> str:
    name = ".".join(part for part in name.split(".") if part not in _WRAPPERS)
    name = re.sub(r"\.modules_to_save\.[^.]+", "", name)
    name = re.sub(r"\.lora_([AB])(\.(?!weight$|bias$)\w+)?(\.weight)?$", r".lora_\1", name)
    return re.sub(r"LayerNorm\.gamma$", "LayerNorm.weight", name.removeprefix("base_model.model."))


def matrix_name(module: str) -> str:
    """torch and TransformerLens keep some matrices directly, and not as the weight of a module."""
    return module if re.search(r"(_weight|W_[QKVO])$", module) else f"{module}.weight"


def index_of(location: Location, candidates: tuple[str, ...]) -> Index:
    """Return the tensors of the file that was named, or else of the first candidate that there is."""
    # One shard of several stands for the whole checkpoint.
    single = location.file if location.file and "-of-" not in location.file.name else None
    files: Any = None
    for name in () if single else candidates:
        if single := location.fetch(name):
            break
        if (shards := location.mapping(f"{name}.index.json")) is not None:
            files = shards.get("weight_map")
            if not isinstance(files, dict) or any(Path(str(s)).name != s for s in files.values()):
                raise InputError(
                    f"{location.name}: {name}.index.json needs a weight_map of files in its own folder"
                )
            break
    files = dict.fromkeys(tensor_names(single), single.name) if single else files or {}
    # PEFT keeps the start of each module that it trains whole.
    files = {name: file for name, file in files.items() if ".original_module." not in name}
    index = {_plain(name): (location, file, name) for name, file in files.items()}
    for name in files:
        if (other := index[_plain(name)][2]) != name:
            raise InputError(f"{location.name} has two copies of a tensor: {name} and {other}")
    return index


class Weights:
    """`adapter` holds the tensors that go on top of the base, and `lora` sets their scale."""

    def __init__(self, name: str, base: Index, adapter: Index, lora: dict[str, Any]) -> None:
        self.name, self._layers, self._lora = name, (adapter, base), lora

    def names(self) -> list[str]:
        return [name for index in self._layers for name in index]

    def base_names(self) -> list[str]:
        """Return the names of the model without any adapter."""
        return [name for name in self._layers[1] if "lora_" not in name]

    def added_names(self) -> list[str]:
        """Return the names of what an adapter adds or replaces."""
        return [*self._layers[0], *(name for name in self._layers[1] if "lora_" in name)]

    def each(self, names: list[str]) -> Iterator[tuple[str, np.ndarray]]:
        """Yield tensors by their whole names, file by file."""
        files: dict[Path, dict[str, str]] = {}
        for name in names:
            location, file, stored = self._entry(name)
            files.setdefault(self._path(location, file), {})[name] = stored
        for path, held in files.items():
            yield from zip(held, read_tensors(path, held.values()), strict=True)

    def leave_out(self, part: str) -> bool:
        """Forget the tensors of one part of the model, and tell whether there were any."""
        count = len(self.names())
        for index in self._layers:
            for name in [name for name in index if part in name.split(".")]:
                del index[name]
        return len(self.names()) < count

    def rename(self, ending: str, new: str) -> None:
        """Give the tensors of one module to another."""
        pattern = re.compile(rf"(?<![^.]){re.escape(ending)}(?=\.\w+$)")
        for index in self._layers if new != ending else ():
            for name in list(filter(pattern.search, index)):
                if (renamed := pattern.sub(new, name)) in index:
                    raise InputError(
                        f"{self.name} has two copies of a tensor: {name} and {renamed}"
                    )
                index[renamed] = index.pop(name)

    def _entry(self, name: str) -> tuple[Location, str, str]:
        return self._layers[0].get(name) or self._layers[1][name]

    def find(self, ending: str) -> str | None:
        """Return the one name with this ending, which is an adapter's if that has it."""
        for index in self._layers:
            if len(names := [n for n in index if f".{START}.{n}".endswith(f".{ending}")]) > 1:
                raise InputError(
                    f"{self.name} should have one tensor {ending}, "
                    f"but has several: {', '.join(names[:3])}"
                )
            if names:
                return names[0]
        return None

    def tensor(self, ending: str, dims: int = 2) -> np.ndarray:
        """Return a tensor as it is stored."""
        if (name := self.find(ending)) is None:
            wanted = ending.removeprefix(f"{START}.")
            raise InputError(f"{self.name} should have one tensor {wanted}, but has none")
        location, file, stored = self._entry(name)
        values = read_tensor(self._path(location, file), stored)
        if values.dtype.kind != "f":
            raise InputError(
                f"{self.name}: {name} is quantised ({values.dtype}); use the full weights"
            )
        if values.ndim != dims or not values.size or not np.isfinite(values).all():
            shape = ("vector", "matrix", "stack of matrices")[dims - 1]
            raise InputError(f"{self.name}: {name} is not a {shape} of finite numbers")
        return values

    def matrix(self, module: str) -> np.ndarray:
        """Return the matrix of a linear map as it is stored."""
        return self.tensor(matrix_name(module))

    def _path(self, location: Location, file: str) -> Path:
        if (path := location.fetch(file)) is None:
            location.check_reached(file)
            raise InputError(f"{self.name} lacks the file {file}")
        return path

    def adapted(self, module: str, matrix: np.ndarray) -> np.ndarray:
        """Add a module's LoRA update, if it has one, to its matrix of shape (out, in)."""
        if not (name := self.find(f"{module}.lora_A") or self.find(f"{module}.lora_B")):
            return matrix
        down, up = (self.tensor(f"{module}.lora_{side}").astype(float) for side in "AB")
        if (len(up), up.shape[1], down.shape[1]) != (len(matrix), len(down), matrix.shape[1]):
            raise InputError(
                f"{self.name}: the LoRA factors of {module}, "
                f"{up.shape} and {down.shape}, do not fit {matrix.shape}"
            )
        # PEFT's patterns are for the name that the module had in training.
        trained = _plain(self._entry(name)[2].split("base_model.model.", 1)[-1]).rpartition(".")[0]
        return np.asarray(matrix + self._scale(trained, len(down)) * up @ down)

    def _scale(self, module: str, rank: int) -> float:
        alpha: Any = self._lora.get("lora_alpha")
        patterns = self._lora.get("alpha_pattern") or {}
        try:  # As in PEFT, a key is a pattern for the end of a module's name.
            own = [
                value for key, value in patterns.items() if re.fullmatch(rf"(.*\.)?({key})", module)
            ]
            return float([*own, alpha][0]) / (rank**0.5 if self._lora.get("use_rslora") else rank)
        except (TypeError, ValueError, AttributeError, re.error):
            raise InputError(
                f"{self.name} has LoRA factors for {module}, but their scale is unknown; put the "
                "adapter_config.json beside it, or give lora_alpha under config"
            ) from None
