"""What this machine, or the container or allocation around this process, allows."""

import os
from pathlib import Path

#: Memory that Python and the libraries take before any data, in bytes.
LIBRARY_MEMORY = 6e8


def machine_memory() -> float:
    """Return the bytes of memory that this process may use."""
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.is_file() else ""
    return float(min(total, int(text)) if text.isdigit() else total)


def check_memory(dim: int, memory: float, limit: float) -> None:
    """Refuse a run that cannot fit, before it takes any memory."""
    if (needed := LIBRARY_MEMORY + memory) > limit:
        raise ValueError(
            f"a run at dim {dim} needs about {needed / 1e9:,.1f} GB of memory, "
            f"but the limit is {limit / 1e9:,.1f} GB; use a smaller dim or fewer samples"
        )
