"""Train the runs of one batch."""

from pathlib import Path

from attnlaws._studies import jobs

with jobs.job(snakemake.log[0]) as store:
    jobs.train(store, snakemake.wildcards.batch, Path(snakemake.input[0]))
