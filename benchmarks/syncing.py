"""The time to sync a run to MLflow, against the first release's code on the same files.

It also shows what is gained by writing MLflow's tables directly. All sync side by side on one core,
so that the machine's drift affects them alike.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.released import released_source
from benchmarks.timing import report

CONFIG = """
studies:
  sweep:
    model: attention
    problem: {dim: 30, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.5, weight_decay: 0.01}
    training: {test_samples: 1000}
    sweep: {sample_ratio: {from: 0.5, to: 2, points: 30}}
    repeats: 9
"""
# The imports and the creation of the database are not timed.
NOW = """
from attnlaws._tracking.sync import Mirror, Store
mirror = Mirror(Store())
"""
THROUGH_CLIENT = NOW + "mirror._tracker.inserter = None\n"
RELEASED = """
from attnlaws._studies.sync import Mirror, Store
mirror = Mirror(Store())
mirror.prepare()
"""
SYNC = """
import gc, os, time
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
gc.set_threshold(100_000)
start = time.process_time()
mirror.sync()
seconds = time.process_time() - start
runs = mirror.client.search_runs(["1"], "status = 'FINISHED'")
print(seconds / len(runs), len(runs))
"""


def start_sync(setup: str, folder: Path, **environment: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-c", setup + SYNC]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | environment, stdout=subprocess.PIPE
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        new, old, plain = (Path(root, name) for name in ("new", "old", "plain"))
        new.mkdir()
        (new / "config.yaml").write_text(CONFIG)
        command = [sys.executable, "-m", "attnlaws", "run", "results/studies/sweep/summary.nc"]
        subprocess.run(command, cwd=new, check=True, capture_output=True)
        shutil.copytree(new, old)
        shutil.copytree(new, plain)
        syncs = (
            start_sync(NOW, new),
            start_sync(RELEASED, old, PYTHONPATH=str(released_source())),
            start_sync(THROUGH_CLIENT, plain),
        )
        (now, runs), (then, old_runs), (slow, _) = (
            map(float, s.communicate()[0].split()) for s in syncs
        )
    detail = f"{1000 * then:.1f} ms for each of {old_runs:.0f}, {1000 * now:.1f} ms of {runs:.0f}"
    report("syncing a run: first release / now", then / now, ">= 3", detail)
    report("syncing a run: through MLflow's client / its tables", slow / now, ">= 2")
