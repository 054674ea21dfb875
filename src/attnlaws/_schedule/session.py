"""The start and the end of one invocation. No result depends on these: a module has neither."""

import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from attnlaws._schedule import progress
from attnlaws._schedule.capacity import check_disk
from attnlaws._schedule.workload import Workload
from attnlaws._store import files
from attnlaws._store.lock import lock_results


class Session:
    """Holds the results folder while Snakemake works on some batches and studies."""

    def __init__(
        self,
        work: Workload,
        batches: Iterable[str],
        studies: Iterable[str],
        cores: int,
        source: str,
    ) -> None:
        self.work, store = work, work.store
        self._lock = lock_results(store)
        self._batches = [work.batches[name] for name in batches]
        self.studies = list(studies)
        self._clear_litter()
        check_disk(store, new := progress.unstored(work, self._batches), cores)
        for name in self.studies:  # So that the UI can show runs as they finish.
            files.write_json(store.description(name), work.plan.studies[name].instructions)
        sources = files.read_json(store.sources)
        sources = sources if isinstance(sources, dict) else {}
        files.write_json(store.sources, sources | dict.fromkeys(self.studies, source))
        self._progress = progress.Progress(store, [run for batch in new for run in batch.runs])

    def _clear_litter(self) -> None:
        store = self.work.store
        ours = {store.data(batch.name) for batch in self._batches}
        for path in set(store.work.glob("*.data")) - ours:
            shutil.rmtree(path, ignore_errors=True)
        for pattern in (".*.tmp*", "*/.*.tmp", "studies/*/.*.tmp"):
            for litter in store.root.glob(pattern):
                with suppress(FileNotFoundError):
                    if time.time() - litter.stat().st_mtime > 600:  # Else someone may be writing.
                        litter.unlink()

    def end(self, success: bool) -> None:
        """Say how it went, and release the folder."""
        self._progress.close()
        folder: Path
        for folder in (self.work.store.work / "weights", self.work.store.work):
            with suppress(OSError):
                folder.rmdir()
        print(progress.closing_words(self.work, self.studies, success), file=sys.stderr)
        self._lock.release()
