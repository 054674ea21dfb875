"""Reads single tensors from weight files. A file is mapped only while one tensor is copied out."""

import math
import pickle
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (It teaches NumPy the name bfloat16.)
import numpy as np
from safetensors import safe_open

from attnlaws._readers.errors import InputError, check_size, parsing

MAX_TENSOR_VALUES = 2**30
#: PyTorch's format before version 1.6 cannot be mapped, and is read whole.
MAX_UNMAPPED_BYTES = 8 * 10**9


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
        _check_count(path, name, tensor.shape)
        if tensor.is_quantized or (tensor.is_floating_point() and tensor.element_size() == 1):
            raise InputError(f"{path}: {name} is quantised ({tensor.dtype})")
        with parsing(path, "a PyTorch state dict"):
            half = tensor.is_floating_point() and tensor.element_size() == 2
            return np.array((tensor.float() if half else tensor).detach().numpy())
    with parsing(path, "a safetensors file"), safe_open(path, "np") as file:
        view = file.get_slice(name)
        _check_count(path, name, view.get_shape())
        if view.get_dtype().startswith(("F8", "F6_", "F4")):
            raise InputError(f"{path}: {name} is quantised ({view.get_dtype()})")
        values = file.get_tensor(name)
        return values.astype(np.float32) if view.get_dtype() in ("F16", "BF16") else values


def _state_dict(path: Path) -> dict[str, Any]:
    with parsing(path, "a PyTorch state dict"):
        status = path.stat()
        if zipfile.is_zipfile(path):
            return _load(path, mapped=True)
        check_size(path, status.st_size, MAX_UNMAPPED_BYTES)
        return _load_whole(path, status.st_mtime_ns)


@lru_cache(maxsize=1)
def _load_whole(path: Path, _version: int) -> dict[str, Any]:
    return _load(path, mapped=False)


def forget_files() -> None:
    """Release a file that had to be read whole."""
    _load_whole.cache_clear()


def _load(path: Path, mapped: bool) -> dict[str, Any]:
    import torch

    if torch.torch_version.TorchVersion(torch.__version__) < "2.6":
        raise InputError(
            f"{path} is not loaded, because torch {torch.__version__} can be made to run a file's code "
            "(CVE-2025-32434); install torch 2.6 or later, or use safetensors"
        )
    try:
        content = torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} is damaged or holds more than tensors, and its code is never run; "
            "save the model's state_dict(), or use safetensors"
        ) from None
    content = {"": content} if isinstance(content, torch.Tensor) else content
    for wrapper in ("state_dict", "model_state_dict", "model"):
        if isinstance(content.get(wrapper), dict):
            content = content[wrapper]
    return {str(name): value for name, value in content.items() if isinstance(value, torch.Tensor)}
