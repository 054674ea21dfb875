# The rules that show stored results. They are cheap, and run where Snakemake does.


wildcard_constraints:
    study=r"[^/]+",


rule start:
    """Make the file, new in each invocation, that out-of-date studies depend on."""
    output:
        touch("results/.work/{token}.start"),
    localrule: True


rule collect:
    """Gather a study's runs and theory into one file."""
    input:
        study_inputs,
    output:
        "results/studies/{study}/summary.nc",
    log:
        "results/logs/collect/{study}.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../../scripts/collect.py"


rule fit:
    """Fit a scaling law to a study's curves."""
    input:
        "results/studies/{study}/summary.nc",
    output:
        "results/studies/{study}/fit.nc",
    log:
        "results/logs/fit/{study}.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../../scripts/fit.py"


rule plot:
    """Draw a study's figures."""
    input:
        summary="results/studies/{study}/summary.nc",
        fit=fit_if_any,
    output:
        directory("results/studies/{study}/figures"),
    log:
        "results/logs/plot/{study}.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../../scripts/plot.py"


rule write_report:
    """Put the studies and the table of claims on one page."""
    input:
        report_inputs,
    output:
        "results/report.html",
    log:
        "results/logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        studies=lambda wildcards: list(LOAD.plan.studies),
    script:
        "../../scripts/report.py"


rule track:
    """Mirror what is stored into MLflow. The database is no output, or a rerun would delete it."""
    input:
        tracking_inputs,
    output:
        touch("results/.work/{token}.tracked-{phase}"),
    log:
        "results/logs/track/{token}-{phase}.log",
    priority: 4
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../../scripts/track.py"
