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

# squeue needs no accounting database, but forgets a finished job after the cluster's MinJobAge
# (`scontrol show config`). That must be at least 300 s, SLURM's default, as status checks can be
# 180 s apart. If it is lower, use sacct.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10

# No job asks for more time than this. Set it to your partition's limit.
# config: [time_limit_minutes=720]

default-resources:
  mem_mb: 2000
  # slurm_account: my_project
  # slurm_partition: cpu

# For GPU studies, name the partitions and, if you wish, the kind of GPU. The name of a batch that
# needs one starts with "gpu", and the others must not be sent there.
# set-resources:
#   generate: &partition
#     slurm_partition: "'gpu' if wildcards.batch.startswith('gpu') else 'cpu'"
#   spectrum: *partition
#   train:
#     <<: *partition
#     gpu_model: "'a100' if wildcards.batch.startswith('gpu') else None"
