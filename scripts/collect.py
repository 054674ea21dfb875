"""Gather one study into summary.nc."""

from attnlaws._schedule import jobs
from attnlaws._summaries.collect import collect
from attnlaws._summaries.troubles import troubles

with jobs.job(snakemake) as job:
    summary = collect(job.store, job.study(snakemake.params.identity))
    description = job.store.description(snakemake.wildcards.study)
    job.write_receipt(snakemake.params.identity, [description], troubles(summary))
