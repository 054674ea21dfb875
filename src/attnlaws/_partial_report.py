"""The report of a run in which some studies could not read their own data."""

from attnlaws._report.page import write_page
from attnlaws._schedule.workload import Workload
from attnlaws._tracking.track import track


def finish_without_failed(work: Workload) -> None:
    """Do what Snakemake leaves undone after a failed job, if all other studies are complete."""
    failed = {name: reason for name in work.plan.studies if (reason := work.failure(name))}
    others, store = [name for name in work.plan.studies if name not in failed], work.store
    receipts = [(path, name) for name in others for path in work.view_receipts(name)]
    if failed and all(work.receipts.holds(path, work.identities[name]) for path, name in receipts):
        store.receipt("report").unlink(missing_ok=True)
        write_page(store, others, failed)
        track(store)
