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
    project.call("init")
    profile = tmp_path / "profiles/slurm/config.yaml"
    edited = profile.read_text().replace("# slurm_partition: cpu", "slurm_partition: other")
    profile.write_text(edited)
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
    assert request(SMALL, 3) == {name: 4 * value for name, value in small.items()}
    assert (small["gpu"], request(SMALL.replace("2000}", "2000, device: cuda}"), 2)["gpu"]) == (
        0,
        1,
    )
