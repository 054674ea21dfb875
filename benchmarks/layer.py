"""A layer's theory against a Gaussian point of one head, and its training against bare products."""

import time
import warnings

import numpy as np
import torch

from attnlaws import LayerProblem
from attnlaws._models.attention.training.arithmetic import flushed_denormals
from attnlaws._models.attention.training.products import product
from attnlaws._models.layer.data import draw_data
from attnlaws._models.layer.training.loss import LayerLoss
from attnlaws._models.layer.training.objective import Objective
from benchmarks.theory import cold
from benchmarks.timing import report, seconds
from tests.layers import layer
from tests.problems import attention


def theory() -> None:
    """Times are of `predict`, with both branches and the range."""
    point = cold(attention(0.1, 0.01))
    kinds = {"learned values": {}, "shared values": {"values": "shared", "value_overlap": 1}}
    for name, changes in kinds.items():
        two, four = (cold(layer(heads, **changes), repeats=2) for heads in (2, 4))
        detail = f"{two:.2f} s, {1e3 * point:.1f} ms"
        report(f"two heads, {name} / cold Gaussian point", two / point, "<= 40", detail)
        report(f"four heads / two heads, {name}", four / two, "<= 6", f"{four:.2f} s")


def step_over_products(problem: LayerProblem) -> tuple[float, float]:
    """Return a step's time over that of the model's products, and over those that are left of them.

    The model's are those of every token with each S and V, forwards and backwards.
    """
    rng, dim, heads = np.random.default_rng(0), problem.dim, len(problem.targets)
    loss = LayerLoss(problem, draw_data(problem, 0), torch.device("cpu"))
    objective = Objective(problem, loss, rng.standard_normal((heads, dim, dim)) / dim**0.5)
    variable, stack = objective.start(rng), torch.randn(2 * heads * dim, dim)

    def products(on_first: torch.Tensor) -> None:
        for chunk in loss.chunks:
            for index, token in enumerate(chunk.tokens.unbind()):
                product(product(stack if index else on_first, token), token.T)

    works = (lambda: objective(variable), lambda: products(stack), lambda: products(stack[:dim]))
    with torch.inference_mode(), flushed_denormals():
        times = [[seconds(work, 2, time.process_time) for work in works] for _ in range(6)]
    step, bare, left = np.min(times, axis=0)
    return float(step / bare), float(step / left)


def training() -> None:
    cases = {
        "two heads, d = 80": layer(2),
        "four heads, d = 80, causal, T = 4": layer(4, mask="causal", tokens=4),
        "two heads, d = 160": layer(2, dim=160, sample_ratio=0.1),
    }
    for name, problem in cases.items():
        bare, left = step_over_products(problem)
        detail = f"{left:.2f} times the fewer products that it forms"
        report(f"step / bare products, {name}", bare, "<= 2", detail)


def main() -> None:
    warnings.filterwarnings("ignore", "the theory is inexact")
    theory()
    training()
