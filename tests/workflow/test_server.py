"""Tracking servers, shared between project folders."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
from project import SMALL, SMALL_RESULTS, Project

from attnlaws._tracking.client import MlflowClient
from attnlaws._tracking.destination import MLFLOW_ENVIRONMENT


@contextmanager
def database(project):
    """Yield the URI of a finished project's database, which MLflow's client treats as a server."""
    yield f"sqlite:///{shutil.move(project.results / 'mlflow.db', project.folder.parent)}"
    shutil.move(project.folder.parent / "mlflow.db", project.results)


@contextmanager
def server(project):
    """Yield the address of a server on that database."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", "sqlite:///results/mlflow.db"]
    command += ["--artifacts-destination", str(project.folder.parent / "store")]
    settings = {
        "cwd": project.folder,
        "env": os.environ | MLFLOW_ENVIRONMENT,
        "start_new_session": True,
    }
    with subprocess.Popen(command, **settings) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            os.killpg(process.pid, 15)


def client(source, folder, config):
    shutil.copytree(source.results, folder / "results", ignore=shutil.ignore_patterns("ml*"))
    return Project(folder, config)


def active_runs(host):
    return dict(
        host.query(
            "SELECT e.name, count(*) FROM runs r JOIN experiments e USING (experiment_id) "
            "WHERE r.lifecycle_stage = 'active' AND status = 'FINISHED' GROUP BY 1"
        )
    )


@pytest.mark.parametrize("host", [database, pytest.param(server, marks=pytest.mark.slow)])
def test_two_folders_share_a_server(host, finished, reference, tmp_path):
    config = SMALL + "experiment_prefix: team/\n"
    first = client(reference, tmp_path / "first", config)
    with host(finished) as address:
        MlflowClient(address).create_experiment("team/small", str(tmp_path / "store"))
        first.run(MLFLOW_TRACKING_URI=address)
        second = client(first, tmp_path / "copy", config.replace("0.2, 0.5, 1", "0.2, 0.5"))
        second.run(MLFLOW_TRACKING_URI=address)
        moved = Project(first.folder.rename(tmp_path / "moved"), None)
        moved.run("--forcerun", "track", MLFLOW_TRACKING_URI=address)
    assert active_runs(finished) == {"small": SMALL_RESULTS, "team/small": SMALL_RESULTS + 7}
    uploaded, local = (
        {path.name for path in folder.glob("**/artifacts/*")}
        for folder in (tmp_path / "store", reference.results)
    )
    assert uploaded == local
    assert not (moved.results / "mlflow.db").exists()


def test_a_store_that_cannot_be_written_costs_only_the_files(finished, reference, tmp_path):
    (tmp_path / "file").touch()  # Not even root can make a folder in it.
    project = client(reference, tmp_path / "client", SMALL + "experiment_prefix: x\n")
    with database(finished) as address:
        number = MlflowClient(address).create_experiment("xsmall", str(tmp_path / "file/store"))
        output = project.run(MLFLOW_TRACKING_URI=address)
        assert output.count("runs are logged without their files") == 1
        assert (
            len(MlflowClient(address).search_runs([number], "status = 'FINISHED'")) == SMALL_RESULTS
        )
        (tmp_path / "file").unlink()
        assert "Warning" not in project.run(MLFLOW_TRACKING_URI=address)
    assert len(list(tmp_path.glob("file/store/**/spectrum.svg"))) == SMALL_RESULTS - 1
    finished.assert_tracked_once(2 * SMALL_RESULTS)
