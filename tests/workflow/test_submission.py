"""What jobs ask of SLURM and of the GPUs, with stand-ins for their commands."""

import os
import re
import uuid
from contextlib import ExitStack

import pytest
from project import SMALL, Project

from attnlaws._cli.run import _use_whole_machine
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._core.machine import machine_memory
from attnlaws._schedule import gpus, stages
from attnlaws._schedule.batches import pack
from attnlaws._schedule.capacity import resources
from attnlaws._schedule.snakemake_internals import CommandLine
from attnlaws._store.layout import Store

ON_GPU = SMALL.replace("2000}", "2000, device: cuda}")
SLURM = {
    "sacctmgr": "echo physics",
    "sshare": "echo physics",
    "sbatch": "echo 'sbatch: error: invalid partition specified: nowhere' >&2; exit 1",
    "sinfo": "echo 'main*'",
    "scontrol": "echo 'MinJobAge = 300 sec'; echo 'MaxArraySize = 1001'",
    **dict.fromkeys(("squeue", "sacct", "scancel", "srun"), "true"),
}
MISTAKES = {
    "slurm_account=phisics": "phisics",
    "gpu_model='a100-80gb'": "Invalid GPU model format: a100-80gb",
    "slurm_partition=nowhere": "invalid partition specified: nowhere",
}


def stand_ins(folder, commands):
    """Return a PATH on which these commands come first."""
    folder.mkdir()
    for name, body in commands.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def simulations(config):
    batches = pack(make_plan(parse_document(config, "test")))
    return next(batch for batch in batches if batch.role == "simulation")


@pytest.mark.parametrize("setting", MISTAKES)
def test_a_rejected_setting_ends_the_run_and_is_named(setting, tmp_path):
    project, path = Project(tmp_path, ON_GPU), stand_ins(tmp_path / "bin", SLURM)
    # Only the group job is asked for, so that no other job can name the cause.
    target = f"results/batches/{simulations(ON_GPU).name}.measured"
    options = ["--executor", "slurm", "--jobs", "2", "--retries", "1"]
    options += ["--seconds-between-status-checks", "1"]
    options += ["--slurm-init-seconds-before-status-checks", "1", "--default-resources", setting]
    output = project.call("run", target, *options, ok=False, PATH=path)
    assert re.search(f"(submitted to SLURM|sbatch failed).*{MISTAKES[setting]}", output), output


def test_only_training_on_a_gpu_asks_for_cudas_memory():
    plain, cuda = resources(simulations(SMALL), 1), resources(simulations(ON_GPU), 1)
    assert cuda["mem_mb"] >= plain["mem_mb"] + 3000
    assert cuda["mem_mb_without_cuda"] == plain["mem_mb"]


@pytest.mark.parametrize("given", [{}, {"gpu": 2}, {"gpu": 2, "mem_mb": 500}])
def test_other_resources_keep_the_cap_on_memory(given):
    limits = [f"{name}={amount}" for name, amount in given.items()]
    _use_whole_machine(command := CommandLine(["--resources", *limits] if limits else []))
    found = {name: command.options.resources[name].value for name in command.options.resources}
    assert found == {"mem_mb": machine_memory() // 1e6} | given


@pytest.fixture
def two_gpus(monkeypatch):
    names = [f"GPU-{uuid.uuid4()}" for _ in range(2)]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ",".join(names))
    return names


def test_jobs_take_free_gpus_first_and_then_share_evenly(two_gpus):
    def start(stack):
        stack.enter_context(gpus.own_gpu("cuda"))
        chosen = os.environ["CUDA_VISIBLE_DEVICES"]
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(two_gpus)  # As the next job finds it.
        return chosen

    with ExitStack() as others:
        with ExitStack() as first:
            assert [start(first), start(others)] == two_gpus
        assert [start(others) for _ in range(3)] == [two_gpus[0], *two_gpus]


def test_a_batch_trains_with_only_its_own_gpu_visible(two_gpus, tmp_path, monkeypatch):
    runs, store, seen = simulations(ON_GPU).runs[:1], Store(tmp_path / "results"), []
    stages.generate(store, runs, tmp_path / "data")
    monkeypatch.setattr(
        type(runs[0].method), "train", lambda *_: seen.append(os.environ["CUDA_VISIBLE_DEVICES"])
    )
    stages.train(store, runs, tmp_path / "data")
    assert seen == two_gpus[:1]
    assert gpus.visible_gpus() == two_gpus


def test_without_a_choice_of_the_user_the_driver_lists_the_gpus(tmp_path, monkeypatch):
    listing = "echo 'GPU 0: A100 (UUID: GPU-a)'; echo 'GPU 1: A100 (UUID: GPU-b)'"
    monkeypatch.setenv("PATH", stand_ins(tmp_path / "bin", {"nvidia-smi": listing}))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert gpus.visible_gpus() == ["0", "1"]
