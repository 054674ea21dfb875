"""Mirror the stored results into MLflow."""

from attnlaws._studies import jobs
from attnlaws._studies.tracking import track

with jobs.job(snakemake.log[0]) as store:
    track(store)
