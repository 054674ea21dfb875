"""The attention model's stages."""

from collections.abc import Iterator, Sequence
from typing import Any

from attnlaws._core.arrays import Real
from attnlaws._core.results import BUDGET_SPENT, NO_THEORY
from attnlaws._models.attention import costs
from attnlaws._models.attention.data import draw_data, draw_target
from attnlaws._models.attention.extremes import naming_extremes
from attnlaws._models.attention.foreign import checked_matrix
from attnlaws._models.attention.methods import TheoryOptions, Training
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import (
    AttentionProblem,
    check_trainable,
    coordinates,
    is_papers_head,
    is_tuned,
    why_no_theory,
)
from attnlaws._models.attention.results import (
    Data,
    Instance,
    Measurement,
    Prediction,
    Split,
    Thresholds,
    Trained,
)
from attnlaws._models.attention.split import split_trained
from attnlaws._models.base import STORED_MODES, Cost, Model, Progress

#: How many iterations of state evolution a study that uses message passing gets.
AMP_STEPS = 16


def _resolved(problem: AttentionProblem, choice: Choice = "auto") -> AttentionProblem:
    if not is_tuned(problem):
        return problem
    from attnlaws._models.attention.theory.search import resolve

    return resolve(problem, choice)


class Attention(Model):
    """Single-head attention."""

    name = "attention"
    problem = AttentionProblem
    training = Training
    theory_options = TheoryOptions
    data = Data
    trained = Trained
    measurement = Measurement
    prediction = Prediction
    comparison = Split
    # "tuning" is the theory's choice of an optimal setting, at which training then runs.
    revisions = {"generate": 1, "train": 1, "spectrum": 1, "theory": 2, "tuning": 1}
    not_in_data = frozenset(
        {"weight_decay", "weight_decay_exponent", "parametrization", "width_ratio"}
        | {"inverse_temperature", "task"}
    )
    keeps_trained = True
    x_axes = ("sample_ratio", "samples_per_dim", "scaled_sample_ratio")
    ratio_units = {
        "samples_per_dim": lambda problem: problem.dim,
        "scaled_sample_ratio": coordinates,
    }

    def check(self, problem: AttentionProblem, training: Training) -> None:
        check_trainable(problem, training.needs_minimiser)
        if training.solver == "amp" and not is_papers_head(problem):
            raise ValueError("the solver amp needs a tied, unmasked head on isotropic inputs")

    def why_no_theory(self, problem: AttentionProblem) -> str:
        return why_no_theory(problem)

    def training_revisions(self, problem: AttentionProblem) -> list[Any]:
        tuning = [self._revision("tuning", problem)] if is_tuned(problem) else []
        return super().training_revisions(problem) + tuning

    def measuring_revision(self, problem: AttentionProblem) -> Any:
        return self._revision("spectrum", problem)

    def _revision(self, stage: str, problem: AttentionProblem) -> Any:
        """Strong modes change the best decay and the measured floor, but only where there are any."""
        count = strong_modes(problem).count
        return [self.revisions[stage], count] if count else self.revisions[stage]

    def theory_identity(self, problem: AttentionProblem, options: TheoryOptions) -> list[Any]:
        return [options.amp_steps, strong_modes(problem, options.strong_modes).count]

    def options_beside(self, trainings: Sequence[Training]) -> dict[str, Any]:
        return {"amp_steps": AMP_STEPS} if any(t.solver == "amp" for t in trainings) else {}

    def simulation_cost(self, problem: AttentionProblem, training: Training) -> Cost:
        return costs.simulation_cost(problem, training)

    def theory_cost(self, problem: AttentionProblem, options: TheoryOptions) -> Cost:
        return costs.theory_cost(problem, options)

    def generate(self, problem: AttentionProblem, seed: int) -> Data:
        return draw_data(problem, seed)

    def train(
        self,
        problem: AttentionProblem,
        data: Data,
        seed: int,
        training: Training,
        progress: Progress | None = None,
    ) -> Trained:
        from attnlaws._models.attention.training.run import train

        return train(_resolved(problem), data, draw_target(problem, seed), seed, training, progress)

    def instance(self, problem: AttentionProblem, seed: int) -> Instance:
        """Return what `train` is given, with its target."""
        data, covariance = draw_data(problem, seed), problem.inputs.covariance(problem.dim)
        return Instance(
            tokens=data.tokens.swapaxes(0, 1),
            labels=data.labels,
            target=draw_target(problem, seed).copy(),
            covariance=None if covariance is None else covariance.copy(),
        )

    def adopt(self, problem: AttentionProblem, matrix: Any, seed: int) -> Trained:
        """Return what `train` would, had it ended at a matrix that was trained elsewhere."""
        from attnlaws._models.attention.training.run import train

        problem = _resolved(problem)
        given, target = checked_matrix(problem, matrix), draw_target(problem, seed)
        return train(problem, draw_data(problem, seed), target, seed, Training(), given=given)

    def remark(self, trained: Trained, training: Training) -> str:
        return f"device: auto chose {trained.descent.device}" if training.device == "auto" else ""

    def spectrum(
        self, problem: AttentionProblem, trained: Trained, seed: int, training: Training
    ) -> Measurement:
        from attnlaws._models.attention.measure import measure

        return measure(problem, seed, trained, training)

    def theory(self, problem: AttentionProblem, options: TheoryOptions, modes: int) -> Prediction:
        from attnlaws._models.attention.theory.absent import absent
        from attnlaws._models.attention.theory.predict import predict

        if why_no_theory(problem):
            return absent(problem)
        with naming_extremes(problem):
            return predict(_resolved(problem, options.strong_modes), options, modes)

    def curve(
        self, problems: Sequence[AttentionProblem], options: TheoryOptions, positions: Real
    ) -> Iterator[Prediction]:
        from attnlaws._models.attention.theory.curve import predict_curve

        for reason in filter(None, map(why_no_theory, problems)):
            raise ValueError(reason)
        resolved = (_resolved(problem, options.strong_modes) for problem in problems)
        with naming_extremes(problems[0], problems[-1]):
            yield from predict_curve(resolved, options, positions, STORED_MODES)

    def compare(self, measurement: Measurement, prediction: Prediction) -> Split | None:
        if prediction.split is None or not prediction.point.converged:
            return None
        return split_trained(measurement, prediction)

    def status(self, result: Measurement | Prediction) -> str:
        if isinstance(result, Measurement):
            ended = BUDGET_SPENT if result.descent.budgeted else "not converged"
            return "converged" if result.descent.converged else ended
        point = result.point
        if result.bayes_threshold is None:
            return NO_THEORY
        if point.converged:
            return "converged"
        certain = result.matrix_error_uncertainty < 0.05 * result.minimiser.matrix_error
        close = point.competing_minima and point.residual < 0.05 and certain
        return "competing minima" if close else "not converged"

    def thresholds(self, problem: AttentionProblem, options: TheoryOptions) -> Thresholds:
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
                emergence=search.emergence(problem, options.strong_modes),
            )
