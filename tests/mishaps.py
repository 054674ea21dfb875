"""Machines with a fault, as settings for a fork."""

import errno
import resource
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch


def no_locks():
    return patch("fcntl.flock", side_effect=OSError(errno.ENOLCK, "no locks"))


@contextmanager
def small_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (48_000, 48_000))
    yield


@contextmanager
def room_for(results):
    """The disk is full once it holds this many results. Any user can run this, unlike a mount."""
    real_open, real_usage = Path.open, shutil.disk_usage

    def is_full():
        return len(list(Path("results").glob("[rtw]*/*.nc"))) >= results

    def open_file(path, mode="r", *arguments, **options):
        file = real_open(path, mode, *arguments, **options)
        if "w" in mode and is_full():
            file.close()  # A full disk still takes an empty file.
            raise OSError(errno.ENOSPC, "No space left on device")
        return file

    def usage(path):
        return real_usage(path)._replace(free=0) if is_full() else real_usage(path)

    with patch.object(Path, "open", open_file), patch("shutil.disk_usage", usage):
        yield
