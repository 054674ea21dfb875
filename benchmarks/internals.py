"""What users gain from the private names of Snakemake and torch. syncing.py does so for MLflow's."""

import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import torch

from attnlaws._models.attention.training.products import product
from benchmarks.timing import report

CONFIG = """
studies:
  small:
    model: attention
    problem: {dim: 16, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.5, weight_decay: 0.01}
    sweep: {sample_ratio: [0.2, 0.5, 1]}
    figures: [learning_curve, errors, spectra]
"""
# Snakemake runs no handlers of a module, so each of its jobs starts an interpreter.
HOST = """
import attnlaws
configfile: "config.yaml"
module lab:
    snakefile: attnlaws.SNAKEFILE
    config: config
use rule * from lab
"""


def run_seconds(*command: str) -> float:
    """Return the CPU time of the study, in all processes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(CONFIG)
        Path(folder, "Snakefile").write_text(HOST)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        words = [sys.executable, "-m", *command, "--cores", "1"]
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    forks, interpreters = run_seconds("attnlaws", "run"), run_seconds("snakemake")
    detail = f"{interpreters:.0f} s, {forks:.0f} s"
    report("a small study: an interpreter for each job / forks", interpreters / forks, "", detail)
    left, right = torch.randn(100, 8000), torch.randn(8000, 100).T.contiguous().T
    plain, ours = (
        min(timeit.repeat(work, timer=time.process_time, number=50, repeat=5))
        for work in (lambda: left @ right, lambda: product(left, right))
    )
    detail = f"it is used only with AVX512, and this is {torch.backends.cpu.get_cpu_capability()}"
    report("a gradient's product: torch's default / oneDNN", plain / ours, "", detail)
