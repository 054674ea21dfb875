"""Solve the theory points of one batch."""

from attnlaws._schedule import jobs, stages

with jobs.job(snakemake) as job:
    results = stages.theory(job.store, job.runs, job.is_forced("theory"))
    job.write_receipt(snakemake.wildcards.batch, results)
