import shutil
import time

import pytest
from project import Project


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """A finished, undisturbed project. Tests must not change it."""
    project = Project(tmp_path_factory.mktemp("reference"))
    project.call("--version")  # The first fork waits for the imports.
    started = time.monotonic()
    project.output = project.run()
    project.seconds = time.monotonic() - started  # Only to spread kills over a whole run.
    return project


@pytest.fixture
def finished(reference, tmp_path):
    """A copy of that project in another place, without Snakemake's metadata."""
    folder = tmp_path / "moved to é 100%"
    shutil.copytree(reference.results, folder / "results")
    return Project(folder)
