# The rules that show stored results. They are cheap, and run where Snakemake does.


wildcard_constraints:
    study=r"[^/]+",


rule collect:
    """Gather a study's runs and theory into one file, or analyse its own data."""
    input:
        batches_of_study,
        made_by_rules,
        unless_current("studies/{study}/.receipts/summary.json"),
    output:
        "results/studies/{study}/summary.nc",
        "results/studies/{study}/summary.csv",
        receipt="results/studies/{study}/.receipts/summary.json",
    log:
        "results/logs/collect/{study}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        results=results_folder,
        identity=identity,
    script:
        "../../scripts/collect.py"


rule fit:
    """Fit a scaling law to a study's curves."""
    input:
        summary_to_fit,
        unless_current("studies/{study}/.receipts/fit.json"),
    output:
        "results/studies/{study}/fit.nc",
        receipt="results/studies/{study}/.receipts/fit.json",
    log:
        "results/logs/fit/{study}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        results=results_folder,
        identity=identity,
    script:
        "../../scripts/fit.py"


rule plot:
    """Draw one figure of a study."""
    input:
        sources_of_figure,
        unless_current("studies/{study}/.receipts/figure-{figure}.json"),
    output:
        report(
            "results/studies/{study}/figures/{figure}.png",
            caption="../report/figure.rst",
            category="{study}",
            labels={"figure": "{figure}"},
        ),
        "results/studies/{study}/figures/{figure}.pdf",
        "results/studies/{study}/figures/{figure}.csv",
        receipt="results/studies/{study}/.receipts/figure-{figure}.json",
    log:
        "results/logs/plot/{study}/{figure}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        results=results_folder,
        identity=identity,
        caption=caption,
    script:
        "../../scripts/plot.py"


rule write_report:
    """Put the studies and the table of claims on one page."""
    input:
        all_views,
        unless_current(".receipts/report.json"),
    output:
        "results/report.html",
        receipt="results/.receipts/report.json",
    log:
        "results/logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        results=results_folder,
        identity=lambda wildcards: WORK.identity,
        studies=lambda wildcards: list(WORK.plan.studies),
    script:
        "../../scripts/report.py"


rule track_runs:
    """Mirror the runs into MLflow, while their figures are still being drawn."""
    input:
        all_batches,
    output:
        touch("results/.receipts/track_runs"),
    log:
        "results/logs/track_runs.log",
    priority: 4
    localrule: True
    conda:
        ENVIRONMENT
    params:
        results=results_folder,
    script:
        "../../scripts/track_runs.py"


rule track:
    """Mirror the rest into MLflow. The database is no output, or a rerun would delete it."""
    input:
        all_views,
        early_tracking,
        unless_current(".receipts/track.json"),
    output:
        receipt="results/.receipts/track.json",
    log:
        "results/logs/track.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        results=results_folder,
        identity=lambda wildcards: WORK.tracking,
    script:
        "../../scripts/track.py"
