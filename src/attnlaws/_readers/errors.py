"""One wording for a file that a third-party parser cannot read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """A user's file that cannot be used. The message names the place and the cause."""


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Parsers meet damage with errors of every type, so all of them become one."""
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"cannot read {path}: {error.strerror or 'no such file'}") from None
    except Exception as error:
        detail = (str(error).splitlines() or [type(error).__name__])[0][:200]
        raise InputError(f"{path} is damaged, or is not {kind}: {detail}") from None


def check_size(path: Path, size: int, limit: int) -> None:
    """Refuse a file, or what it unpacks to, above a limit in bytes."""
    if size > limit:
        raise InputError(f"{path} holds {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB")
