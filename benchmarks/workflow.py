"""How much of a whole command is overhead. The default run needs two idle cores."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from attnlaws._core.bundle import workflow_folder
from benchmarks.timing import report

THEORY = """
studies:
  line:
    model: attention
    problem: {dim: 100, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.5, weight_decay: 0.01}
    sweep: {sample_ratio: {from: 0.05, to: 0.5, points: 1000}}
    repeats: 0
"""


class Usage(NamedTuple):
    """The seconds of one command. All but `wall` are CPU time."""

    wall: float
    #: Of every process: Snakemake, the warm process and its forks.
    total: float
    snakemake: float
    #: Inside the jobs' scripts, without their imports. The first is by rule, and without the second.
    scripts: Counter[str]
    solving: float

    @property
    def overhead(self) -> float:
        """Whatever is not known to be a job's own work."""
        return self.total - self.scripts.total() - self.solving


def measure(config: str, cores: int, *targets: str) -> Usage:
    """Run a config in an empty folder."""
    command = [sys.executable, "-m", "attnlaws", "run", *targets, "--cores", str(cores)]
    # The jobs must limit their own threads, so the benchmark's limits are not passed on.
    environment = {name: v for name, v in os.environ.items() if not name.endswith("_NUM_THREADS")}
    paths = filter(None, [str(Path(__file__).with_name("meter")), os.environ.get("PYTHONPATH")])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(config, encoding="utf-8")
        meter = Path(folder, "meter")
        environment |= {"PYTHONPATH": os.pathsep.join(paths), "ATTNLAWS_METER": str(meter)}
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall = time.perf_counter() - start
        # Its own user and system time, and those of all descendants, each of which is waited for.
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        if process.wait():
            raise SystemExit("the run failed")
        jobs = [json.loads(line) for line in meter.read_text().splitlines()]
    seconds, scripts = [int(tick) / os.sysconf("SC_CLK_TCK") for tick in ticks], Counter[str]()
    for job in jobs:
        scripts[job["rule"]] += job["script"]
    return Usage(wall, sum(seconds), sum(seconds[:2]), scripts, sum(j["solving"] for j in jobs))


def default_run(cores: int) -> Usage:
    return measure((workflow_folder() / "config.yaml").read_text(encoding="utf-8"), cores)


def report_overhead(run: Usage) -> None:
    detail = f"{run.overhead:.1f} s of {run.total:.0f} s; Snakemake itself {run.snakemake:.1f} s"
    report("(imports + scheduling) / CPU time", run.overhead / run.total, "<= 0.12", detail)


def theory_study() -> None:
    run = measure(THEORY, 1, "results/report.html")
    parts = [f"{rule} {seconds:.1f}" for rule, seconds in run.scripts.most_common()]
    detail = f"solving {run.solving:.1f} s; {', '.join(parts)}, overhead {run.overhead:.1f}"
    what = "1,000 theory points up to the report / their solving"
    report(what, run.total / run.solving, "<= 1.5", detail)


def main() -> None:
    one, two = default_run(1), default_run(2)
    report_overhead(two)
    report(
        "one core / two cores", one.wall / two.wall, ">= 1.7", f"{one.wall:.0f} s, {two.wall:.0f} s"
    )
    report("CPU time / wall time on one core", one.total / one.wall, "<= 1.05")
    theory_study()
