"""The limit d, V, N → ∞ of the pooling model. docs/pooling.md states the formulas."""

from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.results import Prediction, Thresholds
from attnlaws._models.pooling.theory import by_word, uniform
from attnlaws._models.pooling.theory.uniform import Spikes, limit_weights

__all__ = ["Spikes", "limit_weights", "predict", "thresholds"]


def predict(problem: PoolingProblem, modes: int) -> Prediction:
    """Return the theory of a problem, with the top `modes` eigenvalues of S."""
    return (uniform if problem.treats_words_alike else by_word).predict(problem, modes)


def thresholds(problem: PoolingProblem) -> Thresholds:
    """Return the signal ‖μ‖² at which its outlier appears in Σ, and in S."""
    return (uniform if problem.treats_words_alike else by_word).thresholds(problem)
