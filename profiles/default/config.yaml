# Snakemake applies this profile to every run, on top of any other. Keep cores, jobs, the executor
# and default resources out of it.
scheduler: greedy
# The keys of the runs decide what is out of date. A reinstall or an edited script changes nothing.
rerun-triggers: [mtime]
rerun-incomplete: true
keep-going: true
# The workflow holds its own lock, which a crash releases.
nolock: true
