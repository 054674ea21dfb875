"""What the layers above need to know about a model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, Generic, TypeVar

from attnlaws._core.datasets import Provenance
from attnlaws._core.results import Arrays, Quantity, Result
from attnlaws._core.settings import Settings
from attnlaws._models.methods import STORED_MODES, Method, Problem, Simulation, Tested, Theory

MOST_DIM = 10**7
Predicted = TypeVar("Predicted", bound=Result)
Measured = TypeVar("Measured", bound=Result)


def _known(kind: type[Settings], given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: given[name] for name in given.keys() & kind.model_fields.keys()}


class Model(ABC, Generic[Problem, Predicted, Measured]):
    """One model's settings, methods and results."""

    name: str
    problem: type[Problem]
    training: type[Tested]
    theory_options: type[Settings]
    prediction: type[Predicted]
    measurement: type[Measured]
    comparison: type[Result]
    #: The axes that figures prefer as x, best first.
    x_axes: tuple[str, ...]

    @property
    def ratio_units(self) -> tuple[str, ...]:
        """The keys that may be given in place of `sample_ratio`."""
        return self.problem.ratio_units

    @abstractmethod
    def theory(self, **options: Any) -> Theory[Problem, Any, Predicted]:
        """Return the method that predicts, with some of `theory_options`."""

    def theory_beside(self, training: Any, **options: Any) -> Theory[Problem, Any, Any]:
        """Return the theory that describes runs with some validated `training` settings."""
        return self.theory(**options)

    @abstractmethod
    def simulation(self, seed: int, training: Any) -> Simulation[Problem, Any, Any, Any, Measured]:
        """Return the method that some validated `training` settings ask for."""

    def training_from(self, settings: Provenance) -> Any:
        """Return the `training` of a stored result, without the keys that no longer exist."""
        return self.training(**_known(self.training, settings.get("training", {})))

    def method_from(self, settings: Provenance) -> Method[Problem]:
        """Return the method of a stored result, by its kind."""
        if settings["method"] == Theory.kind:
            return self.theory(**_known(self.theory_options, settings))
        training = self.training_from(settings)
        if "seed" not in settings:
            return self.theory_beside(training, **_known(self.theory_options, settings))
        return self.simulation(settings["seed"], training)

    def prediction_in(self, arrays: Arrays) -> type[Result]:
        """Return the kind of result that one of its theories has stored as these arrays."""
        return self.prediction

    def predicted_quantities(self) -> dict[str, Quantity]:
        """Return the variables that any of its theories can have."""
        return self.prediction.quantities()

    def room_for_predictions(self, problem: Problem, swept: Collection[str]) -> dict[str, int]:
        """Return the length of each dimension in a sweep, whatever values the `swept` paths take."""
        modes = min(dict(problem)["dim"], STORED_MODES)
        return {"mode": STORED_MODES if "dim" in swept else modes}

    def room_for_runs(
        self, problem: Problem, training: Any, swept: Collection[str]
    ) -> dict[str, int]:
        """Return the same for a sweep of simulations. Quantities with no room are left out."""
        # Matrices of several sizes do not form an array.
        side = 0 if "dim" in swept else dict(problem)["dim"]
        return {"mode": side or STORED_MODES, "row": side, "column": side}

    def compares(self, problem: Problem) -> bool:
        """Tell whether `compare` can have a result, so that a simulation needs the theory."""
        return True

    @abstractmethod
    def compare(self, measurement: Measured, prediction: Predicted) -> Result | None:
        """Return the quantities of a simulation that are defined relative to the theory."""

    def status(self, result: Measured | Predicted) -> str:
        """Say whether a measurement or a prediction can be used."""
        return "converged"


AnyModel = Model[Any, Any, Any]
