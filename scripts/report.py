"""Write the report on this config's studies."""

from pathlib import Path

from attnlaws._report.page import write_page
from attnlaws._studies import jobs

with jobs.job(snakemake.log[0]) as store:
    studies = snakemake.params.studies
    folders = [store.study(name) for name in studies]
    write_page(folders, store.report_mark(studies), Path(snakemake.output[0]))
