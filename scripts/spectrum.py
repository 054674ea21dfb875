"""Measure the trained matrices of one batch."""

from attnlaws._studies import jobs

with jobs.job(snakemake.log[0]) as store:
    jobs.spectrum(store, snakemake.wildcards.batch)
