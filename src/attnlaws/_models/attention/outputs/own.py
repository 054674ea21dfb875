"""The setting that names a user's own loss: a function in a file, or one given in Python."""

import hashlib
import runpy
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from attnlaws._models.attention.outputs.base import Output
from attnlaws._models.file_settings import FromFile, version

_MOST_BYTES = 10**6


def _content(path: str) -> str:
    file = Path(path).expanduser()
    if not file.is_file():
        raise ValueError(f"{path} is not a file")
    if file.stat().st_size > _MOST_BYTES:
        raise ValueError(f"{path} is too large for a loss; the limit is {_MOST_BYTES:,} bytes")
    return hashlib.sha256(file.read_bytes()).hexdigest()[:20]


@lru_cache(maxsize=4)
def _run(path: Path, _version: object) -> dict[str, Any]:
    """Return the names that a Python file defines."""
    try:
        return runpy.run_path(str(path))
    except Exception as error:
        raise ValueError(f"{path} failed when it was run: {error!r}") from error


def _function_in(path: str, name: Any) -> Callable[..., Any]:
    names = _run(*version(path))
    if not isinstance(name, str) or not callable(names.get(name)):
        own = [k for k, v in names.items() if getattr(v, "__module__", "") == names["__name__"]]
        listed = ", ".join(own) or "none"
        raise ValueError(f"name must be a function of {path}, which has: {listed}")
    return names[name]


class OwnLoss(FromFile):
    """A torch function of (logits, target logits). The last two fields are found by trying it."""

    kind: Literal["own"]
    name: str
    function: Annotated[Callable[..., Any] | None, Field(exclude=True, repr=False)] = None
    ignores_shift: bool
    vanishes: bool

    @classmethod
    def identify(cls, path: str, given: dict[str, Any]) -> dict[str, Any]:
        content = _content(path)
        return _tried(_function_in(path, given.get("name"))) | {"content": content}

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "OwnLoss":
        """Return the setting for a function that has no file of its own."""
        name = getattr(function, "__name__", type(function).__name__)
        return cls(kind="own", name=name, function=function, **_tried(function))

    @property
    def output(self) -> Output:
        return _output(self)


def _tried(function: Callable[..., Any]) -> dict[str, Any]:
    from attnlaws._models.attention.outputs.differentiated import habits

    shift, vanishes, fingerprint = habits(function)
    return {"ignores_shift": shift, "vanishes": vanishes, "content": fingerprint}


@lru_cache(maxsize=8)
def _output(loss: OwnLoss) -> Output:
    """The file is run only once the loss is used, so a stored result opens without it."""
    from attnlaws._models.attention.outputs.differentiated import Differentiated

    @lru_cache(maxsize=1)
    def found() -> Callable[..., Any]:
        if loss.function:
            return loss.function
        if loss.path is None:
            raise ValueError(f"the loss {loss.name} is not stored; give the function again")
        loss.check_unchanged(_content(loss.path))
        return _function_in(loss.path, loss.name)

    def call(logits: Any, labels: Any) -> Any:
        return found()(logits, labels)

    call.__name__ = loss.name
    return Differentiated(call, loss.ignores_shift, loss.vanishes)
