"""The unit of work: a problem and a method, and the key under which their result is stored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from attnlaws._core.datasets import Provenance
from attnlaws._models.base import Cost, Model
from attnlaws._models.methods import Simulation, Theory
from attnlaws._models.registry import MODELS

Method = TypeVar("Method", bound=Theory | Simulation, covariant=True)


@dataclass(frozen=True)
class Run(Generic[Method]):
    """One simulation or one theory point."""

    model: Model
    problem: Any
    method: Method

    @cached_property
    def key(self) -> str:
        """The key of the result. Names, paths, threads and the device do not enter."""
        return self.method.key(self.model, self.problem)

    @cached_property
    def data_key(self) -> str:
        """Runs with the same data key share their data."""
        return self.method.data_key(self.model, self.problem)

    @cached_property
    def cost(self) -> Cost:
        """What the run is expected to take."""
        return self.method.cost(self.model, self.problem)

    def settings(self) -> Provenance:
        """Return everything needed to repeat the run."""
        return self.method.settings(self.model, self.problem)


AnyRun = Run[Theory | Simulation]


def run_from(settings: Provenance) -> Run[Any]:
    """Invert `Run.settings`."""
    model, method = MODELS[settings["model"]], Simulation if "training" in settings else Theory
    return Run(model, model.problem(**settings["problem"]), method.from_settings(model, settings))
