"""The pooling model's methods. Its `train` stage pools the sequences and forms their covariance."""

from typing import Any

from attnlaws._core.settings import Settings
from attnlaws._models.methods import STORED_MODES, Cost, Progress, Simulation, Tested, Theory
from attnlaws._models.pooling.data import draw_data
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.results import Data, Measurement, Pooled, Prediction, Thresholds


class TheoryOptions(Settings):
    """The theory has no options."""


def _settled(problem: PoolingProblem) -> PoolingProblem:
    """Return the problem with the theory's choice in place of "optimal"."""
    if not problem.pooler.is_tuned:
        return problem
    from attnlaws._models.pooling.theory.tuning import tuned

    return tuned(problem)


def _theory_seconds(problem: PoolingProblem) -> float:
    if problem.treats_words_alike:
        return 0.015
    point = (0.02 + 4e-7 * problem.vocabulary) * (12 if problem.pooler.uses_scores else 1)
    return 0.05 + point * (16 if problem.pooler.is_tuned else 1)


class ClosedForms(Theory[PoolingProblem, TheoryOptions, Prediction]):
    """The spectrum and the alignment, as d → ∞."""

    model, revisions = "pooling", {"theory": 2}
    stages = {"theory": ("attnlaws._models.pooling.theory", "scipy.optimize")}

    def choices(self, problem: PoolingProblem) -> list[Any]:
        return [0]

    def cost(self, problem: PoolingProblem) -> Cost:
        words = 0 if problem.treats_words_alike else 400.0 * problem.vocabulary
        stored = 3e4 + 8 * min(problem.dim, STORED_MODES)
        return Cost(_theory_seconds(problem), 5e7 + 40.0 * problem.dim + words, 0, stored)

    def solve(self, problem: PoolingProblem, modes: int) -> Prediction:
        from attnlaws._models.pooling.theory import predict

        return predict(_settled(problem), min(modes, problem.dim))

    def thresholds(self, problem: PoolingProblem) -> Thresholds:
        from attnlaws._models.pooling.theory import thresholds

        return thresholds(_settled(problem))


class DrawnSequences(Simulation[PoolingProblem, Tested, Data, Pooled, Measurement]):
    """One drawn vocabulary, with its sequences."""

    model, data, trained, keeps_trained = "pooling", Data, Pooled, False
    stages = {"generate": ()} | dict.fromkeys(
        ("train", "spectrum"), ("attnlaws._models.pooling.simulation",)
    )
    revisions = {"generate": 1, "train": 1, "spectrum": 1}
    not_in_data = frozenset({"pooling", "subtract_mean", "ridge"})

    def cost(self, problem: PoolingProblem) -> Cost:
        d, vocabulary, length = problem.dim, problem.vocabulary, problem.length
        tokens = (problem.samples + self.training.test_samples) * length
        seconds, memory = problem.pooler.cost(d, vocabulary, length, tokens)
        seconds += 3e-11 * d * d * (problem.samples + vocabulary + 10 * d) + 3e-8 * vocabulary * d
        seconds += 4e-10 * problem.samples * length * d + 3e-8 * tokens
        memory += (
            (12.0 if problem.treats_words_alike else 24.0) * vocabulary * d
            + 50.0 * d * d
            + 40.0 * tokens
            + 3e8
        )
        data = 4.0 * (vocabulary * d + problem.samples * length) + 8.0 * d * d
        tuning = _theory_seconds(problem) if problem.pooler.is_tuned else 0.0
        return Cost(seconds + tuning + 0.03, memory, data, 2e4 + 8.0 * d, shared=tuning)

    def training_revisions(self, problem: PoolingProblem) -> list[Any]:
        tuning = [ClosedForms.revisions["theory"]] if problem.pooler.is_tuned else []
        return super().training_revisions(problem) + tuning

    def generate(self, problem: PoolingProblem) -> Data:
        return draw_data(problem, self.seed)

    def train(
        self, problem: PoolingProblem, data: Data, progress: Progress | None = None
    ) -> Pooled:
        from attnlaws._models.pooling.simulation import pool

        return pool(_settled(problem), data, self.seed, self.training.test_samples)

    def measure(self, problem: PoolingProblem, trained: Pooled) -> Measurement:
        from attnlaws._models.pooling.simulation import measure

        return measure(_settled(problem), trained)
