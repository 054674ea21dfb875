# attnlaws run --profile profiles/slurm
#
# Memory and run time are estimated for each batch, and double on each retry. A batch asks for one
# GPU if its studies set training.device to cuda or auto. Collection, fits, figures and tracking run
# where you start the command.
executor: slurm
jobs: 50 # the most jobs in the queue at once; also bounds the generated data on disk
local-cores: 2
retries: 2
latency-wait: 60 # seconds that a network file system may take to show a new file

# squeue works on every cluster. With an accounting database, sacct works too.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10

default-resources:
  mem_mb: 2000
  # slurm_account: my_project
  # slurm_partition: cpu

# For GPU studies, name the partition and, if you wish, the kind of GPU.
# set-resources:
#   generate: {slurm_partition: gpu}
#   train: {slurm_partition: gpu, gpu_model: a100}
#   spectrum: {slurm_partition: gpu}
