"""Draw one figure of a study."""

from pathlib import Path

from attnlaws import load
from attnlaws._report.figures import write_figure
from attnlaws._schedule import jobs

with jobs.job(snakemake) as job:
    summary, fit, *_ = *map(load, snakemake.input), None
    stem = Path(snakemake.output[0]).with_suffix("")
    troubles = write_figure(snakemake.wildcards.figure, summary, fit, stem)
    job.write_receipt(snakemake.params.identity, troubles=troubles)
