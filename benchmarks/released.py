"""A release, taken from git, so that both versions are measured in one run."""

import io
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

FIRST, SECOND = "bb92010", "5142ca8"


@cache
def _folder(commit: str) -> tempfile.TemporaryDirectory[str]:
    folder, command = tempfile.TemporaryDirectory(), ["git", "archive", commit]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder.name, filter="data")
    return folder


def released_source(commit: str = FIRST) -> Path:
    """Return the folder to put on PYTHONPATH. Its parent is the release's whole checkout."""
    return Path(_folder(commit).name, "src")
