"""Reads single tensors from weight files. A file is mapped only while one tensor is copied out."""

import math
import pickle
import zipfile
from collections import OrderedDict
from functools import lru_cache
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (It teaches NumPy the name bfloat16.)
import numpy as np
from safetensors import safe_open

from attnlaws._readers.errors import InputError, check_size, parsing

SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".ckpt")
MAX_TENSOR_VALUES = 2**30
#: PyTorch's format before version 1.6 cannot be mapped, and is read whole.
MAX_UNMAPPED_BYTES = 8 * 10**9
# Training scripts save these beside the weights. They are loaded as plain stand-ins.
_MAPPINGS = [
    f"{package}.AttributeDict"
    for package in (
        "lightning.fabric.utilities.data",
        "lightning_fabric.utilities.data",
        "pytorch_lightning.utilities.parsing",
    )
]
_EXTRAS = [
    *("argparse.Namespace", "pathlib.PosixPath", "pathlib.WindowsPath", "datetime.timedelta"),
    *(
        f"numpy.{core}.multiarray.{name}"
        for core in ("core", "_core")
        for name in ("scalar", "_reconstruct")
    ),
    *("numpy.dtype", "numpy.ndarray"),
]


class _Inert:
    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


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


def _array(path: Path, name: str, tensor: Any) -> np.ndarray:
    _check_count(path, name, tensor.shape)
    if tensor.is_quantized or (tensor.is_floating_point() and tensor.element_size() == 1):
        raise InputError(f"{path}: {name} is quantised ({tensor.dtype})")
    with parsing(path, "a PyTorch state dict"):
        half = tensor.is_floating_point() and tensor.element_size() == 2
        return np.array((tensor.float() if half else tensor).detach().numpy())


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "is_quantized")


def read_all(path: Path) -> dict[str, Any]:
    """Return a file's tensors as arrays, and its lists of tensors as lists of arrays."""
    if path.suffix.lower() == ".safetensors":
        return {name: read_tensor(path, name) for name in tensor_names(path)}
    content, found = _content(path), dict[str, Any]()
    for name, value in (content if isinstance(content, dict) else {"": content}).items():
        if _is_tensor(value):
            found[str(name)] = _array(path, name, value)
        elif isinstance(value, list | tuple) and value:
            tensors = all(map(_is_tensor, value))
            found[str(name)] = (
                [_array(path, name, part) for part in value] if tensors else np.array(value)
            )
    return found


def training_state(path: Path) -> dict[str, Any]:
    """Return what a training checkpoint holds beside its tensors, such as its step."""
    content = {} if path.suffix.lower() == ".safetensors" else _content(path)
    return content if isinstance(content, dict) else {}


def _state_dict(path: Path) -> dict[str, Any]:
    content = training_state(path)
    for wrapper in ("state_dict", "model_state_dict", "model", "module"):
        if isinstance(content.get(wrapper), dict):
            content = content[wrapper]
    return {str(name): value for name, value in content.items() if _is_tensor(value)}


def _content(path: Path) -> Any:
    with parsing(path, "a PyTorch state dict"):
        status = path.stat()
        if zipfile.is_zipfile(path):
            return _load(path, mapped=True)
        check_size(path, status.st_size, MAX_UNMAPPED_BYTES)
        return _load_whole(path, status.st_mtime_ns)


@lru_cache(maxsize=2)
def _load_whole(path: Path, _version: int) -> Any:
    return _load(path, mapped=False)


def forget_files() -> None:
    """Release a file that had to be read whole."""
    _load_whole.cache_clear()


def _load(path: Path, mapped: bool) -> Any:
    import torch

    if torch.torch_version.TorchVersion(torch.__version__) < "2.6":
        raise InputError(
            f"{path} is not loaded, because torch {torch.__version__} can be made to run a file's code "
            "(CVE-2025-32434); install torch 2.6 or later, or use safetensors"
        )
    try:
        stand_ins: Any = [(OrderedDict, name) for name in _MAPPINGS] + [
            (_Inert, name) for name in _EXTRAS
        ]
        with torch.serialization.safe_globals(stand_ins):
            return torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} is damaged or holds more than tensors, and its code is never run; "
            "save the model's state_dict(), or use safetensors"
        ) from None
