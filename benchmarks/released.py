"""The first release, taken from git, so that both versions are measured in one run."""

import io
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

COMMIT = "bb92010"


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    folder, command = tempfile.TemporaryDirectory(), ["git", "archive", COMMIT]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder.name, filter="data")
    return folder


def released_source() -> Path:
    """Return the folder to put on PYTHONPATH. Its parent is the release's whole checkout."""
    return Path(_folder().name, "src")
