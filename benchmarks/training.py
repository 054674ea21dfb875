"""The trainer against autograd Adam on the plain formula, from the same data and start."""

import itertools
import math
import time
from collections.abc import Iterator

import numpy as np
import torch

from attnlaws import AttentionProblem
from attnlaws._models.attention.data import draw_data
from attnlaws._models.attention.methods import Training
from attnlaws._models.attention.training.loss import SampleLoss
from attnlaws._models.attention.training.objective import Objective
from attnlaws._models.attention.training.products import product
from attnlaws._models.attention.training.run import flushed_denormals, iterate
from benchmarks.baselines import plain_adam
from benchmarks.timing import report, seconds
from tests.problems import attention

_MOST_STEPS = 20_000


def objective_of(problem: AttentionProblem) -> Objective:
    return Objective(problem, SampleLoss(problem, draw_data(problem, 0), torch.device("cpu")))


def step_costs(problem: AttentionProblem, case: str) -> None:
    plain = plain_adam(problem, 0)
    objective = objective_of(problem)
    steps = iterate(objective, 0, Training())
    matrix = next(steps).matrix

    def bare() -> None:
        for chunk in objective.loss.chunks:
            product(chunk.basis[0], product(matrix, chunk.basis[0]).T)

    # Taking turns keeps a slow spell of the machine from favouring one of them.
    works = (lambda: next(plain), torch.inference_mode()(lambda: next(steps)), bare)
    baseline, own, products = np.min(
        [[seconds(work, 4) for work in works] for _ in range(5)], axis=0
    )
    report(
        f"{case}: baseline step / Adam step",
        baseline / own,
        ">= 6",
        f"{1e3 * baseline:.1f} ms, {1e3 * own:.2f} ms",
    )
    detail = f"the baseline costs {baseline / products:.1f}"
    report(f"{case}: Adam step / its two products", own / products, "<= 1.7", detail)


def _until_stalled(values: Iterator[float], dim: int) -> tuple[float, int]:
    """Return where the train loss, objective/d², first changes by under 1e-7."""
    for step, (before, after) in enumerate(itertools.pairwise(values), 2):
        if abs(after - before) < 1e-7 * dim**2 or step == _MOST_STEPS:
            return after, step
    raise AssertionError("Adam does not end by itself")


def time_to_objective(problem: AttentionProblem, case: str, target: str) -> None:
    plain, start = plain_adam(problem, 0), time.perf_counter()
    goal, steps = _until_stalled(plain, problem.dim)
    baseline, results = time.perf_counter() - start, {}
    with torch.inference_mode(), flushed_denormals():
        objective = objective_of(problem)
        for solver in ("lbfgs", "amp"):
            start, results[solver] = time.perf_counter(), (math.inf, 0)
            for step, state in enumerate(iterate(objective, 0, Training(solver=solver)), 1):
                if state.value <= goal:
                    results[solver] = time.perf_counter() - start, step
                if state.value <= goal or time.perf_counter() - start > baseline / 2:
                    break
    solver = min(results, key=results.__getitem__)
    own, own_steps = results[solver]
    detail = f"{baseline:.1f} s in {steps} steps, {solver} {own:.2f} s in {own_steps}"
    detail += f"; loss {goal / problem.dim**2:.6g}"
    report(f"{case}: time to the baseline's objective", baseline / own, target, detail)


def main() -> None:
    for dim, ratio in itertools.product((100, 200), (0.5, 2)):
        problem, case = attention(ratio, 0.01, dim=dim), f"d={dim} α={ratio}"
        step_costs(problem, case)
        time_to_objective(problem, case, ">= 25")
    time_to_objective(attention(0.5, 1e-4), "d=100 α=0.5 λ=1e-4", "")
    time_to_objective(attention(0.1, 1e-4), "d=100 α=0.1 λ=1e-4", "")
    time_to_objective(attention(0.5, 0.01, tokens=5), "d=100 α=0.5 T=5", "")
