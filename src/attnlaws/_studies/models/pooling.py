"""The pooling model's stages. Its `train` stage pools the sequences and forms their covariance."""

import numpy as np

from attnlaws._attention.problem import Training
from attnlaws._pooling import data as drawing
from attnlaws._pooling.problem import CausalAttention, PoolingProblem
from attnlaws._quantities import Record
from attnlaws._studies.models.base import STORED_MODES, Cost, Model, Progress


class Pooling(Model):
    """Signal recovery from pooled sequences."""

    name = "pooling"
    problem = PoolingProblem
    x_axes = ("signal", "samples", "vocabulary", "dim")
    figures = {
        "alignment": ("x",),
        "spectra": (),
        "phase_diagram": ("vocabulary", "samples"),
        "weights": (),
        "classification": ("x",),
    }
    keeps_trained = False

    def combine(self, simulation: Record, theory: Record) -> Record:
        bias = np.linalg.norm(simulation["weights"] - theory["weights"])
        return {"weight_distance": float(np.hypot(bias, simulation["weight_scatter"]))}

    def data_settings(self, problem: PoolingProblem) -> str:
        return drawing.data_settings(problem)

    def simulation_cost(self, problem: PoolingProblem, training: Training) -> Cost:
        d, vocabulary, length = problem.dim, problem.vocabulary, problem.length
        tokens = (problem.samples + training.test_samples) * length
        seconds = 3e-11 * d * d * (problem.samples + vocabulary + 10 * d) + 3e-8 * vocabulary * d
        seconds += 4e-10 * problem.samples * length * d + 3e-8 * tokens
        memory = 12.0 * vocabulary * d + 50.0 * d * d + 40.0 * tokens + 3e8
        if isinstance(problem.pooling, CausalAttention):
            seconds += 1e-8 * tokens * length + 3e-11 * d * min(vocabulary**2, 4 * tokens * length)
            memory += 4.0 * min(vocabulary, drawing.LARGEST_GRAM) ** 2
        data = 4.0 * (vocabulary * d + problem.samples * length) + 8.0 * d * d
        return Cost(seconds + 0.03, memory, data, 2e4 + 8.0 * d)

    def theory_cost(self, problem: PoolingProblem) -> Cost:
        return Cost(0.015, 5e7 + 40.0 * problem.dim, 0, 3e4 + 8 * min(problem.dim, STORED_MODES))

    def generate(self, problem: PoolingProblem, seed: int) -> Record:
        return drawing.draw_data(problem, seed)

    def train(
        self,
        problem: PoolingProblem,
        data: Record,
        seed: int,
        training: Training,
        progress: Progress | None,
    ) -> Record:
        from attnlaws._pooling.simulation import pool

        return pool(problem, data)

    def spectrum(
        self, problem: PoolingProblem, trained: Record, seed: int, training: Training
    ) -> Record:
        from attnlaws._pooling.simulation import measure

        return measure(problem, seed, trained, training.test_samples)

    def theory(self, problem: PoolingProblem, modes: int, amp_steps: int) -> Record:
        from attnlaws._pooling.theory import predict

        return predict(problem, modes)

    def thresholds(self, problem: PoolingProblem) -> Record:
        from attnlaws._pooling.theory import Spikes

        return Spikes.of(problem).thresholds()
