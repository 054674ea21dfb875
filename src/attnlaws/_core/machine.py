"""What this machine, or the container or allocation around this process, allows."""

import math
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

#: Memory that Python and the libraries take before any data, in bytes.
LIBRARY_MEMORY = 6e8
_ROOT = Path("/")


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folder of this process's control group and of each one above it, in v1 or v2.

    A limit anywhere on the way applies. In a container, only the last folders of the way exist.
    """
    listing, mount = _ROOT / "proc/self/cgroup", _ROOT / "sys/fs/cgroup"
    for line in listing.read_text().splitlines() if listing.is_file() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (mount / controllers / part for part in (group, *group.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """Return the positive numbers in some files, or none if one says "max" or -1, or is missing."""
    with suppress(OSError, ValueError):
        numbers = [int(word) for name in names for word in (folder / name).read_text().split()]
        return numbers if min(numbers) > 0 else []
    return []


def machine_memory() -> float:
    """Return the bytes of memory that this process may use."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for folder in _groups("memory"):
        limits += _numbers(folder, "memory.max") + _numbers(folder, "memory.limit_in_bytes")
    return float(min(limits))


def process_memory() -> float:
    """The same within `ulimit -v`, which binds each process alone."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(machine_memory(), math.inf if limit == resource.RLIM_INFINITY else limit)


def check_room(what: str, needed: float) -> None:
    """Refuse work in this process that needs more bytes than it may have."""
    if needed > (limit := process_memory()):
        raise ValueError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, "
            f"but the limit is {limit / 1e9:,.1f} GB"
        )


def machine_cores() -> int:
    """Return how many cores this process can keep busy."""
    limits = [
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ]
    for folder in _groups("cpu"):
        share = _numbers(folder, "cpu.max") or _numbers(
            folder, "cpu.cfs_quota_us", "cpu.cfs_period_us"
        )
        limits += [math.ceil(share[0] / share[1])] if share else []
    return min(limits)


def check_memory(dim: int, memory: float, limit: float) -> None:
    """Refuse a run that cannot fit, before it takes any memory."""
    if (needed := LIBRARY_MEMORY + memory) > limit:
        raise ValueError(
            f"a run at dim {dim} needs about {needed / 1e9:,.1f} GB of memory, "
            f"but the limit is {limit / 1e9:,.1f} GB; use a smaller dim or fewer samples"
        )


def is_intel() -> bool:
    """Tell whether Linux names Intel as the processor's maker."""
    listing = _ROOT / "proc/cpuinfo"
    return listing.is_file() and "GenuineIntel" in listing.read_text()
