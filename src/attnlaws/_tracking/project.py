"""Tells this results folder's runs from those of other folders on a shared server."""

import socket

from attnlaws._core.settings import digest
from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._tracking import markers


def project_id(store: Store) -> str:
    """Return an id that a moved folder keeps, and a copy does not."""
    path, place, inode = (
        store.root / ".project.json",
        digest(str(store.root.resolve())),
        store.root.stat().st_ino,
    )
    match files.read_json(path):
        case str(known) if markers.is_ours(path):  # Format version 1.
            found = known
        case [str(known), old_place, old_inode, check] if check == digest(
            [known, old_place, old_inode]
        ) and (old_place == place or old_inode == inode):
            found = known
        case _:
            found = digest([socket.gethostname(), place, inode])
    markers.write(path, [found, place, inode, digest([found, place, inode])])
    return found
