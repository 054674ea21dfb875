"""Measure the trained matrices of one batch."""

from attnlaws._schedule import jobs, stages

with jobs.job(snakemake) as job:
    results = stages.spectrum(job.store, job.runs, job.is_forced("spectrum"))
    job.write_receipt(snakemake.wildcards.batch, results)
