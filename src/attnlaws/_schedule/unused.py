"""Finds the stored files that no study uses.

Several configs may share one results folder. So a stored study counts as used unless the config
that it was run from can be read, and no longer has it.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from attnlaws._config.plan import make_plan
from attnlaws._config.sources import read_own_keys
from attnlaws._readers.results import DamagedFileError, read
from attnlaws._schedule.workload import Workload
from attnlaws._store import files
from attnlaws._store.layout import FOLDERS, Store

_SWEPT = (*FOLDERS.values(), "weights", "failures", "batches", ".plans", "studies")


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
    except (FileNotFoundError, DamagedFileError):
        return


def _planned(work: Workload) -> Iterator[Path]:
    store = work.store
    for name, batch in work.batches.items():
        yield from (store.plan(name), *work.batch_receipts(batch))
        for run in batch.runs:
            yield from (store.result(run), store.failure(run.key))
            yield from [store.trained(run)] if batch.kind == "simulation" else []
    for name, study in work.plan.studies.items():
        yield from (store.study(name), store.plan(work.identities[name]))
        for path in study.inputs():  # A checkpoint study may analyse one of the runs.
            yield from _with_weights(store, path) if path.suffix == ".nc" else ()


def _described(store: Store, study: dict[str, Any]) -> Iterator[Path]:
    for key in (*study.get("theory", ()), *study.get("curve", ())):
        yield store.stored("theory", key)
    for keys in study.get("simulations", ()):
        for key in keys:
            yield from _with_weights(store, store.stored("simulation", key))


def find_unused(store: Store, configs: Sequence[Path]) -> Unused:
    """Return what neither the given configs use, nor those that earlier runs here came from."""
    sources = files.read_json(store.sources) or {}
    stored = sorted(path.name for path in store.root.glob("studies/*") if path.is_dir())
    known = {name: Path(sources[name]) for name in stored if Path(sources.get(name, "")).is_file()}
    earlier = [path for path in map(Path, sources.get("", ())) if path.is_file()]
    paths = {path.resolve(): path for path in (*earlier, *known.values(), *configs)}.values()
    loads = [Workload(make_plan(read_own_keys(path)), store) for path in paths]
    used = {path for work in loads for path in _planned(work)}
    spared = [name for name in stored if name not in known and store.study(name) not in used]
    for name in spared:
        if (study := files.read_json(store.description(name))) is None:
            raise ValueError(
                f"{store.description(name)} cannot be read, so what that study uses is not known; "
                "run it again, name its config here, or delete its folder"
            )
        used |= {store.study(name), *_described(store, study)}
    kept = {os.path.realpath(path) for path in used}
    found = [path for folder in _SWEPT for path in sorted(store.root.glob(f"{folder}/[!.]*"))]
    found = [path for path in found if path.parent.name != "studies" or path.is_dir()]
    return Unused([path for path in found if os.path.realpath(path) not in kept], spared)


def files_of(path: Path) -> list[Path]:
    """Return a file, or all files in a folder."""
    return [inner for inner in path.rglob("*") if inner.is_file()] if path.is_dir() else [path]


def delete(store: Store, unused: Sequence[Path]) -> None:
    """Delete them, with MLflow's hard links to them, which would keep the space taken."""
    inodes = {file.stat().st_ino for path in unused for file in files_of(path)}
    for link in files_of(store.artifacts) if store.artifacts.is_dir() else ():
        if link.stat().st_ino in inodes:
            link.unlink()
    for path in unused:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
