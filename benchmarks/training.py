"""The trainer against autograd Adam on the plain formula, from the same data and start."""

import itertools
import math
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from attnlaws import AttentionProblem, simulate
from attnlaws._models.attention.data import draw_data
from attnlaws._models.attention.fresh import fresh_samples
from attnlaws._models.attention.training.arithmetic import flushed_denormals
from attnlaws._models.attention.training.objective import Objective
from attnlaws._models.attention.training.products import product
from attnlaws._models.attention.training.run import objective_for
from attnlaws._models.attention.training.settings import Training, solver_of
from benchmarks.baselines import plain_adam
from benchmarks.timing import report, seconds
from tests.problems import attention, untied

_MOST_STEPS = 20_000


def objective_of(problem: AttentionProblem) -> Objective:
    return objective_for(problem, draw_data(problem, 0), Training())


def bare_products(objective: Objective, matrix: torch.Tensor) -> None:
    """Do the two products that any evaluation of the gradient takes."""
    for chunk in objective.loss.chunks:
        product(chunk.basis[0], product(matrix, chunk.basis[0]).T)


def step_costs(problem: AttentionProblem, case: str) -> None:
    plain = plain_adam(problem, 0)
    objective = objective_of(problem)
    steps = solver_of(Training()).states(objective, 0)
    bare = partial(bare_products, objective, next(steps).matrix)
    # Taking turns keeps a slow spell of the machine from favouring one of them.
    works = (lambda: next(plain), torch.inference_mode()(lambda: next(steps)), bare)
    baseline, own, products = np.min(
        [[seconds(work, 4) for work in works] for _ in range(5)], axis=0
    )
    detail = f"{1e3 * baseline:.1f} ms, {1e3 * own:.2f} ms"
    report(f"{case}: baseline step / Adam step", baseline / own, "", detail)
    report(f"{case}: the same, if only its products cost time", baseline / products)


def untied_step_cost(problem: AttentionProblem, case: str) -> None:
    """The bare products are those with all tokens, and the three of the two factors."""
    objective = objective_of(problem)
    steps = solver_of(Training()).states(objective, 0)
    matrix, chunks = next(steps).matrix, objective.loss.like.view(-1, problem.dim).split(4096)

    def bare() -> None:
        for tokens in chunks:
            product(tokens.T, product(tokens, matrix))
        for _ in range(3):
            product(matrix, matrix)

    works = (torch.inference_mode()(lambda: next(steps)), bare)
    own, products = np.min([[seconds(work, 4) for work in works] for _ in range(5)], axis=0)
    report(f"{case}: untied Adam step / its products", own / products, "", f"{1e3 * own:.1f} ms")


def _until_stalled(values: Iterator[float], dim: int) -> tuple[float, int]:
    """Return where the train loss, objective/d², first changes by under 1e-7."""
    for step, (before, after) in enumerate(itertools.pairwise(values), 2):
        if abs(after - before) < 1e-7 * dim**2 or step == _MOST_STEPS:
            return after, step
    raise AssertionError("Adam does not end by itself")


def plain_run(problem: AttentionProblem) -> tuple[float, float, int]:
    """Return the baseline's seconds, final objective and steps, without drawing its data."""
    plain, start = plain_adam(problem, 0), time.perf_counter()
    goal, steps = _until_stalled(plain, problem.dim)
    return time.perf_counter() - start, goal, steps


def _race(objective: Objective, solver: str, goal: float, patience: float) -> tuple[float, int]:
    start = time.perf_counter()
    for step, state in enumerate(solver_of(Training(solver=solver)).states(objective, 0), 1):
        if state.value <= goal:
            return time.perf_counter() - start, step
        if time.perf_counter() - start > patience:
            break
    return math.inf, 0


