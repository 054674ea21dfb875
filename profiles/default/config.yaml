# Snakemake applies this profile to every run, on top of any other. Keep cores, jobs, the executor
# and default resources out of it.
scheduler: greedy
rerun-incomplete: true
keep-going: true
# The workflow holds its own lock, which a crash releases.
nolock: true
