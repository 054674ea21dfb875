"""Training on a stream against its floor and its theory, in CPU time, and its memory."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import torch

from attnlaws import predict
from attnlaws._models.attention.quick_normals import QuickNormals
from attnlaws._models.attention.training.products import product
from attnlaws._models.attention.training.settings import Training
from attnlaws._models.registry import ATTENTION
from benchmarks.memory import peak_bytes
from benchmarks.timing import report
from tests.problems import attention, wishart

_DIM, _TOKENS, _WIDTH, _STEPS, _BATCH = 100, 3, 50, 4000, 4096
_TIMED_STEPS = 50


def _run(batch: int, steps: int) -> tuple[Any, dict[str, Any]]:
    shape = {"target": wishart(0.25), "tokens": _TOKENS, "width_ratio": _WIDTH / _DIM, "noise": 0.2}
    adam = {"learning_rate": 0.003, "schedule": "linear", "start_scale": 0.3}
    problem = attention(batch * steps / _DIM**2, 0, **shape)
    return problem, adam | {"stream": True, "batch_size": batch}


def _cpu_seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    found = work()
    return time.process_time() - start, found


def _train(batch: int, steps: int) -> None:
    problem, training = _run(batch, steps)
    method = ATTENTION.simulation(0, Training(**training))
    method.train(problem, method.generate(problem))


def _floor(batch: int, steps: int) -> None:
    """Draw tokens and label noise, and do the products of both heads' logits and of the gradient.

    It has training's own generator and products, on pieces that stay in the cache.
    """
    rng, rows = QuickNormals(np.random.PCG64(0)), min(batch, 512) * _TOKENS
    target, weights = torch.randn(_DIM, _DIM), torch.randn(_DIM, _WIDTH)
    for _ in range(steps * batch * _TOKENS // rows):
        tokens = torch.from_numpy(rng.standard_normal((rows, _DIM)))
        x, noise = (
            tokens.view(-1, _TOKENS, _DIM),
            rng.standard_normal((rows // _TOKENS, _TOKENS, _TOKENS)),
        )
        product(tokens, target).view_as(x).bmm(x.mT)
        seen = product(tokens, weights).view(-1, _TOKENS, _WIDTH)
        seen.bmm(seen.mT)
        product(tokens.T, torch.from_numpy(noise).bmm(seen).flatten(0, 1))


def step_against_floor() -> None:
    _train(64, 2)
    for batch, steps in ((_BATCH, 6), (256, 60), (64, 160)):
        times = [
            [_cpu_seconds(lambda: work(batch, steps))[0] for work in (_train, _floor)]  # noqa: B023
            for _ in range(3)
        ]
        step, floor = np.min(times, axis=0) / steps
        what = f"B={batch}: step / its products and random numbers"
        report(what, step / floor, "<= 2", f"{1e3 * step:.2f} ms")


def theory_against_training() -> None:
    problem, training = _run(_BATCH, _STEPS)
    predict(_run(64, 5)[0].replace(dim=64), training=_run(64, 5)[1])
    theory, predicted = _cpu_seconds(lambda: predict(problem, training=training))
    # All steps of training cost the same, so some stand for all.
    trained = _cpu_seconds(lambda: _train(_BATCH, _TIMED_STEPS))[0] * _STEPS / _TIMED_STEPS
    detail = f"{trained:.0f} s, {theory:.2f} s in {predicted.strides.item()} strides"
    report(f"B={_BATCH}, {_STEPS} steps: training / theory", trained / theory, ">= 30", detail)


def _peaks() -> list[float]:
    return [_train(*run) or peak_bytes() for run in ((1024, 4), (1024, 200), (100_000, 1))]


def memory() -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        few, many, large = pool.submit(_peaks).result()
    report("peak memory at 50 times the samples", many / few, "<= 1.05", f"{few / 1e6:.0f} MB")
    report("peak memory at 100 times the batch", large / few, "<= 1.05")


def main() -> None:
    step_against_floor()
    theory_against_training()
    memory()
