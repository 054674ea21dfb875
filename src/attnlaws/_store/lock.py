"""One workflow at a time in a results folder, and one writer to its MLflow.

The operating system drops these locks when their process dies, so no crash needs an `--unlock`.
"""

import errno
import sys
from functools import cache
from pathlib import Path
from typing import BinaryIO

from attnlaws._store.layout import Store

# 524 is the kernel's ENOTSUPP, which NFS and some cluster file systems let through.
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, 524)


class BusyError(ValueError):
    """Another workflow is using the folder."""


@cache
def _warn_once() -> None:
    print("This file system has no locks: start only one run at a time.", file=sys.stderr)


def lock(path: Path, wait: bool) -> BinaryIO:
    """Return a file that holds a lock until it is closed."""
    import fcntl  # Windows lacks it, and the commands that need no lock work there.

    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            file.close()
            raise
        if not wait:
            _warn_once()
    return file


def lock_results(store: Store) -> BinaryIO:
    """Return the folder's lock, held."""
    try:
        return lock(store.root / ".lock", wait=False)
    except BlockingIOError:
        folder = store.root.resolve()
        raise BusyError(f"another run is working in {folder}; wait for it or stop it") from None
