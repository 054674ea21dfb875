"""Write the report on this config's studies."""

from attnlaws._report.page import write_page
from attnlaws._schedule import jobs

with jobs.job(snakemake) as job:
    write_page(job.store, snakemake.params.studies)
    job.write_receipt(snakemake.params.identity)
