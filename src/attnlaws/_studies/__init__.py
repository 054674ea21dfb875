"""Studies: from a config to planned runs, stored results and MLflow."""
