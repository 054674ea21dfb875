"""A job's receipt: what it was asked for, and the checksum of each file that it read or wrote.

Snakemake judges an output by timestamps and by its metadata, which copying and deleting lose. A
receipt says from the content alone whether the output is still right.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel

from attnlaws._core.settings import digest
from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._store.ledger import crc


class Receipt(BaseModel):
    """The content of a receipt's file."""

    identity: str
    #: By path within the results. A file that should exist and does not has no checksum.
    checksums: dict[str, int | None]
    #: What failed or did not converge, in words.
    troubles: list[str] = []


class Checksums:
    """The CRC-32 of files, each read once for as long as it stays the same."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], int] = {}

    def __call__(self, path: Path) -> int | None:
        try:
            status = path.stat()
            version = status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns
            if version not in self._known:
                self._known[version] = crc(path)
        except FileNotFoundError:
            return None
        return self._known[version]


class Receipts:
    """Writes and checks the receipts of one results folder."""

    def __init__(self, store: Store) -> None:
        self._root, self.checksum = store.root, Checksums()

    def write(
        self, path: Path, identity: str, covered: Iterable[Path], troubles: Sequence[str] = ()
    ) -> None:
        """Record the checksums that some files have now."""
        checksums = {f.relative_to(self._root).as_posix(): self.checksum(f) for f in covered}
        receipt = Receipt(identity=identity, checksums=checksums, troubles=list(troubles))
        files.write_json(path, [receipt.model_dump(), digest(receipt.model_dump())])

    @staticmethod
    def read(path: Path) -> Receipt | None:
        """Return a receipt, or None if it is missing or damaged."""
        match files.read_json(path):
            case [content, check] if check == digest(content):
                return Receipt(**content)
        return None

    def altered(self, path: Path) -> list[Path]:
        """Return the files of a receipt that are still there, but no longer the same."""
        checksums = receipt.checksums if (receipt := self.read(path)) else {}
        then = {self._root / name: value for name, value in checksums.items() if value is not None}
        return [file for file, value in then.items() if self.checksum(file) not in (None, value)]

    def holds(self, path: Path, identity: str) -> bool:
        """Tell whether a job was done for this identity, and all its files are still the same."""
        if (receipt := self.read(path)) is None or receipt.identity != identity:
            return False
        return all(
            wanted is not None and self.checksum(self._root / name) == wanted
            for name, wanted in receipt.checksums.items()
        )
