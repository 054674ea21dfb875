# generate -> train -> spectrum --+
#                        theory --+-> collect -> fit -> plot -> write_report, track (MLflow)

SNAKEFILE = workflow.snakefile


include: "workflow/rules/common.smk"


rule all:
    input:
        "results/report.html",
        "results/.receipts/track.json",


include: "workflow/rules/compute.smk"
include: "workflow/rules/views.smk"
include: "workflow/rules/hooks.smk"
