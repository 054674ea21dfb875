"""The unit of work: a problem and a method, and the key under which their result is stored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict

from attnlaws._core.datasets import Provenance
from attnlaws._models.base import AnyModel
from attnlaws._models.methods import AnyMethod, AnySimulation, Cost, Tested
from attnlaws._models.registry import MODELS
from attnlaws._readers.upgrade import retired_in_key

Way = TypeVar("Way", bound=AnyMethod, covariant=True)


@dataclass(frozen=True)
class Run(Generic[Way]):
    """One simulation or one theory point."""

    model: AnyModel
    problem: Any
    method: Way

    @cached_property
    def key(self) -> str:
        """The key of the result. Names, paths, threads and the device do not enter."""
        return self.method.key(self.problem)

    @cached_property
    def data_key(self) -> str:
        """Runs with the same data key share their data."""
        return self.method.data_key(self.problem)

    @cached_property
    def cost(self) -> Cost:
        """What the run is expected to take."""
        return self.method.cost(self.problem)

    def settings(self) -> Provenance:
        """Return everything needed to repeat the run."""
        return self.method.settings(self.problem)


AnyRun = Run[AnyMethod]


class _WithRetired(Tested):
    model_config = ConfigDict(extra="allow")


def with_retired_training(run: Run[AnySimulation], keys: Provenance) -> Run[AnySimulation]:
    """Return the same run under the key that a release gave it, for settings without effect."""
    training = _WithRetired(**dict(run.method.training), **keys)
    return replace(run, method=replace(run.method, training=training))


def run_from(settings: Provenance) -> Run[Any]:
    """Invert `Run.settings`."""
    model = MODELS[settings["model"]]
    run: Run[Any] = Run(model, model.problem(**settings["problem"]), model.method_from(settings))
    retired = retired_in_key(model.name, settings.get("training", {}))
    return with_retired_training(run, retired) if retired else run
