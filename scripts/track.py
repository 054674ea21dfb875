"""Mirror the stored results into MLflow. If that fails, the receipt has the next run try again."""

from attnlaws._schedule import jobs
from attnlaws._tracking.track import track

with jobs.job(snakemake) as job:
    mirror = track(job.store)
    job.write_receipt("not synced" if mirror is None else snakemake.params.identity, mirror or ())
