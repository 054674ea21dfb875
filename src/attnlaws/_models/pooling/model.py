"""The pooling model's stages. Its `train` stage pools the sequences and forms their covariance."""

from typing import Any

import numpy as np

from attnlaws._models.base import STORED_MODES, Cost, Model, Progress
from attnlaws._models.pooling.data import draw_data
from attnlaws._models.pooling.methods import Sampling, TheoryOptions
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.results import (
    Comparison,
    Data,
    Measurement,
    Pooled,
    Prediction,
    Thresholds,
)


class Pooling(Model):
    """Signal recovery from pooled sequences."""

    name = "pooling"
    problem = PoolingProblem
    training = Sampling
    theory_options = TheoryOptions
    data = Data
    trained = Pooled
    measurement = Measurement
    prediction = Prediction
    comparison = Comparison
    revisions = {"generate": 1, "train": 1, "spectrum": 1, "theory": 2}
    not_in_data = frozenset({"pooling", "subtract_mean", "ridge"})
    keeps_trained = False
    x_axes = ("signal", "samples", "vocabulary", "dim")

    def theory_identity(self, problem: PoolingProblem, options: TheoryOptions) -> list[Any]:
        return [0]

    def simulation_cost(self, problem: PoolingProblem, training: Sampling) -> Cost:
        d, vocabulary, length = problem.dim, problem.vocabulary, problem.length
        tokens = (problem.samples + training.test_samples) * length
        seconds, memory = problem.pooler.cost(d, vocabulary, length, tokens)
        seconds += 3e-11 * d * d * (problem.samples + vocabulary + 10 * d) + 3e-8 * vocabulary * d
        seconds += 4e-10 * problem.samples * length * d + 3e-8 * tokens
        memory += 12.0 * vocabulary * d + 50.0 * d * d + 40.0 * tokens + 3e8
        data = 4.0 * (vocabulary * d + problem.samples * length) + 8.0 * d * d
        return Cost(seconds + 0.03, memory, data, 2e4 + 8.0 * d)

    def theory_cost(self, problem: PoolingProblem, options: TheoryOptions) -> Cost:
        return Cost(0.015, 5e7 + 40.0 * problem.dim, 0, 3e4 + 8 * min(problem.dim, STORED_MODES))

    def generate(self, problem: PoolingProblem, seed: int) -> Data:
        return draw_data(problem, seed)

    def train(
        self,
        problem: PoolingProblem,
        data: Data,
        seed: int,
        training: Sampling,
        progress: Progress | None = None,
    ) -> Pooled:
        from attnlaws._models.pooling.simulation import pool

        return pool(problem, data, seed, training.test_samples)

    def spectrum(
        self, problem: PoolingProblem, trained: Pooled, seed: int, training: Sampling
    ) -> Measurement:
        from attnlaws._models.pooling.simulation import measure

        return measure(problem, trained)

    def theory(self, problem: PoolingProblem, options: TheoryOptions, modes: int) -> Prediction:
        from attnlaws._models.pooling.theory import predict

        return predict(problem, modes)

    def compare(self, measurement: Measurement, prediction: Prediction) -> Comparison:
        bias = np.linalg.norm(measurement.weights - prediction.weights)
        return Comparison(weight_distance=float(np.hypot(bias, measurement.weight_scatter)))

    def thresholds(self, problem: PoolingProblem, options: TheoryOptions) -> Thresholds:
        from attnlaws._models.pooling.theory import Spikes

        return Spikes.of(problem).thresholds()
