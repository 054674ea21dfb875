"""The unit of work: one simulation or one theory point, and the key under which it is stored."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from attnlaws._attention.problem import Training
from attnlaws._settings import Settings
from attnlaws._studies.models import MODELS, Cost, Model

#: Raise a stage's number when a change alters its results. That stage and the later ones of the
#: same model are then recomputed, and nothing else is.
REVISIONS = {
    "attention": {"generate": 1, "train": 1, "spectrum": 1, "theory": 1},
    "pooling": {"generate": 1, "train": 1, "spectrum": 1, "theory": 1},
    "checkpoint": {"analyse": 1},
    "curve": {"analyse": 1},
    "embeddings": {"analyse": 1},
}
#: Raise this when summaries, fits or figures change, to rebuild them from the stored runs.
VIEW_REVISION = 1

# Where a run trains changes nothing, and the size of its test set changes only the measurement.
_APART = {"device", "test_samples"}


def digest(content: Any) -> str:
    """Return a short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:20]


@lru_cache(maxsize=64)
def _identity(settings: Settings) -> str:
    # Defaults are left out, so that a new field keeps the old keys.
    return digest(settings.model_dump(mode="json", exclude_defaults=True, exclude=_APART))


@dataclass(frozen=True)
class Run:
    """A simulation, or a theory point if there is no seed."""

    model: Model
    problem: Any
    seed: int | None = None
    training: Training = Training()
    amp_steps: int = 0

    @cached_property
    def trained_key(self) -> str:
        """The key of a simulation's trained weights."""
        revisions = REVISIONS[self.model.name]
        stages = ["generate", "train", *(["theory"] if self.model.tuned(self.problem) else [])]
        settings = [_identity(self.problem), _identity(self.training), self.seed]
        return digest([self.model.name, settings, [revisions[stage] for stage in stages]])

    @cached_property
    def key(self) -> str:
        """The key of the result. Names, paths, threads and the device do not enter."""
        revisions = REVISIONS[self.model.name]
        if self.seed is None:
            settings = [_identity(self.problem), self.amp_steps]
            return digest([self.model.name, settings, revisions["theory"]])
        return digest([self.trained_key, self.training.test_samples, revisions["spectrum"]])

    @cached_property
    def data_key(self) -> str:
        """Simulations with the same data key train on the same data."""
        return digest([self.model.name, self.model.data_settings(self.problem), self.seed])

    @cached_property
    def cost(self) -> Cost:
        """What the run is expected to take."""
        if self.seed is None:
            return self.model.theory_cost(self.problem)
        return self.model.simulation_cost(self.problem, self.training)

    def settings(self) -> dict[str, Any]:
        """Return everything needed to repeat the run, as JSON values."""
        common = {"model": self.model.name, "problem": self.problem.model_dump(mode="json")}
        if self.seed is None:
            return common | ({"amp_steps": self.amp_steps} if self.amp_steps else {})
        return common | {"training": self.training.model_dump(mode="json"), "seed": self.seed}

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Run":
        """Invert `settings`."""
        model = MODELS[settings["model"]]
        problem, training = model.problem(**settings["problem"]), settings.get("training", {})
        return cls(
            model, problem, settings.get("seed"), Training(**training), settings.get("amp_steps", 0)
        )
