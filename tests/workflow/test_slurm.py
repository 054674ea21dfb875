import os
import re
import subprocess

import pytest
from project import SMALL, Project

from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._schedule.batches import pack
from attnlaws._schedule.capacity import resources

CLUSTER = os.environ.get("ATTNLAWS_TEST_CLUSTER")


@pytest.mark.skipif(not CLUSTER, reason="needs the throw-away cluster of .ci/with-slurm")
def test_a_real_cluster_gives_the_numbers_of_a_local_run(tmp_path, reference):
    assert re.search(
        rf"ClusterName\s+= {CLUSTER}\n",
        subprocess.check_output(["scontrol", "show", "config"], text=True),
    )
    project = Project(tmp_path)
    project.here("init")
    profile = tmp_path / "profiles/slurm/config.yaml"
    edited = profile.read_text().replace("# slurm_partition: cpu", "slurm_partition: other")
    profile.write_text(edited.replace("checks: 10", "checks: 1\nseconds-between-status-checks: 1"))
    project.call("run", "--profile", "profiles/slurm")
    assert project.numbers().equals(reference.numbers())
    project.assert_tracked_once()

    queue = subprocess.check_output(
        ["squeue", "--noheader", "--states=all", "--format=%Z|%T|%P|%C"], text=True
    )
    ours = [line.split("|")[1:] for line in queue.splitlines() if line.startswith(str(tmp_path))]
    # One job for the three stages of the batch, one for the theory; the rest ran locally.
    assert ours == [["COMPLETED", "other", "1"]] * 2

    before = project.stored()
    project.call("run", "--profile", "profiles/slurm", "--forcerun", "theory")
    assert {path.parts[0] for path, _ in project.stored().items() - before.items()} == {"theory"}


def test_requests_follow_the_batch_and_grow_on_retry(tmp_path):
    def request(config, attempt):
        batches = pack(make_plan(parse_document(config, "test")))
        return resources(max(batches, key=lambda batch: batch.data), attempt)

    small, large = request(SMALL, 1), request(SMALL.replace("dim: 16", "dim: 500"), 1)
    assert large["mem_mb"] > small["mem_mb"] + 1000  # Its data are 1 GB.
    assert large["runtime"] > 5 * small["runtime"]
    assert request(SMALL, 3) == {name: value and 4 * value for name, value in small.items()}
    assert (small["gpu"], request(SMALL.replace("2000}", "2000, device: cuda}"), 2)["gpu"]) == (
        None,
        1,
    )


MIXED = SMALL + "    cases: {here: {}, there: {training.device: cuda, noise: 0.4}}\n"


def requests(project, *arguments):
    """Return the resources that a dry run shows for each train job, by its batch."""
    output = project.call("run", "--dry-run", *arguments)
    return dict(re.findall(r"rule train:.*?batch=(\S+).*?resources: ([^\n]*)", output, re.DOTALL))


def test_the_profiles_examples_send_only_gpu_batches_to_gpus_and_cap_the_time(tmp_path):
    project = Project(tmp_path, None)
    project.here("init")
    project.configure(MIXED.replace("dim: 16", "dim: 300"))
    profile = tmp_path / "profiles/slurm/config.yaml"
    text = re.sub(r"(?m)^# (set-resources:|config:|  )", r"\1", profile.read_text())
    profile.write_text(text.replace("=720", "=3"))
    asked = requests(project, "--profile", "profiles/slurm")
    assert {batch.startswith("gpu") for batch in asked} == {True, False}
    for batch, line in asked.items():
        wanted = ("slurm_partition=gpu", "gpu_model=a100", "gpu=1")
        assert [word in line for word in wanted] == [batch.startswith("gpu")] * 3
        assert "runtime=1" in line.split(", ")  # A job has three stages, whose times add up.


def test_local_jobs_take_turns_on_the_gpu_and_auto_says_what_it_chose(tmp_path):
    project = Project(tmp_path, SMALL.replace("2000}", "2000, device: auto}"))
    (tmp_path / "nvidia-smi").touch(0o755)  # A driver seems to be there, but torch finds no GPU.
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    summary = "results/studies/small/summary.nc"
    output = project.run(summary, "--verbose", CUDA_VISIBLE_DEVICES="", PATH=path)
    assert re.search(r"Resources after job selection: .*'gpu': 0", output)
    assert "device: auto chose cpu" in output
