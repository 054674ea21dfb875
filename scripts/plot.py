"""Draw one study's figures."""

from pathlib import Path

from attnlaws import load
from attnlaws._report.figures import draw_study
from attnlaws._studies import jobs
from attnlaws._studies.stamps import finish

with jobs.job(snakemake.log[0]) as store:
    fit = load(snakemake.input.fit[0]) if snakemake.input.fit else None
    undrawn = draw_study(load(snakemake.input.summary), fit, Path(snakemake.output[0]))
    finish(store, snakemake.wildcards.study, undrawn)
