"""Set ATTNLAWS_SCREENSHOTS to a folder to keep what the browser saw."""

import json
import os
import shutil
import socket
import time
import urllib.request
from pathlib import Path

import pytest
from project import SMALL

from attnlaws import load

ONE_FALLING_CURVE = """() => {
    const plots = document.querySelectorAll('.js-plotly-plot'), y = plots[0]?.data?.[0]?.y;
    return plots.length == 1 && y?.length > 20 && y[0] > 2 * y.at(-1);
}"""


@pytest.fixture
def address(finished):
    """The UI of a project that has been moved."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with finished.start("ui", "--port", port) as process:
        try:
            assert any("MLflow is at" in line for line in process.stdout)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def fetch(url, body=None):
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return response.read()


def run_ids(address, experiment="1"):
    found = json.loads(
        fetch(f"{address}/api/2.0/mlflow/runs/search", {"experiment_ids": [experiment]})
    )
    return {
        run["info"]["run_name"]: run["info"]["run_id"]
        for run in found["runs"]
        if run["info"]["status"] == "FINISHED"
    }


def test_artifacts_open_after_a_move_and_new_runs_arrive_live(finished, address, tmp_path):
    runs = run_ids(address)
    download = tmp_path / "download.nc"
    download.write_bytes(
        fetch(f"{address}/get-artifact?path=spectrum.nc&run_uuid={runs['sample_ratio=1 #0']}")
    )
    assert load(download).test_error == finished.summary().test_error[2, 0]

    finished.configure(SMALL.replace("repeats: 2", "repeats: 3"))
    finished.run("--until", "spectrum")  # The workflow's own sync never runs.
    for _ in range(60):
        if "sample_ratio=1 #2" in run_ids(address):
            break
        time.sleep(1)
    assert "sample_ratio=1 #2" in run_ids(address)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_shows_the_runs_a_loss_curve_and_a_figure(address, tmp_path):
    from playwright.sync_api import sync_playwright

    shots, runs = Path(os.environ.get("ATTNLAWS_SCREENSHOTS", tmp_path)), run_ids(address)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(60_000)
        page.route(
            lambda url: not url.startswith((address, "blob:", "data:")), lambda route: route.abort()
        )

        page.goto(f"{address}/#/experiments/1/runs")
        page.get_by_text("sample_ratio=0.5 #1").first.wait_for()
        page.screenshot(path=shots / "runs.png")

        run = runs["sample_ratio=0.5 #1"]
        page.goto(f"{address}/#/experiments/1/runs/{run}/model-metrics")
        page.get_by_placeholder("Search metric charts").fill("train_loss_curve")
        page.wait_for_function(ONE_FALLING_CURVE)
        page.screenshot(path=shots / "loss.png")

        page.goto(f"{address}/#/experiments/1/runs/{runs['summary and figures']}/artifacts")
        page.get_by_text("learning_curve.png").first.click()
        page.wait_for_function("[...document.images].some(image => image.naturalWidth > 1000)")
        page.screenshot(path=shots / "figure.png")
        assert page.get_by_text("summary.nc").count() > 0
        browser.close()
