# The rules that compute. A job is a batch of runs, and stores each under its own key.
#
# Snakemake sees only a marker per batch, because it deletes a failed job's outputs and finished
# runs must stay. Later stages go first, so that only the batches in progress have data on disk. On
# a cluster, the three stages of a batch are one job.


wildcard_constraints:
    batch=r"[0-9a-f]+-\d+",


rule generate:
    """Draw the data sets of a batch."""
    output:
        temp(directory("results/.work/{batch}.data")),
    log:
        "results/logs/generate/{batch}.log",
    group:
        "simulate"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request("mem_mb"),
        runtime=request("short_runtime"),
    script:
        "../../scripts/generate.py"


rule train:
    """Fit a matrix to each data set."""
    input:
        "results/.work/{batch}.data",
    output:
        touch("results/.work/{batch}.trained"),
    log:
        "results/logs/train/{batch}.log",
    priority: 1
    group:
        "simulate"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request("mem_mb"),
        runtime=request("runtime"),
        gpu=request("gpu"),
    script:
        "../../scripts/train.py"


rule spectrum:
    """Extract each matrix's spectrum, and measure its errors."""
    input:
        "results/.work/{batch}.trained",
    output:
        touch("results/.work/{batch}.measured"),
    log:
        "results/logs/spectrum/{batch}.log",
    priority: 2
    group:
        "simulate"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request("mem_mb"),
        runtime=request("short_runtime"),
    script:
        "../../scripts/spectrum.py"


rule theory:
    """Solve the theory at a batch of points."""
    output:
        touch("results/.work/{batch}.solved"),
    log:
        "results/logs/theory/{batch}.log",
    priority: 3
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request("mem_mb"),
        runtime=request("runtime"),
    script:
        "../../scripts/theory.py"
