import os

# Tests run two at a time, and must never reach a developer's own tracking server.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
for name in ("MLFLOW_TRACKING_URI", "SNAKEMAKE_PROFILE", "ATTNLAWS_CONFIG"):
    os.environ.pop(name, None)
