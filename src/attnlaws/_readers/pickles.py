"""Loads PyTorch's files without running their code. What training saves beside tensors is inert."""

import pickle
import re
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._readers.errors import InputError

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
    *("numpy.dtype", "numpy.ndarray", "torch.torch_version.TorchVersion"),
    *(f"builtins.{name}" for name in ("list", "dict", "int", "float")),
]
_SETTINGS = re.compile(r"(Config|Arguments|Args)$")


class _Inert:
    """Keeps what an object would have been made from."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _without_factory(*_: Any) -> dict[Any, Any]:
    return {}


def as_numpy(value: Any) -> Any:
    """Return the NumPy numbers or strings that a stand-in holds; anything else as it is."""
    if isinstance(value, _Inert):
        with suppress(TypeError, ValueError, AttributeError, LookupError):
            _, shape, kind, by_column, data = value.state or (
                1,
                (),
                value.arguments[0],
                0,
                value.arguments[1],
            )
            dtype = np.dtype(kind.arguments[0]).newbyteorder(kind.state[1])
            return np.frombuffer(data, dtype).reshape(shape, order="F" if by_column else "C")
    return value


def load_pickle(path: Path, mapped: bool) -> Any:
    """Return a file's content. Only PyTorch's format since 1.6 can be `mapped`."""
    import torch

    if torch.torch_version.TorchVersion(torch.__version__) < "2.6":
        raise InputError(
            f"{path} is not loaded, because torch {torch.__version__} can be made to run a file's code "
            "(CVE-2025-32434); install torch 2.6 or later, or use safetensors"
        )
    stand_ins: list[Any] = [(OrderedDict, name) for name in _MAPPINGS]
    stand_ins += [(_without_factory, "collections.defaultdict")]
    unknown = list[str]()
    for _ in range(2):
        inert = [(_Inert, name) for name in _EXTRAS + unknown]
        with torch.serialization.safe_globals(stand_ins + inert):
            with suppress(pickle.UnpicklingError):
                return torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
            with suppress(pickle.UnpicklingError, ValueError):
                unknown = sorted(torch.serialization.get_unsafe_globals_in_checkpoint(path))
        if foreign := [name for name in unknown if not _SETTINGS.search(name)]:
            break
    cause = (
        f"holds more than tensors ({foreign[0][:80]})"
        if foreign
        else "is damaged or holds more than tensors"
    )
    raise InputError(
        f"{path} {cause}, and its code is never run; save the model's state_dict(), or use safetensors"
    )
