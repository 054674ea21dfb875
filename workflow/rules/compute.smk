# The rules that compute. A job is a batch of runs, named by a hash of them, and stores each run
# under its own key.
#
# The output of a job is a receipt for those files, because Snakemake deletes a failed job's outputs
# and finished runs must stay. Later stages go first, so that only the batches in progress have data
# on disk. On a cluster, the three stages of a batch are one job.


rule generate:
    """Draw the data sets of a batch."""
    input:
        unless_all_stored,
    output:
        temp(directory("results/.work/{batch}.data")),
    log:
        "results/logs/generate/{batch}.log",
    group:
        "simulate"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request("mem_mb_without_cuda"),
        runtime=request("short_runtime"),
    params:
        results=results_folder,
    script:
        "../../scripts/generate.py"


rule train:
    """Fit a matrix to each data set."""
    input:
        "results/.work/{batch}.data",
    output:
        receipt="results/batches/{batch}.trained",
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
    params:
        results=results_folder,
    script:
        "../../scripts/train.py"


rule spectrum:
    """Extract each matrix's spectrum, and measure its errors."""
    input:
        "results/batches/{batch}.trained",
    output:
        receipt="results/batches/{batch}.measured",
    log:
        "results/logs/spectrum/{batch}.log",
    priority: 2
    group:
        "simulate"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request("mem_mb_without_cuda"),
        runtime=request("short_runtime"),
    params:
        results=results_folder,
    script:
        "../../scripts/spectrum.py"


rule theory:
    """Solve the theory at a batch of points."""
    input:
        unless_current("batches/{batch}.solved"),
    output:
        receipt="results/batches/{batch}.solved",
    log:
        "results/logs/theory/{batch}.log",
    priority: 3
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request("mem_mb"),
        runtime=request("runtime"),
    params:
        results=results_folder,
    script:
        "../../scripts/theory.py"
