"""The work of the batch rules. Each skips what is stored, and survives the failure of one run."""

import errno
import gc
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from attnlaws import _files as files
from attnlaws._quantities import Record
from attnlaws._studies.models.base import STORED_MODES
from attnlaws._studies.runs import Run
from attnlaws._studies.store import Store

log = logging.getLogger("attnlaws")


@contextmanager
def job(log_file: str) -> Iterator[Store]:
    """Log to the rule's file, and end with a plain message if the disk or a file is at fault."""
    try:
        logging.basicConfig(filename=log_file, format="%(asctime)s %(message)s", encoding="utf-8")
        logging.raiseExceptions = False
        log.setLevel(logging.INFO)
        gc.set_threshold(100_000)  # The default spends a third of each import collecting.
        yield Store()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit(
            "attnlaws: the disk is full. Free some space and run again; finished runs are kept."
        )
    except ValueError as error:  # A damaged result, or a user's file that cannot be analysed.
        log.exception("stopped")
        sys.exit(f"attnlaws: {error}")
    gc.freeze()  # The process is about to end; collecting torch's or MLflow's objects is slow.


def _pending(store: Store, batch: str) -> Iterator[Run]:
    for settings in files.read_json(store.manifest(batch)):
        run = Run.from_settings(settings)
        if not files.is_whole(store.result(run)) and not store.failure(run.key).exists():
            yield run


@contextmanager
def _attempt(store: Store, run: Run, stage: str) -> Iterator[None]:
    """Record a run's failure and go on. Trouble with the disk is not the run's, and ends the job."""
    log.info("%s %s started", stage, run.key)
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        log.exception("%s %s failed", stage, run.key)
        reason = f"{stage}: {type(error).__name__}: {error}"
        files.write_json(store.failure(run.key), {"reason": reason, "settings": run.settings()})


def generate(store: Store, batch: str, folder: Path) -> None:
    """Write the data of a batch's untrained runs, once for each data set."""
    folder.mkdir(parents=True, exist_ok=True)
    for run in _pending(store, batch):
        path = folder / f"{run.data_key}.npz"
        if not path.exists() and not files.is_whole(store.trained(run)):
            with _attempt(store, run, "generate"):
                assert run.seed is not None
                with files.replacing(path) as temporary, temporary.open("wb") as file:
                    np.savez(file, **run.model.generate(run.problem, run.seed))


def train(store: Store, batch: str, folder: Path) -> None:
    """Train a batch's runs."""
    for run in _pending(store, batch):
        if not files.is_whole(store.trained(run)):
            with _attempt(store, run, "train"), np.load(folder / f"{run.data_key}.npz") as data:
                assert run.seed is not None
                trained = run.model.train(run.problem, dict(data), run.seed, run.training, None)
                files.write(store.trained(run), files.as_table(trained), run.settings())


def spectrum(store: Store, batch: str) -> None:
    """Measure a batch's trained matrices."""
    for run in _pending(store, batch):
        with _attempt(store, run, "spectrum"):
            assert run.seed is not None
            trained, _ = read_or_discard(store.trained(run))
            record = run.model.spectrum(run.problem, trained, run.seed, run.training)
            settings = run.settings()
            if run.model.keeps_trained:
                settings["weights"] = store.trained(run).name
            files.write(store.result(run), files.as_table(record), settings)
        if not run.model.keeps_trained:
            store.trained(run).unlink(missing_ok=True)


def theory(store: Store, batch: str) -> None:
    """Solve a batch's theory points."""
    for run in _pending(store, batch):
        with _attempt(store, run, "theory"):
            record = run.model.theory(
                run.problem, min(run.problem.dim, STORED_MODES), run.amp_steps
            )
            files.write(store.result(run), files.as_table(record), run.settings())


def read_or_discard(path: Path) -> tuple[Record, Record]:
    """Read a stored result. A damaged one is set aside, so that the next run computes it again."""
    try:
        return files.read(path)
    except files.DamagedFileError as error:
        path.replace(path.with_suffix(".damaged"))
        raise files.DamagedFileError(
            f"{error}. It was set aside; run again to recompute it."
        ) from None
