"""The attention model."""

import math
from collections.abc import Collection
from typing import Any

from attnlaws._core.results import BUDGET_SPENT, NOT_IDENTIFIED, Arrays, Quantity, Result
from attnlaws._core.stacking import CURVE_STEPS
from attnlaws._models.attention.methods import StaticTheory, StoredSet
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import (
    LEADING_MODES,
    Measurement,
    PredictedRun,
    Prediction,
    Split,
)
from attnlaws._models.attention.split import split_trained
from attnlaws._models.attention.stream_methods import Streamed, TheoryInTime
from attnlaws._models.attention.theory.options import TheoryOptions
from attnlaws._models.attention.training.settings import Training
from attnlaws._models.base import Model


class Attention(Model[AttentionProblem, Prediction, Measurement]):
    """Single-head attention."""

    name = "attention"
    problem = AttentionProblem
    training = Training
    theory_options = TheoryOptions
    prediction = Prediction
    measurement = Measurement
    comparison = Split
    x_axes = ("sample_ratio", "samples_per_dim", "scaled_sample_ratio")

    def theory(self, **options: Any) -> StaticTheory:
        return StaticTheory(TheoryOptions(**options))

    def theory_beside(self, training: Training, **options: Any) -> StaticTheory | TheoryInTime:
        if training.stream:
            return TheoryInTime(TheoryOptions(**options), training)
        return self.theory(**options)

    def simulation(self, seed: int, training: Training) -> StoredSet | Streamed:
        return (Streamed if training.stream else StoredSet)(seed, training)

    def prediction_in(self, arrays: Arrays) -> type[Result]:
        return PredictedRun if "strides" in arrays else Prediction

    def predicted_quantities(self) -> dict[str, Quantity]:
        return PredictedRun.quantities() | Prediction.quantities()

    def room_for_predictions(
        self, problem: AttentionProblem, swept: Collection[str]
    ) -> dict[str, int]:
        """A bulk has up to 257 points for each interval, and any mode may be an outlier."""
        modes = super().room_for_predictions(problem, swept)["mode"]
        bulk = {"point": max(2048, modes), "edge": 64, "outlier": modes}
        return {"mode": modes, "leading_mode": LEADING_MODES} | bulk

    def room_for_runs(
        self, problem: AttentionProblem, training: Training, swept: Collection[str]
    ) -> dict[str, int]:
        own = {"step": CURVE_STEPS.size, "snapshot": training.snapshots}
        return super().room_for_runs(problem, training, swept) | own

    def compares(self, problem: AttentionProblem) -> bool:
        return problem.inputs.is_isotropic() and problem.student.low_rank

    def compare(
        self, measurement: Measurement, prediction: Prediction | PredictedRun
    ) -> Split | None:
        if isinstance(prediction, PredictedRun):
            return None
        if prediction.split is None or self.status(prediction) != "converged":
            return None
        return split_trained(measurement, prediction)

    def status(self, result: Measurement | Prediction | PredictedRun) -> str:
        if isinstance(result, PredictedRun):
            return "diverges" if result.diverges else "converged"
        if isinstance(result, Measurement):
            ended = BUDGET_SPENT if result.descent.budgeted else "not converged"
            return "converged" if result.descent.converged else ended
        point = result.point
        if math.isnan(result.errors.test_error):
            return NOT_IDENTIFIED if point.converged else "not converged"
        certain = result.matrix_error_uncertainty < 0.05 * result.minimiser.matrix_error
        close = point.competing_minima and point.residual < 0.05 and certain
        return "converged" if point.converged else "competing minima" if close else "not converged"
