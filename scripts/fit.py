"""Fit one study's scaling law."""

from pathlib import Path

from attnlaws import load
from attnlaws._studies import jobs
from attnlaws._studies.fitting import fit_study

with jobs.job(snakemake.log[0]):
    fit_study(load(snakemake.input[0]), Path(snakemake.output[0]))
