"""Loads PyTorch's files without running their code. What training saves beside tensors is inert."""

import pickle
import re
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._readers.errors import InputError

ADVICE = "save the model's state_dict(), or use safetensors"
# torch lists the classes of a file only in its format since 1.6. These may be in the one before.
_IN_OLD_FORMAT = [
    *("argparse.Namespace", "types.SimpleNamespace", "torch.torch_version.TorchVersion"),
    *("collections.defaultdict", "collections.deque", "datetime.datetime", "datetime.timedelta"),
    *(f"builtins.{name}" for name in ("list", "dict", "int", "float")),
    *(f"pathlib{at}.{kind}Path" for at in ("", "._local") for kind in ("Posix", "Windows")),
    *(f"numpy.{at}core.multiarray.{f}" for at in ("", "_") for f in ("scalar", "_reconstruct")),
    *("numpy.dtype", "numpy.ndarray", "pytorch_lightning.utilities.parsing.AttributeDict"),
    *(f"lightning{joint}fabric.utilities.data.AttributeDict" for joint in "._"),
]


class Inert:
    """Keeps what an object would have been made from."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


# torch puts items only into plain dicts and lists, and calls only what it has been told of.
_MADE_INSTEAD = {
    r"(?i:dict)$|\.(CfgNode|Munch|Bunch|Box|DotMap)$": OrderedDict,
    r"\.(deque|BoxList|CommentedSeq)$": list,
    r"^builtins\.getattr$": lambda: Inert,
}


def _stand_in(name: str) -> type:
    for pattern, make in _MADE_INSTEAD.items():
        if re.search(pattern, name):
            return type(name, (), {"__new__": lambda *_, make=make: make()})
    module, _, own = name.rpartition(".")
    return type(own, (Inert,), {"__module__": module})


def as_numpy(value: Any) -> Any:
    """Return the NumPy numbers or strings that a stand-in holds; anything else as it is."""
    if isinstance(value, Inert):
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


def load_pickle(path: Path, zipped: bool) -> Any:
    """Return a file's content. PyTorch's format since 1.6 is `zipped`, and is mapped, not read."""
    import torch

    if torch.torch_version.TorchVersion(torch.__version__) < "2.10":
        raise InputError(
            f"{path} is not loaded, because torch {torch.__version__} can be made to run a file's code "
            "(CVE-2025-32434, CVE-2026-24747); install torch 2.10 or later, or use safetensors"
        )
    serialization = torch.serialization
    try:
        names = serialization.get_unsafe_globals_in_checkpoint(path) if zipped else _IN_OLD_FORMAT
        with serialization.safe_globals([Inert, *((_stand_in(name), name) for name in names)]):
            return torch.load(path, map_location="cpu", weights_only=True, mmap=zipped)
    except pickle.UnpicklingError as error:
        # torch wraps the cause in advice to run the file's code.
        cause = str(error.__context__ or error).partition(". Please")[0][:200]
        raise InputError(
            f"{path} is damaged or holds more than tensors ({cause}), "
            f"and its code is never run; {ADVICE}"
        ) from None
