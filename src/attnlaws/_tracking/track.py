"""Syncs to MLflow without ever failing the work."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attnlaws._store.layout import Store
from attnlaws._tracking.destination import brief, remote_uri


def warn(problems: list[str]) -> None:
    """Say what kept MLflow from being complete."""
    for problem in problems[:10]:
        print(
            f"Warning: MLflow was not updated in full ({problem}). The results are safe.",
            file=sys.stderr,
        )


@contextmanager
def only_warning() -> Iterator[None]:
    """The files are the record, and a later sync catches up."""
    try:
        yield
    except Exception as error:
        warn([brief(error)])


def track(store: Store) -> list[Path] | None:
    """Sync once. Return the local files that MLflow now consists of, or None if it failed."""
    with only_warning():
        from attnlaws._tracking.sync import Mirror

        if problems := Mirror(store).sync():
            warn(problems)
            return None
        attached = filter(Path.is_file, store.artifacts.glob("*/*/artifacts/[!.]*"))
        return [] if remote_uri() else [store.database, *sorted(attached)]
    return None
