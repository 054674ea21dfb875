"""Reads single tensors from weight files. A file is mapped only while one tensor is copied out."""

import math
import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (It teaches NumPy the name bfloat16.)
import numpy as np
from safetensors import safe_open

from attnlaws._readers.errors import InputError, check_size, parsing
from attnlaws._readers.pickles import ADVICE, Inert, as_numpy, load_pickle

SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".ckpt")
MAX_TENSOR_VALUES = 2**30
#: PyTorch's format before version 1.6 cannot be mapped, and is read whole.
MAX_UNMAPPED_BYTES = 8 * 10**9
_WRAPPERS = ("state_dict", "model_state_dict", "model", "module")


def _check_count(path: Path, name: str, shape: Any) -> None:
    if math.prod(shape) > MAX_TENSOR_VALUES:
        raise InputError(f"{path}: {name} has more than the limit of {MAX_TENSOR_VALUES:,} values")


def tensor_names(path: Path) -> list[str]:
    """Return the names of the tensors in a safetensors file or a PyTorch state dict."""
    if path.suffix.lower() != ".safetensors":
        return list(_state_dict(path))
    with parsing(path, "a safetensors file"), safe_open(path, "np") as file:
        return list(file.keys())


def read_tensor(path: Path, name: str) -> np.ndarray:
    """Return one tensor. Half precision becomes float32; 8-bit floats are refused."""
    if path.suffix.lower() != ".safetensors":
        tensor = _state_dict(path).get(name)
        if tensor is None:
            raise InputError(f"{path} lacks the tensor {name}")
        return _array(path, name, tensor)
    with parsing(path, "a safetensors file"), safe_open(path, "np") as file:
        view = file.get_slice(name)
        _check_count(path, name, view.get_shape())
        if view.get_dtype().startswith(("F8", "F6_", "F4")):
            raise InputError(f"{path}: {name} is quantised ({view.get_dtype()})")
        values = file.get_tensor(name)
        return values.astype(np.float32) if view.get_dtype() in ("F16", "BF16") else values


def read_tensors(path: Path, names: Iterable[str]) -> Iterator[np.ndarray]:
    """The same for many tensors, with one parse of a PyTorch file."""
    state = {} if path.suffix.lower() == ".safetensors" else _state_dict(path)
    for name in names:
        yield _array(path, name, state[name]) if name in state else read_tensor(path, name)


def _array(path: Path, name: str, tensor: Any) -> np.ndarray:
    if isinstance(tensor, Inert):
        raise InputError(f"{path}: {name} is no plain tensor, but a {type(tensor).__name__}")
    _check_count(path, name, tensor.shape)
    if tensor.is_quantized or (tensor.is_floating_point() and tensor.element_size() == 1):
        raise InputError(f"{path}: {name} is quantised ({tensor.dtype})")
    with parsing(path, "a PyTorch state dict"):
        half = tensor.is_floating_point() and tensor.element_size() == 2
        return np.array((tensor.float() if half else tensor).detach().numpy())


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "is_quantized")


def _flattened(content: dict[Any, Any], depth: int = 3) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for name, value in content.items():
        if isinstance(value, dict) and depth:
            found |= {f"{name}/{key}": v for key, v in _flattened(value, depth - 1).items()}
        else:
            found[name] = np.array(value) if isinstance(value, str | int) else value
    return found


def read_all(path: Path, nested: bool = False) -> dict[str, Any]:
    """Return a file's tensors as arrays, and its lists of tensors as lists of arrays.

    With `nested`, also single numbers and texts, and what inner dictionaries hold, as "outer/inner".
    """
    if path.suffix.lower() == ".safetensors":
        return {name: read_tensor(path, name) for name in tensor_names(path)}

    def plain(name: str, value: Any) -> Any:
        return _array(path, name, value) if _is_tensor(value) else as_numpy(value)

    content, found = _content(path), dict[str, Any]()
    content = content if isinstance(content, dict) else {"": content}
    for name, stored in (_flattened(content) if nested else content).items():
        if isinstance(value := plain(name, stored), np.ndarray):
            found[str(name)] = value
        elif isinstance(value, Inert) and re.fullmatch(r"(?i)(attention_)?mask|labels?", str(name)):
            raise InputError(f"{path}: {name} is a {type(value).__name__}; save it as a tensor")
        elif isinstance(value, list | tuple) and value:
            parts = [plain(name, part) for part in value]
            found[str(name)] = parts if all(map(np.ndim, parts)) else np.array(parts)
    return found


