"""The attention model's stages."""

from collections.abc import Iterator, Sequence

from attnlaws._arrays import Real
from attnlaws._attention import data as drawing
from attnlaws._attention.problem import (
    AttentionProblem,
    Training,
    WishartTarget,
    check_trainable,
    coordinates,
    decay,
    sample_count,
    width,
)
from attnlaws._attention.split import split_trained
from attnlaws._quantities import Record
from attnlaws._studies.models.base import STORED_MODES, Cost, Model, Progress

_FLOPS = 1.1e11


def _resolved(problem: AttentionProblem) -> AttentionProblem:
    if problem.weight_decay != "optimal":
        return problem
    from attnlaws._attention.theory.search import resolve_decay

    return resolve_decay(problem)


class Attention(Model):
    """Tied single-head attention."""

    name = "attention"
    problem = AttentionProblem
    x_axes = ("sample_ratio", "samples_per_dim", "scaled_sample_ratio")
    figures = {
        "learning_curve": ("x",),
        "errors": ("x",),
        "spectra": (),
        "scaling": ("fit",),
        "error_split": ("x", "a factorized student"),
        "emergence": ("x", "a target other than Wishart"),
        "phase_diagram": ("sample_ratio", "target.rank_ratio"),
        "solvers": (),
        "exponents": ("fit", "target.exponent"),
        "local_slopes": ("x",),
        "regimes": ("x", "weight_decay"),
        "finite_size": ("dim",),
    }
    traits = {
        "a factorized student": lambda problem: problem.parametrization == "factorized",
        "a target other than Wishart": lambda problem: problem.target.kind != "wishart",
    }
    keeps_trained = True
    ratio_units = {
        "samples_per_dim": lambda problem: problem.dim,
        "scaled_sample_ratio": lambda problem: coordinates(problem.tokens),
    }

    def tuned(self, problem: AttentionProblem) -> bool:
        return problem.weight_decay == "optimal"

    def combine(self, simulation: Record, theory: Record) -> Record:
        if "mismatch" not in theory or not theory["converged"]:
            return {}
        return split_trained(simulation, theory)

    def check(self, problem: AttentionProblem) -> None:
        check_trainable(problem)

    def data_settings(self, problem: AttentionProblem) -> str:
        return drawing.data_settings(problem)

    def simulation_cost(self, problem: AttentionProblem, training: Training) -> Cost:
        d, length, samples = problem.dim, problem.tokens, sample_count(problem)
        data = 4.0 * samples * length * (d + length)
        strength = 0.01 if self.tuned(problem) else decay(problem)
        load = coordinates(length) * problem.sample_ratio
        # Convergence is slow where a weak decay alone selects among the fits.
        slowness = min(max(0.01 / strength, 1), 30) ** 0.8 if load < 0.6 else 1
        steps = {"adam": 300, "lbfgs": 60, "amp": 100}[training.solver] * slowness
        flops = 4.0 * samples * d * (length - 1) * (d + 10 * length) + 6.0 * d * d * width(problem)
        tests = training.test_samples * length
        seconds = min(steps, training.max_steps) * (flops / _FLOPS + 4e-4)
        seconds += 1.5e-8 * d * (samples * length + tests) + self.tuned(problem) * 0.1 * length
        factors = 200.0 * d * max(d, width(problem))
        if isinstance(problem.target, WishartTarget):
            factors += 8.0 * d * d * problem.target.rank_ratio
        messages = 60.0 * samples * coordinates(length) ** 2 * (training.solver == "amp")
        memory = 1.2 * data + factors + messages + 100.0 * tests * length
        return Cost(seconds + 0.05, memory, data, 4.0 * d * d + 32 * steps + 5e4)

    def theory_cost(self, problem: AttentionProblem) -> Cost:
        seconds = 0.04 * problem.tokens * (4 if self.tuned(problem) else 1)
        return Cost(seconds, 1e8 + 50.0 * problem.dim, 0, 4e4 + 16 * min(problem.dim, STORED_MODES))

    def generate(self, problem: AttentionProblem, seed: int) -> Record:
        return drawing.draw_data(problem, seed)._asdict()

    def train(
        self,
        problem: AttentionProblem,
        data: Record,
        seed: int,
        training: Training,
        progress: Progress | None,
    ) -> Record:
        from attnlaws._attention.training.run import train

        problem, target = _resolved(problem), drawing.draw_target(problem, seed)
        trained = train(problem, drawing.Data(**data), target, seed, training, progress)
        return trained | {"weight_decay_used": decay(problem)}

    def spectrum(
        self, problem: AttentionProblem, trained: Record, seed: int, training: Training
    ) -> Record:
        from attnlaws._attention.measure import measure

        return measure(problem, seed, trained, training.test_samples)

    def theory(self, problem: AttentionProblem, modes: int, amp_steps: int) -> Record:
        from attnlaws._attention.theory.predict import predict

        return predict(_resolved(problem), modes, amp_steps)

    def curve(
        self, problems: Sequence[AttentionProblem], positions: Real, amp_steps: int
    ) -> Iterator[Record]:
        from attnlaws._attention.theory.curve import predict_curve

        return predict_curve(map(_resolved, problems), positions, STORED_MODES, amp_steps)

    def thresholds(self, problem: AttentionProblem) -> Record:
        from attnlaws._attention.theory import search, thresholds

        record: Record = {
            "interpolation": thresholds.interpolation(problem),
            "recovery": thresholds.recovery(problem),
            "bayes_recovery": thresholds.bayes_recovery(problem),
        }
        if not isinstance(problem.target, WishartTarget):
            record["emergence"] = search.emergence(problem)
        return record
