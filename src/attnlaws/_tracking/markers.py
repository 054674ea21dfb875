"""The small JSON files that tracking keeps beside the database."""

import re
from pathlib import Path
from typing import Any

from attnlaws._store import files

_NEVER_WRITTEN = re.compile(rb'[^][", .0-9a-f]')


def is_ours(path: Path) -> bool:
    """Ours hold only digests and numbers. A damaged byte, or the "rc" of a version, is allowed for."""
    content = path.read_bytes() if path.is_file() else b"?"
    return len(_NEVER_WRITTEN.findall(content)) <= len(content) // 12


def write(path: Path, content: Any) -> None:
    """Write one, unless someone else's file has its name. Tracking works without it."""
    if not path.exists() or is_ours(path):
        files.write_json(path, content)
