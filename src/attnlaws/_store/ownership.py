"""Tells the files that attnlaws wrote from everyone else's. Only the former may be deleted or replaced.

A file is ours if it has one of our names and its content shows it too. A copy under another name is
the user's, and so is anything that they have edited.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from attnlaws._readers.results import bears_checksum
from attnlaws._store import ledger
from attnlaws._store.files import read_json
from attnlaws._store.receipts import Receipts

_KEY, _BATCH = "[0-9a-f]{20}", "(gpu-[a-z]+-)?[0-9a-f]{12}"
#: The names of the files that are named by a hash, by their folder.
_HASHED = {
    **dict.fromkeys(("runs", "theory", "weights"), rf"{_KEY}\.nc((\.\d+)?\.damaged)?"),
    "failures": rf"{_KEY}\.json",
    "batches": rf"{_BATCH}\.(trained|measured|solved)",
    ".plans": rf"({_KEY}|{_BATCH})\.json",
}
HASHED_FOLDERS = tuple(_HASHED)
_TEMPORARY = re.compile(r"\.[0-9a-f]{32}\.tmp(-journal|-wal|-shm)?")
_DATA = re.compile(rf"{_BATCH}\.data/({_KEY}\.npz|\.snakemake_timestamp)")
_LOGGED = re.compile(rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} ")
_REPORT_START = re.compile(rb"\s*<!doctype html>.{0,200}<title>attnlaws report</title>", re.DOTALL)


class Standing(Enum):
    """What lies where attnlaws would write."""

    ABSENT = auto()
    #: Just as it was written.
    OURS = auto()
    #: attnlaws wrote a file of this name here, but not this content.
    CHANGED = auto()
    FOREIGN = auto()


def is_temporary(path: Path) -> bool:
    """Tell whether a file is one that `replacing` names, or SQLite's journal of one."""
    return bool(_TEMPORARY.fullmatch(path.name))


def is_scratch(work: Path, path: Path) -> bool:
    """Tell whether a file in the work folder is generated data, or weights that are not kept."""
    if is_temporary(path) or _DATA.fullmatch(path.relative_to(work).as_posix()):
        return True
    return path.parent == work / "weights" and is_hashed_file(path)


def is_hashed_file(path: Path) -> bool:
    """Tell whether a file in one of HASHED_FOLDERS is ours."""
    if not re.fullmatch(_HASHED[path.parent.name], path.name):
        return False
    if path.is_symlink() or not path.is_file():
        return False
    if ".nc" in path.suffixes:
        return bears_checksum(path)
    if path.parent.name == "batches":
        return Receipts.read(path) is not None
    match read_json(path):
        case {"reason": _, "settings": _} | {"digest": _, "config": _} | [{"problem": _}, *_]:
            return True
    return False


def _has_keys(path: Path, keys: set[str]) -> bool:
    return isinstance(content := read_json(path), dict) and keys <= content.keys()


def _speaks_for_itself(path: Path) -> bool:
    if path.suffix == ".nc":
        return path.name in ("summary.nc", "fit.nc") and bears_checksum(path)
    if path.suffix == ".log":
        with path.open("rb") as file:
            return not (start := file.read(32)) or bool(_LOGGED.match(start))
    if path.parent.name == ".receipts":
        return Receipts.read(path) is not None
    keys = {
        "study.json": {"name", "model", "digest", "config"},
        "failure.json": {"digest", "reason"},
        ".done.json": {"digest", "files"},
    }
    return path.name in keys and _has_keys(path, keys[path.name])


def _in_receipts(path: Path) -> set[int]:
    """Return a view's checksums in the receipts beside it. Older folders have no other list."""
    folder = path.parent.parent if path.parent.name == "figures" else path.parent
    tail = path.relative_to(folder).parts
    receipts = filter(None, map(Receipts.read, folder.glob(".receipts/*.json")))
    return {
        checksum
        for receipt in receipts
        for name, checksum in receipt.checksums.items()
        if checksum is not None and Path(name).parts[-len(tail) :] == tail
    }


def _is_of_first_release(path: Path) -> bool:
    """The first release listed the size of each figure, and nothing about its report."""
    if path.parent.name == "figures" and _has_keys(
        done := path.parents[1] / ".done.json", {"files"}
    ):
        sizes = read_json(done)["files"] | {"figures/.snakemake_timestamp": 0}
        return bool(sizes.get(f"figures/{path.name}") == path.stat().st_size)
    return path.name == "report.html" and bool(_REPORT_START.match(path.read_bytes()))


def standing(path: Path) -> Standing:
    """Judge a summary, a figure, a report, or a log or receipt of one."""
    if not path.is_file():
        return Standing.FOREIGN if path.exists() or path.is_symlink() else Standing.ABSENT
    if _speaks_for_itself(path):
        return Standing.OURS
    written = ledger.checksums(path)
    if (checksum := ledger.crc(path)) in written or checksum in (receipted := _in_receipts(path)):
        return Standing.OURS
    if written or receipted:
        return Standing.CHANGED
    return Standing.OURS if _is_of_first_release(path) else Standing.FOREIGN


def own_files(folder: Path) -> Iterator[Path]:
    """Yield the files of a study's folder that are as attnlaws wrote them, its ledgers last."""
    places = (folder, folder / "figures", folder / ".receipts")
    for path in (path for place in places for path in sorted(place.glob("*"))):
        if path.suffix != ".log" and not path.is_symlink() and standing(path) is Standing.OURS:
            yield path
    yield from filter(Path.is_file, (place / ledger.NAME for place in places))


class Inputs:
    """Files and folders that something reads. A link to one counts as the same."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = {path.resolve() for path in paths}

    def __contains__(self, path: Path) -> bool:
        return path.resolve() in self._paths or any(
            known.name.lower() == path.name.lower() and _is_same(known, path)
            for known in self._paths  # Some file systems ignore the letter case.
        )

    def within(self, folder: Path) -> bool:
        """Tell whether any of them lies in a folder."""
        return any(path.is_relative_to(folder.resolve()) for path in self._paths)


def _is_same(first: Path, second: Path) -> bool:
    with suppress(OSError):
        return first.samefile(second)
    return False


def refuse_to_replace(paths: Sequence[Path], why: str, remedy: str) -> None:
    """Raise a ValueError that names the files in the way, if there are any."""
    if paths:
        more = f" and {len(paths) - 10} more" if len(paths) > 10 else ""
        named = ", ".join(map(str, paths[:10]))
        raise ValueError(f"this would replace {named}{more}, {why}. Nothing was changed; {remedy}")
