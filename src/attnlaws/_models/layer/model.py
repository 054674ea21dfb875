"""The layer model."""

from collections.abc import Collection
from typing import Any

from attnlaws._core.stacking import CURVE_STEPS
from attnlaws._models.base import Model
from attnlaws._models.layer.methods import LayerTheory, LayerTraining
from attnlaws._models.layer.problem import MOST_HEADS, LayerProblem
from attnlaws._models.layer.results import Comparison, Measurement, Prediction
from attnlaws._models.layer.settings import TheoryOptions, Training


def _room_for_heads(problem: LayerProblem, swept: Collection[str]) -> dict[str, int]:
    targets = MOST_HEADS if "targets" in swept else len(problem.targets)
    heads = MOST_HEADS if "heads" in swept else problem.heads
    return {"head": heads or targets, "target_head": targets}


class Layer(Model[LayerProblem, Prediction, Measurement]):
    """Several heads with value maps."""

    name = "layer"
    problem = LayerProblem
    training = Training
    theory_options = TheoryOptions
    prediction = Prediction
    measurement = Measurement
    comparison = Comparison
    x_axes = ("sample_ratio", "samples_per_dim", "heads")

    def theory(self, **options: Any) -> LayerTheory:
        return LayerTheory(TheoryOptions(**options))

    def simulation(self, seed: int, training: Training) -> LayerTraining:
        return LayerTraining(seed, training)

    def room_for_predictions(self, problem: LayerProblem, swept: Collection[str]) -> dict[str, int]:
        return super().room_for_predictions(problem, swept) | _room_for_heads(problem, swept)

    def room_for_runs(
        self, problem: LayerProblem, training: Training, swept: Collection[str]
    ) -> dict[str, int]:
        own = {"step": CURVE_STEPS.size} | _room_for_heads(problem, swept)
        return super().room_for_runs(problem, training, swept) | own

    def compare(self, measurement: Measurement, prediction: Prediction) -> Comparison | None:
        if not prediction.converged:
            return None
        reached, branches = measurement.heads.branch, prediction.branches
        return Comparison(
            on_best_branch=float(reached == branches.best_branch),
            branch_test_error=getattr(branches, f"{reached}_test_error"),
        )

    def status(self, result: Measurement | Prediction) -> str:
        ended = result.descent if isinstance(result, Measurement) else result
        return "converged" if ended.converged else "not converged"
