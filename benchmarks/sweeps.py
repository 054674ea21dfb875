"""How planning, collecting and syncing grow from 1,000 to 10,000 runs.

These stages take minutes, over which the speed of a shared machine drifts by far more than the
effect looked for. So one large study and ten small ones go through each stage side by side, on
one core, and their CPU times are compared.
"""

import contextlib
import gc
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

from attnlaws._config.reading import read_document
from attnlaws._schedule import stages
from attnlaws._schedule.capacity import checked_plan
from attnlaws._schedule.workload import Workload
from attnlaws._store.layout import Store
from attnlaws._summaries.collect import collect
from attnlaws._tracking.sync import Mirror
from benchmarks.timing import report, seconds

CONFIG = """
studies:
  sweep:
    model: attention
    problem: {dim: 30, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.5, weight_decay: 0.01}
    sweep: {sample_ratio: {from: 0.5, to: 2, points: POINTS}}
    repeats: 9
"""


def fill(folder: Path) -> None:
    """Store copies of two real results for every run, as only their number matters."""
    os.chdir(folder)
    store, plan = Store(), checked_plan(read_document(Path("config.yaml")))
    study = plan.studies["sweep"]
    theory, simulation = study.theory[:1], study.simulations[0][:1]
    stages.theory(store, theory)
    stages.generate(store, simulation, store.work)
    stages.train(store, simulation, store.work)
    stages.spectrum(store, simulation)
    work = Workload(plan, store)
    for name, batch in work.batches.items():
        first = (theory if batch.role == "theory" else simulation)[0]
        copies = {store.result(run): store.result(first) for run in batch.runs}
        if batch.role == "simulation":
            copies |= {store.trained(run): store.trained(first) for run in batch.runs}
        for target, source in copies.items():
            if target != source:
                shutil.copyfile(source, target)
        for receipt in work.batch_receipts(batch):
            work.receipts.write(receipt, name, copies)
    store.describe(study.instructions)
    Mirror(store)


def plan_only() -> None:
    command = [sys.executable, "-m", "attnlaws", "run", "--dry-run"]
    subprocess.run(command, check=True, capture_output=True)


STAGES = {
    "collecting": lambda store: collect(store, store.descriptions()[0]),
    "syncing": lambda store: Mirror(store).sync(),
    "syncing with nothing new": lambda store: Mirror(store).sync(),
}


def cpu_seconds(stage: str, folder: Path, core: int) -> float:
    """Run a stage as its job would, after the imports."""
    os.sched_setaffinity(0, {core})
    gc.set_threshold(100_000)
    with contextlib.chdir(folder):
        start = time.process_time()
        STAGES[stage](Store())
        return time.process_time() - start


def compare(folders: list[Path]) -> None:
    """The first folder holds the large study."""
    planning = []
    for folder in folders[:2]:
        with contextlib.chdir(folder):
            planning.append(seconds(plan_only, 3))
    report("seconds to plan 10,000 runs, whole command", planning[0], "<= 20")
    report("planning: 10,000 runs / 1,000", planning[0] / planning[1], "<= 10")
    context, core = multiprocessing.get_context("forkserver"), min(os.sched_getaffinity(0))
    context.set_forkserver_preload([__name__])
    # MLflow keeps one connection for each URI, and ours are relative, so each task gets a process.
    with context.Pool(2, maxtasksperchild=1) as pool:
        pool.map(fill, folders, 1)
        for stage in STAGES:
            large, *small = pool.starmap(cpu_seconds, [(stage, f, core) for f in folders], 1)
            detail = f"{large:.1f} s; the small ones took {min(small):.1f}–{max(small):.1f} s"
            report(f"{stage}: 10,000 runs / 1,000", large / mean(small), "<= 10", detail)


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(root, str(index)) for index in range(11)]
        for folder, points in zip(folders, [1000] + 10 * [100], strict=True):
            folder.mkdir()
            (folder / "config.yaml").write_text(CONFIG.replace("POINTS", str(points)))
        compare(folders)
