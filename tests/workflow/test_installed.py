"""The package works outside its checkout. Its dependencies are borrowed from this environment."""

import shutil
import site
import subprocess
import sys
import venv

import pytest
from project import CHECKOUT, HEAVY, SMALL, Project


def call(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True, **options
    ).stdout


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_init_and_run_in_an_empty_folder(source, tmp_path, reference, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    repository = tmp_path / "repository"
    ignored = shutil.ignore_patterns(".*", "results", "__pycache__", "tests", "docs")
    shutil.copytree(CHECKOUT, repository, ignore=ignored)
    if source == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, repository)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
            call("git", *step, cwd=repository)
        requirement = f"git+{repository.as_uri()}"

    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    (packages,) = (tmp_path / "env/lib").glob("python*/site-packages")
    # A plain path does not run the .pth files in it, so the editable install stays out of sight.
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    install = (
        python,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
        requirement,
    )
    call(*install)
    assert str(packages) in call(
        python, "-c", "import attnlaws; print(attnlaws.__file__)", cwd=tmp_path
    )

    project = Project(tmp_path / "work", None, [tmp_path / "env/bin/attnlaws"])
    project.call("init")
    assert (project.folder / "config.yaml").read_bytes() == (CHECKOUT / "config.yaml").read_bytes()
    assert (project.folder / "profiles/slurm/config.yaml").exists()
    project.configure(SMALL + "batch_seconds: 0.5")
    assert "Kept config.yaml" in project.call("init")
    assert project.imports_of_a_run() == dict.fromkeys(HEAVY, 1)
    assert len(list(project.results.glob("logs/train/*"))) > 1  # Several jobs needed torch.
    assert project.numbers().equals(reference.numbers())

    call(*install)
    assert "Everything is up to date" in project.call("run")
