"""Mirror the stored results into MLflow."""

from attnlaws._studies import jobs
from attnlaws._studies.tracking import try_sync

with jobs.job(snakemake.log[0]) as store:
    try_sync(store)
