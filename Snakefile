# generate -> train -> spectrum --+
#                        theory --+-> collect -> fit -> plot -> report, track (MLflow)


include: "workflow/rules/common.smk"
include: "workflow/rules/compute.smk"
include: "workflow/rules/views.smk"


rule all:
    default_target: True
    input:
        targets(),
