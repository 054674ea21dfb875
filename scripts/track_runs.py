"""Mirror the results stored so far into MLflow."""

from attnlaws._schedule import jobs
from attnlaws._tracking.track import track

with jobs.job(snakemake) as job:
    track(job.store)
