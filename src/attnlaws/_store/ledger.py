"""A folder's list of the figures, tables and pages that attnlaws wrote into it.

Such files have ordinary names and cannot carry a seal, so only this list tells them from a user's.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from attnlaws._core.results import Table
from attnlaws._store.files import replacing, write

NAME = ".attnlaws-written"


def crc(path: Path) -> int:
    """Return the CRC-32 of a file."""
    total = 0
    with path.open("rb") as file:
        while block := file.read(2**22):
            total = zlib.crc32(block, total)
    return total


def checksums(path: Path) -> set[int]:
    """Return the checksum of everything that was ever written under a path."""
    found = set()
    with suppress(FileNotFoundError):
        for line in path.with_name(NAME).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # A crash may have cut a line.
                name, checksum = json.loads(line)
                if name == path.name:
                    found.add(checksum)
    return found


def record(path: Path, checksum: int) -> None:
    """List a file as written by attnlaws."""
    if checksum not in checksums(path):
        with path.with_name(NAME).open("a", encoding="ascii") as ledger:
            ledger.write(f"\n{json.dumps([path.name, checksum])}")


@contextmanager
def recorded(path: Path) -> Iterator[Path]:
    """Like `replacing`. The entry comes before the rename, so no crash leaves a file unlisted."""
    with replacing(path) as temporary:
        yield temporary
        record(path, crc(temporary))


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file and list it, unless it holds this already."""
    if not (
        path.is_file() and path.read_bytes() == content and zlib.crc32(content) in checksums(path)
    ):
        with recorded(path) as temporary:
            temporary.write_bytes(content)


def write_result(path: Path, table: Table, settings: Mapping[str, Any]) -> None:
    """Write a netCDF file and list it, so that it is known even when it is cut short."""
    with recorded(path) as temporary:
        write(temporary, table, settings)
