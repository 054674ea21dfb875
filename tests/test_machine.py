"""Limits of control groups, and file systems without locks."""

import errno
import fcntl
import os

import pytest

from attnlaws._core import machine
from attnlaws._store import lock
from attnlaws._store.layout import Store
from attnlaws._store.lock import lock_results

V1 = "4:memory:/slurm/job\n3:cpu,cpuacct:/slurm/job\n2:cpuset:/\n0::/\n"
UNLIMITED = "9223372036854771712"
#: /proc/self/cgroup, and files under /sys/fs/cgroup that allow 1 GB and 1.5 cores.
LAYOUTS = {
    "v2 container": ("0::/\n", {"memory.max": "1000000000", "cpu.max": "150000 100000"}),
    "v2 nested": (
        "0::/a/b/c\n",
        {"a/memory.max": "1000000000", "a/b/memory.max": "2000000000", "a/b/c/memory.max": "max"}
        | {"a/b/cpu.max": "75000 50000", "a/b/c/cpu.max": "max 100000"},
    ),
    "v1 nested": (
        V1,
        {"memory/slurm/memory.limit_in_bytes": "1000000000"}
        | {"memory/slurm/job/memory.limit_in_bytes": UNLIMITED}
        | {"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100000"}
        | {"cpu,cpuacct/slurm/job/cpu.cfs_quota_us": "150000"}
        | {"cpu,cpuacct/slurm/job/cpu.cfs_period_us": "100000"},
    ),
    "v1 container": (
        V1,
        {"memory/memory.limit_in_bytes": "1000000000"}
        | {"cpu,cpuacct/cpu.cfs_quota_us": "150000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
    ),
}


@pytest.mark.parametrize(("listing", "limits"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_tightest_limit_applies(listing, limits, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert machine.machine_cores() == 64
    assert machine.machine_memory() > 1e9
    contents = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in (contents | {"proc/self/cgroup": listing}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (machine.machine_memory(), machine.machine_cores()) == (1e9, 2)


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, 524])
def test_a_file_system_without_locks_gets_a_warning(code, tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    lock._warn_once.cache_clear()
    lock_results(Store(tmp_path)).close()
    assert "has no locks" in capsys.readouterr().err
