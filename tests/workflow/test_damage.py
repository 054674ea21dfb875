import errno
import fcntl
import re
import shutil
import socket
import subprocess
from functools import partial
from unittest.mock import Mock

import mishaps
import pytest
from project import SMALL, Project

from attnlaws._store.layout import Store
from attnlaws._store.lock import lock_results


def test_a_deleted_run_is_measured_from_its_weights_and_a_cut_figure_redrawn(finished, reference):
    summary, results = finished.summary(), finished.results
    run, theory = f"runs/{summary.key.values[0, 0]}.nc", f"theory/{summary.theory_key.values[1]}.nc"
    (results / run).unlink()
    (results / theory).unlink()
    figure = results / "studies/small/figures/learning_curve.png"
    picture, before = figure.read_bytes(), finished.stored()
    figure.write_bytes(picture[:-1])
    assert "learning_curve.png is damaged" in finished.run()
    assert figure.read_bytes() == picture
    assert figure.with_suffix(".png.damaged").read_bytes() == picture[:-1]
    assert {str(path) for path, _ in finished.stored().items() - before.items()} == {run, theory}
    assert finished.numbers().equals(reference.numbers())
    finished.assert_tracked_once()


def test_a_failed_or_unconverged_run_is_named_and_its_neighbours_finish(finished):
    cases = "good: {}, wild: {training.learning_rate: 1e30}, short: {training.max_steps: 3}"
    finished.configure(SMALL.replace("repeats: 2", "repeats: 1") + f"    cases: {{{cases}}}")
    output = finished.run()
    assert (
        "small: run case=wild sample_ratio=0.2 repeat=0: failed in train: FloatingPointError"
        in output
    )
    assert "small: run case=short sample_ratio=1.0 repeat=0: not converged" in output
    summary = finished.summary()
    assert summary.converged.all(["sample_ratio", "repeat"]).values.tolist() == [True, False, False]
    assert summary.test_error.sel(case="wild").isnull().all()

    failures = {path: path.stat().st_mtime_ns for path in finished.results.glob("failures/*")}
    finished.run("--until", "train")
    assert [path.stat().st_mtime_ns > then for path, then in failures.items()] == [True] * 3


def test_a_file_system_without_locks_gets_one_warning(finished):
    finished.configure(SMALL.replace("0.2, 0.5, 1", "0.2, 0.5"))
    finished.setting = mishaps.no_locks
    output = finished.run()
    assert output.count("no locks") == 1
    assert "start only one run at a time" in output
    finished.assert_tracked_once(7)


def test_only_a_lack_of_locks_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(
        fcntl, "flock", Mock(side_effect=[OSError(524, ""), OSError(errno.EIO, "")])
    )
    lock_results(Store(tmp_path)).close()
    with pytest.raises(OSError, match="Errno 5"):
        lock_results(Store(tmp_path))


def test_a_tracking_server_that_is_down_fails_nothing(finished):
    finished.configure(SMALL.replace("repeats: 2", "repeats: 3"))
    with socket.socket() as silent:  # Bound but not listening, so every connection is refused.
        silent.bind(("127.0.0.1", 0))
        uri = f"http://me:s3%40cret@127.0.0.1:{silent.getsockname()[1]}"
        output = finished.run(MLFLOW_TRACKING_URI=uri, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0")
    assert "MLflow was not updated" in output
    written = [path for path in finished.folder.rglob("*") if path.is_file()]
    assert "cret" not in output
    assert not [path for path in written if re.search(b"s3(%40|@)cret", path.read_bytes())]
    assert finished.summary().converged.sum() == 9
    finished.run()
    finished.assert_tracked_once(13)


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, reference):
    full = Project(tmp_path, setting=partial(mishaps.room_for, 5))
    output = full.run(ok=False)
    assert "the disk is full" in output
    assert "Traceback" not in output
    assert len(kept := full.stored()) >= 5
    assert "disk is too full" in full.run(ok=False)
    (project := Project(tmp_path)).run()
    assert kept.items() <= project.stored().items()
    assert project.numbers().equals(reference.numbers())
    project.assert_tracked_once()


def test_a_limit_on_file_size_is_worded_plainly(tmp_path):
    output = Project(tmp_path, setting=mishaps.small_files).run(ok=False)
    assert "a file is too large" in output
    assert "Traceback" not in output


@pytest.fixture
def small_disk(tmp_path):
    command = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("cannot mount a small file system here")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.slow
def test_a_real_disk_that_fills_up_does_the_same(small_disk, reference):
    project, filler = Project(small_disk), small_disk / "filler"
    with project.start("run", "--cores", 1) as process:
        while not project.stored():
            assert process.poll() is None
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(20_000_000))
        output = process.communicate()[0]
    assert process.returncode
    assert "disk is full" in output
    kept = project.stored()
    assert "disk is too full" in project.run(ok=False)
    filler.unlink()
    project.run()
    assert kept.items() <= project.stored().items()
    assert project.numbers().equals(reference.numbers())
    project.assert_tracked_once()


def test_a_result_under_the_key_of_another_is_set_aside(finished, reference):
    first, second = (
        finished.results / f"runs/{key}.nc" for key in reference.summary().key.values[0]
    )
    second.write_bytes(first.read_bytes())
    assert "the result of another run" in finished.run("results/studies/small/summary.nc")
    assert finished.numbers().equals(reference.numbers())
