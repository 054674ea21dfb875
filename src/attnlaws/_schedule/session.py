"""The start and the end of one invocation. No result depends on these: a module has neither."""

import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from attnlaws._core.bundle import workflow_folder
from attnlaws._schedule import progress
from attnlaws._schedule.capacity import check_disk
from attnlaws._schedule.room import clear_scratch, make_room
from attnlaws._schedule.unused import note_source
from attnlaws._schedule.workload import Workload
from attnlaws._store.damage import is_misplaced, is_replacement, set_aside
from attnlaws._store.lock import lock_results
from attnlaws._store.ownership import HASHED_FOLDERS, is_temporary


class Session:
    """Holds the results folder while Snakemake works on some batches and studies."""

    def __init__(
        self,
        work: Workload,
        batches: Collection[str],
        studies: Iterable[str],
        cores: int,
        source: str,
    ) -> None:
        self.work, store = work, work.store
        self._lock = lock_results(store)
        self._batches = [work.batches[name] for name in batches]
        self.studies = list(studies)
        self._clear_litter(keep={store.work / "weights", *map(store.data, batches)})
        make_room(work, self.studies)
        self._set_damaged_aside()
        check_disk(store, new := progress.unstored(work, self._batches), cores)
        for name in self.studies:  # So that the UI can show runs as they finish.
            store.describe(work.plan.instructions(name))
        note_source(store, source, self.studies)
        self._progress = progress.Progress(store, [run for batch in new for run in batch.runs])

    def _clear_litter(self, keep: set[Path]) -> None:
        """Remove what killed jobs left. Under the lock, only their orphans can still be writing it."""
        store = self.work.store
        clear_scratch(store, keep)
        folders = (*HASHED_FOLDERS, ".", ".receipts", ".work/*", "studies/**", "mlartifacts/*/*/*")
        for folder in folders:
            for litter in filter(is_temporary, store.root.glob(f"{folder}/.*.tmp*")):
                litter.unlink(missing_ok=True)

    def _set_damaged_aside(self) -> None:
        """Name each result that differs from its receipt, unless a sound one has replaced it."""
        work, store = self.work, self.work.store
        receipts = [path for batch in self._batches for path in work.batch_receipts(batch)]
        altered = {file for path in receipts for file in work.receipts.altered(path)}
        for path in sorted(path for path in altered if path.suffix == ".nc"):
            if not is_replacement(path):
                set_aside(path, f"{path} is damaged: it is not as it was written")
            elif is_misplaced(store, path):
                set_aside(path, f"{path} is damaged: it holds the result of another run")

    def end(self, success: bool, unfinished: bool) -> None:
        """Say how it went, and release the folder. An `unfinished` run may want its data kept."""
        self._progress.close()
        store = self.work.store
        self._clear_litter(keep=set(store.work.glob("*")) if unfinished else set())
        with suppress(OSError):
            store.work.rmdir()
        for script in (workflow_folder() / "scripts").glob("*.py"):  # Copies made for killed jobs.
            for copy in Path(".snakemake/scripts").glob(f"tmp*.{script.name}"):
                if script.read_bytes() in copy.read_bytes():
                    copy.unlink()
        print(progress.closing_words(self.work, self.studies, success), file=sys.stderr)
        self._lock.close()
