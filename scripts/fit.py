"""Fit one study's scaling law."""

from pathlib import Path

from attnlaws import load
from attnlaws._schedule import jobs
from attnlaws._summaries.fitting import fit_study

with jobs.job(snakemake) as job:
    fit_study(load(snakemake.input[0]), Path(snakemake.output[0]))
    job.write_receipt(snakemake.params.identity)
