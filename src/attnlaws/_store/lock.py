"""One workflow at a time in a results folder.

The operating system drops this lock when its process dies, so no crash needs an `--unlock`.
"""

import sys

from filelock import BaseFileLock, FileLock, Timeout

from attnlaws._store.layout import Store


class BusyError(ValueError):
    """Another workflow is using the folder."""


def lock_results(store: Store) -> BaseFileLock:
    """Return the folder's lock, held."""
    store.root.mkdir(parents=True, exist_ok=True)
    lock = FileLock(store.root / ".lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        folder = store.root.resolve()
        raise BusyError(f"another run is working in {folder}; wait for it or stop it") from None
    except NotImplementedError:
        print("This file system has no locks: start only one run at a time.", file=sys.stderr)
    return lock
