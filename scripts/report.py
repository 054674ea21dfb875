"""Write the report on this config's studies."""

from pathlib import Path

from attnlaws._report.page import write_page
from attnlaws._schedule import jobs

with jobs.job(snakemake) as job:
    folders = [job.store.study(name) for name in snakemake.params.studies]
    write_page(folders, Path(snakemake.output[0]))
    job.vouch(snakemake.params.identity)
