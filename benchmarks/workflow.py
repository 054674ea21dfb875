"""The default run on one core and on two, and how much of it is overhead. It needs two idle cores."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from attnlaws._core.bundle import workflow_folder
from benchmarks.timing import report


def default_run(cores: int) -> tuple[float, float, float, float]:
    """Return the wall time, and the CPU time of everything, of imports and of Snakemake itself."""
    command = [sys.executable, "-m", "attnlaws", "run", workflow_folder() / "config.yaml"]
    # The jobs must limit their own threads, so the benchmark's limits are not passed on.
    environment = {name: v for name, v in os.environ.items() if not name.endswith("_NUM_THREADS")}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--cores", str(cores)],
            cwd=folder,
            env=environment | {"PYTHONPROFILEIMPORTTIME": "1"},
            stderr=log,
        )
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall = time.perf_counter() - start
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        if process.wait():
            raise SystemExit("the default run failed")
        log.seek(0)
        imports = sum(map(int, re.findall(r"import time: +(\d+) \|", log.read()))) / 1e6
    own_user, own_system, *jobs = (int(tick) / os.sysconf("SC_CLK_TCK") for tick in ticks)
    return wall, own_user + own_system + sum(jobs), imports, own_user + own_system


def main() -> None:
    (one, one_cpu, *_), (two, cpu, imports, scheduling) = default_run(1), default_run(2)
    detail = f"{imports:.0f} s + {scheduling:.0f} s of {cpu:.0f} s"
    report("(imports + scheduling) / CPU time", (imports + scheduling) / cpu, "<= 0.25", detail)
    report("one core / two cores", one / two, ">= 1.7", f"{one:.0f} s, {two:.0f} s")
    report("CPU time / wall time on one core", one_cpu / one, "<= 1.05")
