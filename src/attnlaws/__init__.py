"""Random-matrix theory of attention, beside the training runs it predicts.

The names listed here are the whole public API. Everything else is private.
"""

from attnlaws._api import (
    allocate,
    analyze_checkpoint,
    analyze_embeddings,
    draw,
    fit_scaling,
    forecast,
    measure,
    predict,
    simulate,
    thresholds,
)
from attnlaws._core.bundle import SNAKEFILE
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._plot import plot
from attnlaws._readers.results import load

__all__ = [
    "SNAKEFILE",
    "AttentionProblem",
    "PoolingProblem",
    "allocate",
    "analyze_checkpoint",
    "analyze_embeddings",
    "draw",
    "fit_scaling",
    "forecast",
    "load",
    "measure",
    "plot",
    "predict",
    "simulate",
    "thresholds",
]
