"""Finds the files that attnlaws stored and no study uses.

Several configs may share one results folder. So a stored study counts as used unless the config
that it was run from can be read, and no longer has it.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from attnlaws._config.plan import make_plan
from attnlaws._config.sources import read_own_keys
from attnlaws._readers.results import read
from attnlaws._schedule.room import read_by
from attnlaws._schedule.workload import Workload
from attnlaws._store import files
from attnlaws._store.instructions import Instructions, StudyInstructions, instructions_from
from attnlaws._store.layout import Store
from attnlaws._store.ownership import HASHED_FOLDERS, Inputs, is_hashed_file, own_files


class Unused(NamedTuple):
    """Files and study folders that can go, and the studies that are kept for want of their config."""

    paths: list[Path]
    spared: list[str]


def note_source(store: Store, source: str, studies: Iterable[str] = ()) -> None:
    """Record a config's path, which is empty if it cannot be read again, and what is run from it."""
    sources = found if isinstance(found := files.read_json(store.sources), dict) else {}
    # A study's name leads to its latest config, and the empty name to every one.
    every = sorted({*sources.get("", ()), source})
    files.write_json(store.sources, sources | dict.fromkeys(studies, source) | {"": every})


def _with_weights(store: Store, result: Path) -> Iterator[Path]:
    yield result
    try:
        if weights := read(result).settings.get("weights"):
            yield store.root / "weights" / weights
    except (OSError, ValueError):
        return


def _planned(work: Workload) -> Iterator[Path]:
    store = work.store
    for name, batch in work.batches.items():
        yield from (store.plan(name), *work.batch_receipts(batch))
        for run in batch.runs:
            yield from (store.result(run), store.failure(run.key))
            yield from [store.trained(run)] if batch.role == "simulation" else []
    for name, identity in work.identities.items():
        yield from (store.study(name), store.plan(identity))


def _described(store: Store, study: Instructions) -> Iterator[Path]:
    if isinstance(study, StudyInstructions):
        for _, keys in study.theory_grids():
            yield from (store.stored("theory", key) for key in keys)
        for key in study.simulation_keys():
            yield from _with_weights(store, store.stored("simulation", key))


def _is_study(folder: Path) -> bool:
    return (
        folder.is_dir()
        and not folder.is_symlink()
        and any(path.suffix in (".nc", ".json") for path in own_files(folder))
    )


def _as_one(folder: Path) -> list[Path]:
    """Return a study's folder if it holds only our files, and otherwise those."""
    own = list(own_files(folder))
    others = (path for path in folder.rglob("*") if path not in own)
    mixed = any(path.is_symlink() or path.name not in ("figures", ".receipts") for path in others)
    return own if mixed else [folder]


def find_unused(store: Store, configs: Sequence[Path]) -> Unused:
    """Return what neither the given configs use, nor those that earlier runs here came from."""
    sources = files.read_json(store.sources) or {}
    stored = sorted(path.name for path in store.root.glob("studies/*") if _is_study(path))
    known = {name: Path(sources[name]) for name in stored if Path(sources.get(name, "")).is_file()}
    earlier = [path for path in map(Path, sources.get("", ())) if path.is_file()]
    paths = {path.resolve(): path for path in (*earlier, *known.values(), *configs)}.values()
    loads = [Workload(make_plan(read_own_keys(path)), store) for path in paths]
    used = {path for work in loads for path in _planned(work)}
    spared = [name for name in stored if name not in known and store.study(name) not in used]
    descriptions = [_description(store, name) for name in spared]
    used |= {path for study in descriptions for path in _described(store, study)}
    read_files = read_by(loads, descriptions)
    for path in read_files:  # A checkpoint study may analyse one of the runs.
        used.update(_with_weights(store, path) if path.suffix == ".nc" else [path])
    kept, inputs = {path.resolve() for path in used}, Inputs(read_files)
    hashed = (path for name in HASHED_FOLDERS for path in sorted(store.root.glob(f"{name}/*")))
    unused = [path for path in hashed if path.resolve() not in kept and is_hashed_file(path)]
    for folder in (store.study(name) for name in stored if name not in spared):
        if folder.resolve() not in kept and not inputs.within(folder):
            unused += _as_one(folder)
    return Unused(unused, spared)


def _description(store: Store, name: str) -> Instructions:
    if not (study := instructions_from(files.read_json(store.description(name)))):
        raise ValueError(
            f"{store.description(name)} cannot be read, so what that study uses is not known; "
            "run it again, name its config here, or move its folder"
        )
    return study


def files_of(path: Path) -> list[Path]:
    """Return a file, or our files in a study's folder."""
    return list(own_files(path)) if path.is_dir() else [path]


def delete(store: Store, unused: Sequence[Path]) -> None:
    """Delete them, with MLflow's hard links to them, which would keep the space taken."""
    doomed = [file for path in unused for file in files_of(path)]
    inodes = {(status.st_dev, status.st_ino) for status in map(Path.lstat, doomed)}
    for link in store.artifacts.glob("*/*/artifacts/*"):
        if ((status := link.lstat()).st_dev, status.st_ino) in inodes:
            link.unlink()
    for file in doomed:
        file.unlink()
    studies = store.root / "studies"
    for name in {file.relative_to(studies).parts[0] for file in doomed if studies in file.parents}:
        for folder in ("figures", ".receipts", "."):
            with suppress(OSError):  # It holds something of the user's.
                (store.study(name) / folder).rmdir()
