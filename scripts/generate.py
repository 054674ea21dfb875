"""Draw the data sets of one batch."""

from pathlib import Path

from attnlaws._studies import jobs

with jobs.job(snakemake.log[0]) as store:
    jobs.generate(store, snakemake.wildcards.batch, Path(snakemake.output[0]))
