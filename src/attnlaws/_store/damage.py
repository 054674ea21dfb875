"""Decides whether a stored result can be used, and sets it aside if it is damaged."""

import itertools
import sys
from pathlib import Path

from attnlaws._readers.results import DamagedFileError, is_sealed, read
from attnlaws._store.layout import FOLDERS, Store
from attnlaws._store.runs import run_from


def check(path: Path) -> None:
    """Raise DamagedFileError or FileNotFoundError, unless a result is whole."""
    if not is_sealed(path, path.read_bytes()):
        read(path)


def set_aside(path: Path, cause: object, suffix: str = "damaged") -> None:
    """Name a file that cannot be used, and move it out of the way."""
    names = (
        path.with_name(f"{path.name}{f'.{n}' if n else ''}.{suffix}") for n in itertools.count()
    )
    path.replace(aside := next(name for name in names if not name.exists()))
    print(f"attnlaws: {cause}. It is kept as {aside.name}, and built again.", file=sys.stderr)


def is_stored(path: Path) -> bool:
    """Tell whether a result is there and whole. A damaged one is set aside."""
    try:
        check(path)
    except FileNotFoundError:
        return False
    except DamagedFileError as error:
        set_aside(path, error)
        return False
    return True


def is_replacement(path: Path) -> bool:
    """Tell whether a file that its receipt no longer knows is another sound result, by its seal."""
    try:
        return is_sealed(path, path.read_bytes())
    except DamagedFileError:
        return False


def is_misplaced(store: Store, path: Path) -> bool:
    """Tell whether a sound result lies under another key than its own settings give."""
    if path.parent.name not in (*FOLDERS.values(), "weights"):
        return False
    try:
        run = run_from(read(path).settings)
    except (ValueError, LookupError):
        return True
    return path not in (store.result(run), run.method.role == "simulation" and store.trained(run))
