"""The attention model's methods: its static theory, and training on a stored set."""

from collections.abc import Iterator, Sequence
from typing import Any

from attnlaws._core.arrays import Real
from attnlaws._models.attention import costs
from attnlaws._models.attention.data import draw_data, draw_target
from attnlaws._models.attention.extremes import naming_extremes
from attnlaws._models.attention.given_matrix import checked_matrix
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, is_tuned
from attnlaws._models.attention.results import (
    Data,
    Instance,
    Measurement,
    Prediction,
    Thresholds,
    Trained,
)
from attnlaws._models.attention.sizes import check_trainable
from attnlaws._models.attention.theory.options import TheoryOptions
from attnlaws._models.attention.training.settings import Training, solver_of
from attnlaws._models.attention.training.solvers.base import Solver
from attnlaws._models.methods import STORED_MODES, Cost, Progress, Simulation, Theory

_HERE = "attnlaws._models.attention"
_NO_DECAY = "without decay the run depends on its start, but the theory is the limit λ → 0⁺"


def _resolved(problem: AttentionProblem, choice: Choice = "auto") -> AttentionProblem:
    if not is_tuned(problem):
        return problem
    from attnlaws._models.attention.theory.search import resolve

    return resolve(problem, choice)


class StaticTheory(Theory[AttentionProblem, TheoryOptions, Prediction]):
    """The minimiser of the objective, as d → ∞."""

    model, revisions = "attention", {"theory": 3}
    stages = {"theory": (f"{_HERE}.theory.predict", "scipy.optimize")}

    def cost(self, problem: AttentionProblem) -> Cost:
        return costs.theory_cost(problem, self.options)

    def choices(self, problem: AttentionProblem) -> list[Any]:
        return [self.options.amp_steps, self.options.strong_modes]

    def solve(self, problem: AttentionProblem, modes: int) -> Prediction:
        from attnlaws._models.attention.theory.predict import predict

        with naming_extremes(problem):
            return predict(
                _resolved(problem, self.options.strong_modes), self.options, min(modes, problem.dim)
            )

    def curve(self, problems: Sequence[AttentionProblem], positions: Real) -> Iterator[Prediction]:
        from attnlaws._models.attention.theory.predict import predict_curve

        resolved = (_resolved(problem, self.options.strong_modes) for problem in problems)
        with naming_extremes(problems[0], problems[-1]):
            yield from predict_curve(resolved, self.options, positions, STORED_MODES)

    def thresholds(self, problem: AttentionProblem) -> Thresholds:
        from attnlaws._models.attention.theory import search, thresholds

        if problem.width_ratio == "optimal":
            raise ValueError(
                "thresholds needs a number for width_ratio, as the best one moves with α"
            )
        with naming_extremes(problem):
            return Thresholds(
                interpolation=thresholds.interpolation(problem),
                recovery=thresholds.known_recovery(problem),
                bayes_recovery=thresholds.bayes_recovery(problem),
                emergence=search.emergence(problem, self.options.strong_modes),
            )


class StoredSet(Simulation[AttentionProblem, Training, Data, Trained, Measurement]):
    """A solver on ⌊αd²⌋ samples that are all held in memory."""

    model, data, trained, keeps_trained = "attention", Data, Trained, True
    stages = {
        "generate": (),
        "train": (f"{_HERE}.training.run",),
        "spectrum": (f"{_HERE}.measure", "scipy.optimize"),
    }
    # "tuning" is the theory's choice of an optimal setting, at which training then runs.
    revisions = {"generate": 1, "train": 1, "spectrum": 2, "tuning": 1}
    not_in_data = frozenset(
        {"weight_decay", "weight_decay_exponent", "parametrization", "width_ratio"}
        | {"inverse_temperature", "task"}
    )

    @property
    def solver(self) -> Solver:
        return solver_of(self.training)

    def check(self, problem: AttentionProblem) -> None:
        check_trainable(problem, self.solver.needs_minimiser)
        self.solver.check(problem)

    def cost(self, problem: AttentionProblem) -> Cost:
        return costs.simulation_cost(problem, self.training)

    def theory_options(self) -> dict[str, Any]:
        return self.solver.theory_options()

    def training_revisions(self, problem: AttentionProblem) -> list[Any]:
        tuning = [self._tuning(problem)] if is_tuned(problem) else []
        return super().training_revisions(problem) + tuning + self.solver.revision(problem)

    def _tuning(self, problem: AttentionProblem) -> Any:
        """The strong modes of a target of low rank change the best decay much, and so are named."""
        named = problem.inputs.is_isotropic() and not problem.target.is_extensive()
        count = strong_modes(problem).count if named else 0
        return [self.revisions["tuning"], count] if count else self.revisions["tuning"]

    def generate(self, problem: AttentionProblem) -> Data:
        return draw_data(problem, self.seed)

    def train(
        self, problem: AttentionProblem, data: Data, progress: Progress | None = None
    ) -> Trained:
        from attnlaws._models.attention.training.run import train

        target = draw_target(problem, self.seed)
        return train(_resolved(problem), data, target, self.seed, self.training, progress)

    def remark(self, trained: Trained) -> str:
        return self.training.device_remark(trained.descent.device)

    def measure(self, problem: AttentionProblem, trained: Trained) -> Measurement:
        from attnlaws._models.attention.measure import measure

        reasons = [self.solver.other_end, _NO_DECAY if problem.weight_decay == 0 else ""]
        return measure(problem, self.seed, trained, self.training.test_samples, reasons)

    def instance(self, problem: AttentionProblem) -> Instance:
        """Return what `train` is given, with its target."""
        data, covariance = draw_data(problem, self.seed), problem.inputs.covariance(problem.dim)
        return Instance(
            tokens=data.tokens.swapaxes(0, 1),
            labels=data.labels,
            target=draw_target(problem, self.seed).copy(),
            covariance=None if covariance is None else covariance.copy(),
        )

    def adopt(self, problem: AttentionProblem, matrix: Any) -> Trained:
        """Return what `train` would, had it ended at a matrix that was trained elsewhere."""
        problem = _resolved(problem)
        given, target = checked_matrix(problem, matrix), draw_target(problem, self.seed)
        from attnlaws._models.attention.training.run import train

        return train(
            problem, draw_data(problem, self.seed), target, self.seed, self.training, given=given
        )
