"""Checks the folder that a command is about to write its results into."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from attnlaws._store import ledger
from attnlaws._store.ownership import Inputs, Standing, refuse_to_replace, standing


def check_folder(folder: Path, figures: Sequence[Path], inputs: Iterable[Path]) -> list[Path]:
    """Refuse to replace an input or a user's file. Return the figures to move aside first.

    Those are the figures beside a summary that has no ledger: probably ours, but nothing proves it.
    """
    summary, read, remedy = folder / "summary.nc", Inputs(inputs), "give another --output"
    outputs = [summary, *figures]
    refuse_to_replace([path for path in outputs if path in read], "which is the input", remedy)
    taken = [path for path in outputs if standing(path) in (Standing.FOREIGN, Standing.CHANGED)]
    if standing(summary) is Standing.OURS and not (folder / ledger.NAME).exists():
        return taken
    refuse_to_replace(taken, "which attnlaws did not write, or which was edited since", remedy)
    return []


def check_file(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse to replace an input or a user's file by a command's only output."""
    remedy = "give another --output"
    if path in Inputs(inputs):
        refuse_to_replace([path], "which is the input", remedy)
    if standing(path) in (Standing.FOREIGN, Standing.CHANGED):
        refuse_to_replace([path], "which attnlaws did not write, or which was edited since", remedy)
