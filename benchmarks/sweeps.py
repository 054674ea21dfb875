"""How planning, collecting and syncing grow from 1,000 to 10,000 runs."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from attnlaws import _files as files
from attnlaws import simulate
from attnlaws._studies.collect import collect
from attnlaws._studies.document import read_document
from attnlaws._studies.store import Store
from attnlaws._studies.sync import Mirror
from attnlaws._studies.workload import Workload, checked_plan
from benchmarks.timing import report, seconds

CONFIG = """
studies:
  sweep:
    model: attention
    problem: {dim: 30, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.5, weight_decay: 0.01}
    sweep: {sample_ratio: {from: 0.5, to: 2, points: POINTS}}
    repeats: 9
"""


def cpu_seconds(work: Callable[[], object]) -> float:
    """These stages take minutes, over which wall time follows the machine's other load."""
    start = time.process_time()
    work()
    return time.process_time() - start


def stages(runs: int) -> dict[str, float]:
    """Time each stage. The stored results are copies of two real ones, as only their number matters."""
    Path("config.yaml").write_text(CONFIG.replace("POINTS", str(runs // 10)))
    command = [sys.executable, "-m", "attnlaws", "run", "--dry-run"]
    times = {"planning": seconds(lambda: subprocess.run(command, check=True, capture_output=True))}
    store, plan = Store(), checked_plan(read_document(Path("config.yaml")))
    work = Workload(plan, store, 1, cluster=False)
    work.start()
    work._progress.close()
    first, originals = plan.studies["sweep"].theory[0], {}
    simulated = {
        name: v.values for name, v in simulate(first.problem).data_vars.items() if name != "matrix"
    }
    predicted = first.model.theory(first.problem, 30, 0)
    for run in plan.runs.values():
        if (theory := run.seed is None) in originals:
            shutil.copyfile(originals[theory], store.result(run))
        else:
            originals[theory] = store.result(run)
            files.write(
                originals[theory],
                files.as_table(predicted if theory else simulated),
                run.settings(),
            )
    times["collecting"] = cpu_seconds(lambda: collect(store, "sweep", Path("summary.nc")))
    Mirror(store).prepare()
    times["syncing"] = cpu_seconds(Mirror(store).sync)
    times["syncing with nothing new"] = cpu_seconds(Mirror(store).sync)
    return times


def _in_new_folder(runs: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return stages(runs)


def main() -> None:
    # MLflow keeps one connection for each URI, so each size gets a process of its own.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        small, large = pool.map(_in_new_folder, (1000, 10_000))
    report("seconds to plan 10,000 runs, whole command", large["planning"], "<= 20")
    for stage in small:
        report(
            f"{stage}: 10,000 runs / 1,000",
            large[stage] / small[stage],
            "<= 10",
            f"{large[stage]:.1f} s",
        )
