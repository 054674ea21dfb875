"""Settings that name a file. Results are keyed by the file's content, so it can move."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import (
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from attnlaws._core.settings import Settings

#: The context of a dump that leaves out where the files lie.
WITHOUT_PATHS = {"paths": False}


class FromFile(Settings, ABC):
    """A part that is read from `path`. `content` is a hash of what was read.

    Some parts can also be given in another way, and then have no path.
    """

    path: str | None = None
    content: str | None = None

    @classmethod
    @abstractmethod
    def identify(cls, path: str, given: dict[str, Any]) -> dict[str, Any]:
        """Read the file, and return `content` and any other fields that it decides."""

    @model_validator(mode="before")
    @classmethod
    def _identified(cls, given: Any) -> Any:
        """Stored settings name their content, and so open without the file."""
        if not isinstance(given, dict) or given.get("content"):
            return given
        if given.get("path") is None and "values" in cls.model_fields:
            return given
        if not isinstance(given.get("path"), str | os.PathLike):
            raise ValueError("needs the path of its file")
        return given | {"path": (path := os.fspath(given["path"]))} | cls.identify(path, given)

    @model_serializer(mode="wrap")
    def _dumped(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        hidden = ["path"] if info.context == WITHOUT_PATHS else []
        return {k: v for k, v in dump(self).items() if v is not None and k not in hidden}

    def kept_beside(self, key: str) -> dict[str, Any]:
        kept = super().kept_beside(key)
        return {k: v for k, v in kept.items() if k != "content"} if key == "path" else kept

    def check_unchanged(self, content: str) -> None:
        """Raise ValueError unless the file, as just read, is the one that was identified."""
        if content != self.content:
            raise ValueError(f"{self.path} has changed since this problem was set up")


def version(path: str) -> tuple[Path, object]:
    """Return a key under which what is read from a file can be cached."""
    file = Path(path).expanduser()
    status = file.stat() if file.is_file() else None
    return file.absolute(), status and (status.st_size, status.st_ctime_ns, status.st_ino)


def files_named(settings: Settings) -> Iterator[Path]:
    """Yield every file that some settings or their parts name."""
    if isinstance(settings, FromFile) and settings.path:
        yield Path(settings.path).expanduser()
    for _, value in settings:
        for part in value if isinstance(value, tuple) else [value]:
            if not isinstance(part, Settings):
                break
            yield from files_named(part)
