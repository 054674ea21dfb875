import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

# Tests run side by side, and must never reach a developer's own tracking server.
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


@pytest.fixture
def shots(tmp_path):
    """Set ATTNLAWS_SCREENSHOTS to a folder to keep what a browser saw."""
    return Path(os.environ.get("ATTNLAWS_SCREENSHOTS", tmp_path))


@pytest.fixture
def browser():
    """Return a context with a page that can reach only one address."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    @contextmanager
    def page_at(address, width=1400):
        with sync_playwright() as playwright:
            launched = playwright.chromium.launch(executable_path=chromium)
            page = launched.new_page(viewport={"width": width, "height": 900})
            page.set_default_timeout(60_000)
            allowed = (address, "blob:", "data:")
            page.route(lambda url: not url.startswith(allowed), lambda route: route.abort())
            yield page
            launched.close()

    return page_at
