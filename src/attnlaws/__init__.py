"""Random-matrix theory of attention, beside the training runs it predicts.

The names listed here are the whole public API. Everything else is private.
"""

from attnlaws._api import (
    analyze_checkpoint,
    analyze_embeddings,
    fit_scaling,
    predict,
    simulate,
    thresholds,
)
from attnlaws._attention.problem import AttentionProblem
from attnlaws._files import load
from attnlaws._pooling.problem import PoolingProblem

__all__ = [
    "AttentionProblem",
    "PoolingProblem",
    "analyze_checkpoint",
    "analyze_embeddings",
    "fit_scaling",
    "load",
    "predict",
    "simulate",
    "thresholds",
]
