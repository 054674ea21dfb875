import os

import pytest

# Tests run two at a time, and must never reach a developer's own tracking server.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
for name in ("MLFLOW_TRACKING_URI", "SNAKEMAKE_PROFILE", "ATTNLAWS_CONFIG"):
    os.environ.pop(name, None)


@pytest.fixture
def needs_hub():
    def check(model):
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(model, "config.json")
        except Exception as error:
            pytest.skip(f"{model} cannot be downloaded here: {type(error).__name__}")

    return check
