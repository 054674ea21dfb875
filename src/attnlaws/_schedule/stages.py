"""The work of the batch rules.

Keys decide what a job computes: it skips what is stored, unless Snakemake was told to force it.
It survives the failure of one run, and returns the files that its receipt should cover.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._core.results import values_of
from attnlaws._models.methods import STORED_MODES, AnySimulation, AnyTheory
from attnlaws._readers.results import read
from attnlaws._schedule.gpus import own_gpu
from attnlaws._schedule.jobs import log
from attnlaws._store import files, timings
from attnlaws._store.damage import is_stored
from attnlaws._store.layout import Store
from attnlaws._store.runs import Run

Simulations = Sequence[Run[AnySimulation]]


@contextmanager
def _attempt(store: Store, run: Run[Any], stage: str) -> Iterator[None]:
    """Record a run's failure and go on. Trouble with the disk is not the run's, and ends the job."""
    log.info("%s %s started", stage, run.key)
    start = time.perf_counter()
    try:
        yield
        timings.record(store, run.key, stage, time.perf_counter() - start)
    except OSError:
        raise
    except Exception as error:
        log.exception("%s %s failed", stage, run.key)
        reason = f"{stage}: {type(error).__name__}: {error}"
        files.write_json(store.failure(run.key), {"reason": reason, "settings": run.settings()})
        if store.result(run).exists():  # Then no summary will name the failure.
            print(f"attnlaws: {run.key} failed in {reason}; its old result stays.", file=sys.stderr)


def _data_file(folder: Path, run: Run[AnySimulation]) -> Path:
    return folder / f"{run.data_key}.npz"


def _untrained(store: Store, runs: Simulations, redo: bool) -> Simulations:
    def kept(run: Run[AnySimulation]) -> Path:
        return store.trained(run) if run.method.keeps_trained else store.result(run)

    return [run for run in runs if redo or not is_stored(kept(run))]


def _unfailed(store: Store, runs: Simulations) -> Simulations:
    return [run for run in runs if not store.failure(run.key).exists()]


def generate(store: Store, runs: Simulations, folder: Path, redo: bool = False) -> None:
    """Write the data of a batch's untrained runs, once for each data set."""
    folder.mkdir(parents=True, exist_ok=True)
    for run in runs:
        store.failure(run.key).unlink(missing_ok=True)  # Failed runs are tried again.
    for run in _untrained(store, runs, redo):
        if not (path := _data_file(folder, run)).exists():
            with _attempt(store, run, "generate"):
                arrays: Any = values_of(run.method.generate(run.problem).table())
                with files.replacing(path) as temporary, temporary.open("wb") as file:
                    np.savez(file, **arrays)


def train(store: Store, runs: Simulations, folder: Path, redo: bool = False) -> list[Path]:
    """Train a batch's runs."""
    with own_gpu(runs[0].cost.device if runs else "cpu"):
        return _train(store, runs, folder, redo)


def _train(store: Store, runs: Simulations, folder: Path, redo: bool) -> list[Path]:
    done: set[Path] = set()
    for run in _unfailed(store, _untrained(store, runs, redo)):
        with _attempt(store, run, "train"):
            outdated = is_stored(store.result(run))  # It measured the weights before these.
            if (path := store.trained(run)) not in done:  # Two test sets may share one training.
                with np.load(_data_file(folder, run)) as arrays:
                    data = run.method.data.of(dict(arrays))
                trained = run.method.train(run.problem, data)
                files.write(path, trained.table(), run.settings())
                if not done and (choice := run.method.remark(trained)):
                    print(f"attnlaws: {choice}", file=sys.stderr)
                done.add(path)
            if outdated:
                store.result(run).unlink(missing_ok=True)
    return [store.trained(run) for run in runs if run.method.keeps_trained]


def spectrum(store: Store, runs: Simulations, redo: bool = False) -> list[Path]:
    """Measure a batch's trained matrices."""
    # Runs with one seed often share their test set, and the latest one is kept.
    for run in sorted(_unfailed(store, runs), key=lambda run: run.method.seed):
        method, source = run.method, store.trained(run)
        if redo or not is_stored(store.result(run)):
            with _attempt(store, run, "spectrum"):
                trained = method.trained.of(read(source).arrays)
                measured = method.measure(run.problem, trained)
                weights = {"weights": source.name} if method.keeps_trained else {}
                files.write(store.result(run), measured.table(), run.settings() | weights)
        if not method.keeps_trained:
            source.unlink(missing_ok=True)
    return [store.result(run) for run in runs]


def theory(store: Store, runs: Sequence[Run[AnyTheory]], redo: bool = False) -> list[Path]:
    """Solve a batch's theory points."""
    for run in runs:
        store.failure(run.key).unlink(missing_ok=True)
        if redo or not is_stored(store.result(run)):
            with _attempt(store, run, "theory"):
                predicted = run.method.solve(run.problem, STORED_MODES)
                files.write(store.result(run), predicted.table(), run.settings())
    return [store.result(run) for run in runs]
