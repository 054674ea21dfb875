"""The attention model's methods for fresh batches: the theory in time, and training on a stream."""

from dataclasses import dataclass
from typing import Any

from attnlaws._core.datasets import Provenance
from attnlaws._core.matrices import MOST_ROWS
from attnlaws._core.results import Result
from attnlaws._models.attention import costs
from attnlaws._models.attention.course import Course
from attnlaws._models.attention.extremes import naming_extremes
from attnlaws._models.attention.problem import AttentionProblem, decay, is_tuned
from attnlaws._models.attention.results import Measurement, PredictedRun, Seeded, Trained
from attnlaws._models.attention.sizes import check_trainable, sample_count
from attnlaws._models.attention.theory.options import TheoryOptions
from attnlaws._models.attention.training.settings import Training, solver_of
from attnlaws._models.attention.training.solvers.budget import MOST_STEPS, OnBudget
from attnlaws._models.methods import Cost, Progress, Simulation, Theory

_HERE = "attnlaws._models.attention"
_DEFAULT = Training()
# The product of two such factors still fits a float32.
_LARGEST = 1e15


def _solver(training: Training) -> OnBudget:
    solver = solver_of(training)
    assert isinstance(solver, OnBudget)
    return solver


def course_of(problem: AttentionProblem, training: Training) -> Course:
    """Return the run that some settings with `stream` ask for."""
    assert training.batch_size
    return Course(
        optimiser=training.solver,
        batch_size=training.batch_size,
        rates=_solver(training).rates(sample_count(problem) // training.batch_size),
        decay=decay(problem),
        start_scale=training.start_scale,
        snapshots=training.snapshots,
    )


def _check(problem: AttentionProblem, training: Training) -> None:
    if is_tuned(problem):
        raise ValueError(
            "'optimal' is the best setting for training to the end on a stored set; "
            "a stream needs numbers for weight_decay and width_ratio"
        )
    check_trainable(problem, needs_minimiser=False)
    if max(training.learning_rate, decay(problem)) > _LARGEST:
        raise ValueError("on a stream, the limit of learning_rate and of weight_decay is 1e15")
    steps = course_of(problem, training).steps
    have = f"{sample_count(problem):,} samples in batches of {training.batch_size:,}"
    if not steps:
        raise ValueError(f"{have} are no step; raise sample_ratio, or lower batch_size")
    if steps > MOST_STEPS:
        raise ValueError(f"{have} are too many steps; the limit is {MOST_STEPS:,}")
    if _DEFAULT.max_steps != training.max_steps < steps:
        raise ValueError(
            f"{have} are {steps:,} steps, and max_steps does not shorten a stream; "
            "leave it out, and lower sample_ratio for fewer"
        )


@dataclass(frozen=True)
class TheoryInTime(Theory[AttentionProblem, TheoryOptions, PredictedRun]):
    """The optimiser, fed with the law of a batch's gradient."""

    model, kind, revisions, follows_training = "attention", "theory_in_time", {"theory": 1}, True
    stages = {"theory": (f"{_HERE}.theory.in_time.predict",)}
    training: Training

    def cost(self, problem: AttentionProblem) -> Cost:
        return costs.theory_in_time_cost(problem, course_of(problem, self.training))

    def choices(self, problem: AttentionProblem) -> list[Any]:
        unused = {"device", "test_samples", "damping", "tolerance", "max_steps"}
        run = self.training.model_dump(mode="json", exclude_defaults=True, exclude=unused)
        return [self.kind, self.options.strong_modes, run]

    def settings(self, problem: AttentionProblem) -> Provenance:
        return super().settings(problem) | {"training": self.training.model_dump(mode="json")}

    def solve(self, problem: AttentionProblem, modes: int) -> PredictedRun:
        _check(problem, self.training)
        if (size := max(problem.dim, problem.student.width)) > MOST_ROWS:
            raise ValueError(
                f"dim or the width is {size:,}; for the theory of a stream, the limit is {MOST_ROWS:,}"
            )
        from attnlaws._models.attention.theory.in_time.predict import predict_run

        with naming_extremes(problem):
            course = course_of(problem, self.training)
            return predict_run(problem, course, self.options.strong_modes)

    def thresholds(self, problem: AttentionProblem) -> Result:
        raise ValueError(
            "thresholds are those of training to the end, which a stream never reaches"
        )


class Streamed(Simulation[AttentionProblem, Training, Seeded, Trained, Measurement]):
    """An optimiser on ⌊αd²⌋ samples, each of which is drawn when it is needed and seen once."""

    model, kind, data, trained, keeps_trained = "attention", "stream", Seeded, Trained, True
    stages = {
        "generate": (),
        "train": (f"{_HERE}.training.streamed", "scipy.special"),
        "spectrum": (f"{_HERE}.measure", "scipy.optimize"),
    }
    revisions = {"generate": 1, "train": 1, "spectrum": 1}
    not_in_data = frozenset(AttentionProblem.model_fields) - {"dim", "target"}

    def check(self, problem: AttentionProblem) -> None:
        _check(problem, self.training)

    def cost(self, problem: AttentionProblem) -> Cost:
        return costs.stream_cost(problem, course_of(problem, self.training), self.training)

    def data_key(self, problem: AttentionProblem) -> str:
        return f"{self.kind}-{super().data_key(problem)}"

    def generate(self, problem: AttentionProblem) -> Seeded:
        return Seeded(seed=str(self.seed))

    def train(
        self, problem: AttentionProblem, data: Seeded, progress: Progress | None = None
    ) -> Trained:
        from attnlaws._models.attention.training.streamed import train_on_stream

        course = course_of(problem, self.training)
        return train_on_stream(problem, course, _solver(self.training), int(data.seed), progress)

    def remark(self, trained: Trained) -> str:
        return self.training.device_remark(trained.descent.device)

    def measure(self, problem: AttentionProblem, trained: Trained) -> Measurement:
        from attnlaws._models.attention.measure import measure, with_distances

        found = measure(problem, self.seed, trained, self.training.test_samples, [])
        return with_distances(problem, self.seed, found, trained.matrix_snapshots)
