"""The two ways to get a problem's numbers. Each answers for its cost, settings and identity."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

from attnlaws._core.datasets import Provenance
from attnlaws._core.settings import Settings, digest
from attnlaws._models.base import Cost, Model

# Where a run trains changes nothing, and the size of its test set changes only the measurement.
# A table of tokens is known by its content.
_APART: Any = {"device": True, "test_samples": True, "inputs": {"path"}}


@lru_cache(maxsize=64)
def _identity(settings: Settings) -> str:
    # Defaults are left out, so that a new field keeps the old keys.
    return digest(settings.model_dump(mode="json", exclude_defaults=True, exclude=_APART))


def _common(model: Model, problem: Settings) -> Provenance:
    return {"model": model.name, "problem": problem.model_dump(mode="json")}


@dataclass(frozen=True)
class Theory:
    """The high-dimensional limit, with a model's options for it."""

    kind: ClassVar[str] = "theory"
    options: Any

    def cost(self, model: Model, problem: Settings) -> Cost:
        return model.theory_cost(problem, self.options)

    def settings(self, model: Model, problem: Settings) -> Provenance:
        return _common(model, problem) | self.options.model_dump(mode="json", exclude_defaults=True)

    def key(self, model: Model, problem: Settings) -> str:
        settings = [_identity(problem), *model.theory_identity(problem, self.options)]
        return digest([model.name, settings, model.revisions["theory"]])

    def data_key(self, model: Model, problem: Settings) -> str:
        """A theory point shares its work with no other."""
        return self.key(model, problem)

    @classmethod
    def from_settings(cls, model: Model, settings: Provenance) -> "Theory":
        given = settings.keys() & model.theory_options.model_fields.keys()
        return cls(model.theory_options(**{name: settings[name] for name in given}))


@dataclass(frozen=True)
class Simulation:
    """One drawn data set, trained on and measured."""

    kind: ClassVar[str] = "simulation"
    seed: int
    training: Any

    def cost(self, model: Model, problem: Settings) -> Cost:
        return model.simulation_cost(problem, self.training)

    def settings(self, model: Model, problem: Settings) -> Provenance:
        training = self.training.model_dump(mode="json")
        return _common(model, problem) | {"training": training, "seed": self.seed}

    def key(self, model: Model, problem: Settings) -> str:
        trained = self.trained_key(model, problem)
        return digest([trained, self.training.test_samples, model.measuring_revision(problem)])

    def trained_key(self, model: Model, problem: Settings) -> str:
        settings = [_identity(problem), _identity(self.training), self.seed]
        return digest([model.name, settings, model.training_revisions(problem)])

    def data_key(self, model: Model, problem: Settings) -> str:
        """Simulations with the same data key train on the same data."""
        drawn = problem.model_dump_json(exclude=set(model.not_in_data))
        return digest([model.name, drawn, self.seed])

    @classmethod
    def from_settings(cls, model: Model, settings: Provenance) -> "Simulation":
        return cls(settings["seed"], model.training(**settings["training"]))
