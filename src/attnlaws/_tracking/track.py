"""Syncs to MLflow without ever failing the work."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attnlaws._store.layout import Store
from attnlaws._tracking.destination import remote_uri


@contextmanager
def only_warning() -> Iterator[None]:
    """The files are the record, and a later sync catches up."""
    try:
        yield
    except Exception as error:
        reason = (str(error).splitlines() or [type(error).__name__])[0][:300]
        print(f"Warning: MLflow was not updated ({reason}). The results are safe.", file=sys.stderr)


def track(store: Store) -> list[Path] | None:
    """Sync once. Return the local files that MLflow now consists of, or None if it failed."""
    with only_warning():
        from attnlaws._tracking.sync import Mirror

        Mirror(store).sync()
        return (
            [] if remote_uri() else [store.database, *sorted(store.artifacts.glob("*/*/*/[!.]*"))]
        )
    return None
