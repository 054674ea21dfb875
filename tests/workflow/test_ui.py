"""The MLflow UI, through its API and in a browser."""

import json
import shutil
import socket
import time
import urllib.request
from urllib.parse import quote

import pytest
from project import SMALL, Project

from attnlaws import load

ONE_FALLING_CURVE = """() => {
    const plots = document.querySelectorAll('.js-plotly-plot'), y = plots[0]?.data?.[0]?.y;
    return plots.length == 1 && y?.length > 20 && y[0] > 2 * y.at(-1);
}"""


@pytest.fixture(scope="module")
def served(reference, tmp_path_factory):
    """A project that has been moved, and the address that its UI has printed."""
    finished = Project(tmp_path_factory.mktemp("ui") / "moved to é 100%")
    shutil.copytree(reference.results, finished.results)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with finished.start("ui", "--port", port) as process:
        try:
            line = next(line for line in process.stdout if "MLflow is at" in line)
            assert line.split()[3] == f"http://127.0.0.1:{port}"
            yield finished, line.split()[3]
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
        run["info"]["run_name"].partition(" (")[0]: run["info"]["run_id"]
        for run in found["runs"]
        if run["info"]["status"] == "FINISHED"
    }


def test_artifacts_open_after_a_move_and_new_runs_arrive_live(served, tmp_path):
    finished, address = served
    run, download = run_ids(address)["1 #0"], tmp_path / "download.nc"
    (listed,) = finished.results.glob(f"mlartifacts/*/{run}/artifacts/*.nc")
    download.write_bytes(fetch(f"{address}/get-artifact?path={quote(listed.name)}&run_uuid={run}"))
    assert load(download).test_error == finished.summary().test_error[2, 0]

    finished.configure(SMALL.replace("repeats: 2", "repeats: 3"))
    finished.run("--until", "spectrum")  # The workflow's own sync never runs.
    for _ in range(60):
        if "1 #2" in run_ids(address):
            break
        time.sleep(1)
    assert "1 #2" in run_ids(address)


def test_a_browser_leads_from_the_printed_url_to_a_run(served, browser, shots):
    address = served[1]
    runs = run_ids(address)
    with browser(address) as page:
        page.goto(address)
        page.get_by_role("link", name="small", exact=True).wait_for()
        page.screenshot(path=shots / "experiments.png")
        page.get_by_role("link", name="small", exact=True).click()
        page.get_by_role("link", name="0.5 #1").wait_for()
        page.screenshot(path=shots / "runs.png")
        page.get_by_role("link", name="0.5 #1").click()
        page.get_by_role("link", name="theory_test_error", exact=True).wait_for()
        page.screenshot(path=shots / "run.png")
        metrics = page.get_by_role("row").get_by_role("link").all_inner_texts()
        assert metrics[:2] == ["test_error", "theory_test_error"]
        assert not page.get_by_text("attnlaws.content").count()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("spectrum.svg").first.click()
        page.wait_for_function("[...document.images].some(image => image.naturalWidth == 640)")
        page.screenshot(path=shots / "spectrum.png")
        page.set_viewport_size({"width": 400, "height": 900})
        page.get_by_role("tab", name="Overview").click()
        page.get_by_role("link", name="theory_test_error", exact=True).wait_for()
        page.screenshot(path=shots / "run-narrow.png")
        page.set_viewport_size({"width": 1400, "height": 900})

        run = runs["0.5 #1"]
        page.goto(f"{address}/#/experiments/1/runs/{run}/model-metrics")
        page.get_by_placeholder("Search metric charts").fill("train_loss_curve")
        page.wait_for_function(ONE_FALLING_CURVE)
        page.screenshot(path=shots / "loss.png")

        page.goto(f"{address}/#/experiments/1/runs/{runs['summary and figures']}/artifacts")
        page.get_by_text("learning_curve.png").first.click()
        page.wait_for_function("[...document.images].some(image => image.naturalWidth > 1000)")
        page.screenshot(path=shots / "figure.png")
        assert page.get_by_text("summary.nc").count() > 0
