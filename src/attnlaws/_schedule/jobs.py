"""What every job has in common: its log, its receipt, and plain words for what stopped it."""

import errno
import gc
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from attnlaws._readers.errors import InputError
from attnlaws._readers.results import DamagedFileError
from attnlaws._schedule import forcing
from attnlaws._store import files
from attnlaws._store.instructions import Instructions, instructions_from
from attnlaws._store.layout import Store
from attnlaws._store.receipts import Receipts
from attnlaws._store.runs import Run, run_from

log = logging.getLogger("attnlaws")
_DISK_ERRORS: dict[int | None, str] = {
    errno.ENOSPC: "the disk is full. Free some space",
    errno.EDQUOT: "the disk is full, or your quota on it. Free some space",
    errno.EFBIG: "a file is too large for this file system, or for `ulimit -f`. Lift that limit",
}


class Job:
    """One job, from the `snakemake` object that its script is given."""

    def __init__(self, snakemake: Any) -> None:
        self._snakemake = snakemake
        self.store = Store(Path(snakemake.params.results))

    def plan(self, name: str) -> Any:
        """Return the instructions that were written under a name."""
        if (content := files.read_json(self.store.plan(name))) is None:
            raise ValueError(f"{self.store.plan(name)} went missing during the run; run again")
        return content

    def study(self, identity: str) -> Instructions:
        """Return the instructions of a study."""
        if (study := instructions_from(self.plan(identity))) is None:
            raise ValueError(f"{self.store.plan(identity)} was damaged during the run; run again")
        return study

    @cached_property
    def runs(self) -> list[Run[Any]]:
        """The runs of a batch rule's job."""
        return [run_from(settings) for settings in self.plan(self._snakemake.wildcards.batch)]

    def is_forced(self, stage: str) -> bool:
        return forcing.is_forced(self.store, self._snakemake.wildcards.batch, [stage])

    @property
    def trains_again(self) -> bool:
        keeps = self.runs[0].method.keeps_trained
        return forcing.trains_again(self.store, self._snakemake.wildcards.batch, keeps)

    def write_receipt(
        self, identity: str, also: Iterable[Path] = (), troubles: Sequence[str] = ()
    ) -> None:
        """Write the receipt, for the rule's inputs and outputs and any further files."""
        receipt = Path(self._snakemake.output.receipt)
        own = [Path(path) for path in (*self._snakemake.input, *self._snakemake.output)]
        covered = [path for path in own if path != receipt and not path.is_dir()]
        # A user's own files are part of the identity instead.
        covered = [path for path in covered if path.is_relative_to(self.store.root)]
        Receipts(self.store).write(receipt, identity, [*covered, *also], troubles)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with one line if the disk, a file or the user is the cause."""
    try:
        yield
    except OSError as error:
        if error.errno not in _DISK_ERRORS:
            raise
        sys.exit(f"attnlaws: {_DISK_ERRORS[error.errno]} and run again; finished runs are kept.")
    except KeyboardInterrupt:
        sys.exit(130)


@contextmanager
def job(snakemake: Any) -> Iterator[Job]:
    """Run a rule's script, logging to the rule's file."""
    with plain_errors():
        logging.basicConfig(
            filename=snakemake.log[0], format="%(asctime)s %(message)s", encoding="utf-8"
        )
        logging.raiseExceptions = False
        log.setLevel(logging.INFO)
        gc.set_threshold(100_000)  # The default spends a third of each import collecting.
        try:
            yield Job(snakemake)
        except (InputError, DamagedFileError) as error:
            log.exception("stopped")
            sys.exit(f"attnlaws: {error}")
    gc.freeze()  # The process is about to end; collecting torch's or MLflow's objects is slow.
