"""Solve the theory points of one batch."""

from attnlaws._studies import jobs

with jobs.job(snakemake.log[0]) as store:
    jobs.theory(store, snakemake.wildcards.batch)
