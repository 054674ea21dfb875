"""Gather one study into summary.nc."""

from pathlib import Path

from attnlaws._studies import jobs
from attnlaws._studies.collect import collect

with jobs.job(snakemake.log[0]) as store:
    collect(store, snakemake.wildcards.study, Path(snakemake.output[0]))
