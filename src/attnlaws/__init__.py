"""Random-matrix theory of attention, beside the training runs it predicts.

The names listed here are the whole public API. Everything else is private.
"""

from attnlaws._api.checkpoints import analyze_checkpoint
from attnlaws._api.curves import allocate, fit_scaling, forecast
from attnlaws._api.embeddings import analyze_embeddings, pool
from attnlaws._api.models import draw, measure, predict, simulate, thresholds
from attnlaws._api.real_heads import head_problem
from attnlaws._core.bundle import SNAKEFILE
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.layer.problem import LayerProblem
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._plot import plot
from attnlaws._readers.results import load

__all__ = [
    "SNAKEFILE",
    "AttentionProblem",
    "LayerProblem",
    "PoolingProblem",
    "allocate",
    "analyze_checkpoint",
    "analyze_embeddings",
    "draw",
    "fit_scaling",
    "forecast",
    "head_problem",
    "load",
    "measure",
    "plot",
    "pool",
    "predict",
    "simulate",
    "thresholds",
]
