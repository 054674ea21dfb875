"""What is done, missing and failed in each study."""

from collections import Counter
from typing import NamedTuple

from attnlaws._readers.results import DamagedFileError
from attnlaws._schedule.workload import Workload
from attnlaws._store import damage, files
from attnlaws._store.runs import AnyRun


class StudyStatus(NamedTuple):
    """One study's runs by kind and state, and its views."""

    counts: dict[str, Counter[str]]
    views: str
    #: Each failed or damaged run, and each that did not converge, in words.
    details: list[str]


def _state(work: Workload, run: AnyRun) -> tuple[str, str]:
    try:
        damage.check(work.store.result(run))
    except DamagedFileError as error:
        return "missing", str(error)
    except FileNotFoundError:
        failure = files.read_json(work.store.failure(run.key))
        if isinstance(failure, dict):
            return "failed", f"{run.method.role} {run.key}: failed in {failure.get('reason')}"
        return "missing", ""
    return "done", ""


def study_status(work: Workload, name: str) -> StudyStatus:
    """Look at a study's files. Nothing is changed."""
    counts: dict[str, Counter[str]] = {}
    details, troubles = [], work.troubles(name)
    for batch in work.batches_of(name):
        done = work.is_done(batch)
        for run in batch.runs:
            state, detail = ("done", "") if done else _state(work, run)
            counts.setdefault(batch.role, Counter())[state] += 1
            # A summary names a failed run by its place in the sweep, which says more than its key.
            details += [detail] if detail and not (state == "failed" and troubles) else []
    views = "done" if all(map(work.is_current, work.view_receipts(name))) else "out of date"
    if not work.store.summary(name).exists():
        views = "missing"
    return StudyStatus(counts, views, details + troubles)
