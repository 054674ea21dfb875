"""Spreads the jobs of one machine over its GPUs. Snakemake counts GPUs, but assigns none."""

import errno
import itertools
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> list[str]:
    """Return the GPUs that this process may choose from, as CUDA names them."""
    if _VISIBLE in os.environ:
        return [name.strip() for name in os.environ[_VISIBLE].split(",") if name.strip()]
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True).stdout
    count = sum(line.startswith("GPU ") for line in listing.splitlines())
    # Partitioned GPUs have no numbers.
    return [] if "MIG " in listing else [str(index) for index in range(count)]


def _claim(holder: socket.socket, gpus: list[str]) -> str:
    """A name in Linux's abstract namespace has one holder, needs no file, and is freed by a kill."""
    for seat, gpu in ((seat, gpu) for seat in itertools.count() for gpu in gpus):
        try:
            holder.bind(f"\0attnlaws-gpu-{gpu}-{seat}")
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    return gpu


@contextmanager
def own_gpu(device: str) -> Iterator[None]:
    """Within this, CUDA starts on a GPU that no other job has, or else shares one evenly."""
    if device == "cpu" or sys.platform != "linux" or len(gpus := visible_gpus()) < 2:
        yield
        return
    before = os.environ.get(_VISIBLE)
    with socket.socket(socket.AF_UNIX) as holder:
        os.environ[_VISIBLE] = _claim(holder, gpus)
        try:
            yield
        finally:
            del os.environ[_VISIBLE]
            os.environ.update({} if before is None else {_VISIBLE: before})
