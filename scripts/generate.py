"""Draw the data sets of one batch."""

from pathlib import Path

from attnlaws._schedule import jobs, stages

with jobs.job(snakemake) as job:
    stages.generate(job.store, job.runs, Path(snakemake.output[0]), job.trains_again)