def time_to_objective(problem: AttentionProblem, case: str) -> None:
    baseline, goal, steps = plain_run(problem)
    with torch.inference_mode(), flushed_denormals():
        objective = objective_of(problem)
        results = {
            solver: min(_race(objective, solver, goal, baseline / 2) for _ in range(2))
            for solver in ("lbfgs", "amp")
        }
        products = seconds(partial(bare_products, objective, torch.eye(problem.dim)), 10)
    parts = [f"{solver} {took:.3f} s in {count}" for solver, (took, count) in results.items()]
    detail = f"{baseline:.1f} s in {steps}, {', '.join(parts)}; loss {goal / problem.dim**2:.6g}"
    own, evaluations = results["lbfgs"]
    report(f"{case}: time to the baseline's objective", baseline / own, "", detail)
    limit = baseline / (max(evaluations, 1) * products)
    report(f"{case}: the same, if only its products cost time", limit)


def whole_simulation(problem: AttentionProblem, case: str) -> None:
    """Each seed draws its own target, data and test set. All seeds share one prediction."""
    seeds, steps = itertools.count(), []
    bare = partial(bare_products, objective_of(problem), torch.eye(problem.dim))

    def run() -> None:
        steps.append(int(simulate(problem, next(seeds), {"solver": "lbfgs"}).steps))

    first = seconds(run)
    baseline, own, products = np.min(
        [(plain_run(problem)[0], seconds(run, 3), seconds(bare, 30)) for _ in range(3)], axis=0
    )
    detail = f"{baseline:.1f} s, {own:.3f} s; the first call, with its theory, {first:.2f} s"
    report(f"{case}: baseline's training / whole simulate", baseline / own, "", detail)
    detail = f"{np.mean(steps):.0f} evaluations of {1e3 * products:.1f} ms"
    limit = baseline / (np.mean(steps) * products)
    report(f"{case}: the same, if only its products cost time", limit, "", detail)


def test_share(problem: AttentionProblem, case: str) -> None:
    """Set the making and the use of each seed's own test set against the whole of `simulate`."""
    seeds, clock, matrix = itertools.count(), time.process_time, np.eye(problem.dim)
    whole, testing = np.median(
        [
            (
                seconds(lambda: simulate(problem, next(seeds), {"solver": "lbfgs"}), 1, clock),
                seconds(
                    lambda: fresh_samples(problem, next(seeds), 20_000).errors(matrix), 1, clock
                ),
            )
            for _ in range(41)
        ],
        axis=0,
    )
    detail = f"{1e3 * testing:.0f} of {1e3 * whole:.0f} ms"
    report(f"{case}: per cent of simulate for its test set", 100 * testing / whole, "<= 15", detail)


def time_to_converge(problem: AttentionProblem, case: str) -> None:
    runs = {solver: simulate(problem, 0, {"solver": solver}) for solver in ("lbfgs", "amp")}
    detail = ", ".join(
        f"{solver} {run.seconds:.2f} s in {run.steps:d}{'' if run.converged else ' (unconverged)'}"
        for solver, run in runs.items()
    )
    ratio = float(runs["lbfgs"].seconds / runs["amp"].seconds)
    report(f"{case}: to converge, L-BFGS / message passing", ratio, "", detail)


def main() -> None:
    for dim, ratio in itertools.product((100, 200), (0.5, 2)):
        problem, case = attention(ratio, 0.01, dim=dim), f"d={dim} α={ratio}"
        step_costs(problem, case)
        time_to_objective(problem, case)
    time_to_objective(attention(0.5, 1e-4), "d=100 α=0.5 λ=1e-4")
    time_to_objective(attention(0.1, 1e-4), "d=100 α=0.1 λ=1e-4")
    time_to_objective(attention(0.5, 0.01, tokens=5), "d=100 α=0.5 T=5")
    for dim, tokens, ratio in ((100, 3, 1), (160, 3, 1), (160, 6, 0.1), (256, 64, 0.005)):
        untied_step_cost(untied(ratio, dim=dim, tokens=tokens), f"d={dim} α={ratio} T={tokens}")
    whole_simulation(attention(0.5, 0.01), "d=100 α=0.5")
    test_share(attention(0.5, 0.01), "d=100 α=0.5")
    for ratio, decay in itertools.product((0.1, 0.5), (1e-2, 1e-4)):
        time_to_converge(attention(ratio, decay), f"d=100 α={ratio} λ={decay:g}")
