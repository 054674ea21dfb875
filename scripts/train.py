"""Train the runs of one batch."""

from pathlib import Path

from attnlaws._schedule import jobs, stages

with jobs.job(snakemake) as job:
    weights = stages.train(job.store, job.runs, Path(snakemake.input[0]), job.trains_again)
    job.write_receipt(snakemake.wildcards.batch, weights)