def training_state(path: Path) -> dict[str, Any]:
    """Return what a training checkpoint holds beside its tensors, such as its step."""
    content = {} if path.suffix.lower() == ".safetensors" else _content(path)
    return content if isinstance(content, dict) else {}


def _tensors(content: Any) -> dict[str, Any]:
    """A weight of a class that is not loaded is kept, to be refused when it is needed."""
    items = content.items() if isinstance(content, dict) else ()
    return {
        str(name): value
        for name, value in items
        if _is_tensor(value)
        or (isinstance(value, Inert) and re.search(r"\.(weight|lora_[AB])$", str(name)))
    }


def _is_model(value: Any) -> bool:
    """Tell whether a stand-in is that of a whole module, with weights somewhere inside."""
    waiting, seen = [value] if isinstance(value, Inert) else [], set()
    while waiting:
        inner = part.state if isinstance(part := waiting.pop(), Inert) else part
        if isinstance(inner, dict) and id(inner) not in seen:
            if isinstance(part, dict) and _is_tensor(inner.get("weight")):
                return True
            seen.add(id(inner))
            waiting += inner.values()
    return False


def _unwrapped(content: dict[str, Any]) -> dict[str, Any]:
    for wrapper in _WRAPPERS:
        if isinstance(content.get(wrapper), dict):
            content = content[wrapper]
    return content


def _has_weights(tensors: dict[str, Any]) -> bool:
    return any(name.endswith((".weight", ".W_Q")) for name in tensors)


def _parts(path: Path, content: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the model's tensors with any LoRA factors beside them, and the keys of other copies."""
    model = _tensors(_unwrapped(content))
    beside = {
        str(key): tensors
        for key, value in content.items()
        if isinstance(value, dict) and (tensors := _tensors(_unwrapped(value)))
        if tensors.keys() != model.keys() or any(tensors[k] is not model[k] for k in model)
    }
    adapters = [part for part in beside.values() if all("lora_" in name for name in part)]
    copies = [
        k
        for k, part in beside.items()
        if _has_weights(part) and not any(part is a for a in adapters)
    ]
    whole = [str(key) for key, value in content.items() if _is_model(value)]
    if whole and not _has_weights(model):
        raise InputError(
            f"{path} has a whole model under {whole[0]!r}, whose code is never run; {ADVICE}"
        )
    if copies and not _has_weights(model):
        if len(copies) > 1:
            raise InputError(f"{path} has models under {copies}; save the one that you mean alone")
        model = beside[copies.pop()]
    if len(adapters) > 1:
        raise InputError(f"{path} has several sets of LoRA factors; keep the one that you mean")
    loose = {name: value for name, value in _tensors(content).items() if "lora_" in name}
    return model | loose | (adapters[0] if adapters else {}), copies + whole


def _state_dict(path: Path) -> dict[str, Any]:
    return _parts(path, training_state(path))[0]


def other_copies(path: Path, state: dict[str, Any]) -> list[str]:
    """Return the keys of weights that are not read, such as a moving average."""
    return _parts(path, state)[1]


def _content(path: Path) -> Any:
    with parsing(path, "a PyTorch state dict"):
        status = path.stat()
        if zipfile.is_zipfile(path):
            content = load_pickle(path, zipped=True)
        else:
            check_size(path, status.st_size, MAX_UNMAPPED_BYTES)
            content = _load_whole(path, (status.st_ino, status.st_size, status.st_ctime_ns))
    if isinstance(as_numpy(content), Inert):
        kind = type(content).__name__
        raise InputError(f"{path} holds a whole {kind}, whose code is never run; {ADVICE}")
    return content


@lru_cache(maxsize=2)
def _load_whole(path: Path, _version: object) -> Any:
    return load_pickle(path, zipped=False)


def forget_files() -> None:
    """Release a file that had to be read whole."""
    _load_whole.cache_clear()
