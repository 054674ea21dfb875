"""The pooling model."""

from collections.abc import Collection
from typing import Any

import numpy as np

from attnlaws._models.base import Model
from attnlaws._models.methods import Tested
from attnlaws._models.pooling.methods import ClosedForms, DrawnSequences, TheoryOptions
from attnlaws._models.pooling.positions import LONGEST
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.results import (
    DENSITY_POINTS,
    MOST_OUTLIERS,
    Comparison,
    Measurement,
    Prediction,
)


class Pooling(Model[PoolingProblem, Prediction, Measurement]):
    """Signal recovery from pooled sequences."""

    name = "pooling"
    problem = PoolingProblem
    training = Tested
    theory_options = TheoryOptions
    prediction = Prediction
    measurement = Measurement
    comparison = Comparison
    x_axes = ("signal", "samples", "vocabulary", "dim")

    def theory(self, **options: Any) -> ClosedForms:
        return ClosedForms(TheoryOptions(**options))

    def simulation(self, seed: int, training: Tested) -> DrawnSequences:
        return DrawnSequences(seed, training)

    def room_for_predictions(
        self, problem: PoolingProblem, swept: Collection[str]
    ) -> dict[str, int]:
        fields = {path.partition(".")[0] for path in swept}
        alike = problem.treats_words_alike and not fields & {"zipf", "filler"}
        own = {
            "position": LONGEST if "length" in swept else problem.length,
            "outlier": 2 if alike else MOST_OUTLIERS,
        } | ({} if alike else {"point": DENSITY_POINTS, "edge": 16})
        return super().room_for_predictions(problem, swept) | own

    def room_for_runs(
        self, problem: PoolingProblem, training: Tested, swept: Collection[str]
    ) -> dict[str, int]:
        """A run returns no matrix."""
        return super().room_for_runs(problem, training, swept) | {"row": 0, "column": 0}

    def compare(self, measurement: Measurement, prediction: Prediction) -> Comparison:
        bias = np.linalg.norm(measurement.weights - prediction.weights)
        return Comparison(weight_distance=float(np.hypot(bias, measurement.weight_scatter)))
