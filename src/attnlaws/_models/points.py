"""One point of a study or of a sweep: some base settings with a few changes, validated."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from attnlaws._core.settings import Integer, Settings
from attnlaws._core.sizes import LARGEST, at_most
from attnlaws._core.validation import Document, Origin, Place, validate
from attnlaws._models.axes import whole_step
from attnlaws._models.base import AnyModel
from attnlaws._models.methods import Tested
from attnlaws._models.problems import ProblemSettings, amounts_in_units, changed, validate_problem
from attnlaws._readers.upgrade import RETIRED_TRAINING

#: The first words of the paths that lead to a method's settings, and not into the problem.
METHOD_KEYS = ("training", "theory")


class Change(NamedTuple):
    """A new value, and where within its study or call it was given."""

    value: Any
    source: Place


class _Draws(Settings):
    repeats: Integer = 0
    seed: Annotated[Integer, Field(ge=0), at_most(LARGEST)] = 0


@dataclass(frozen=True)
class Point:
    """A problem, with the settings of its training and of its theory."""

    problem: Any
    training: Tested
    theory: Settings
    repeats: int
    seed: int
    #: The number of samples as it was given, if that was not as `sample_ratio`.
    in_units: Mapping[str, float]

    def value(self, path: str) -> Any:
        """Return the validated value at a dotted path."""
        if path in self.in_units:
            return self.in_units[path]
        parts = path.split(".")
        value: Any = self if parts[0] in (*METHOD_KEYS, *_Draws.model_fields) else self.problem
        for part in parts:
            value = value[int(part)] if part.isdecimal() else getattr(value, part)
        return value


def described(problem: ProblemSettings, training: Tested, theory: Settings) -> str:
    """Return a point's settings as JSON, without long lists of numbers."""
    return json.dumps(
        {
            "problem": problem.model_dump(mode="json", exclude=problem.long_fields),
            "training": training.model_dump(),
            "theory": theory.model_dump(exclude_defaults=True),
        }
    )


def validate_training(
    model: AnyModel, given: Any, document: Document, origin: Origin = lambda place: place
) -> Tested:
    """Return a model's training settings."""
    retired = RETIRED_TRAINING.get(model.name, ()) if isinstance(given, Mapping) else ()
    for key in (key for key in retired if key in given):
        advice = f"has no effect on {model.name}; delete it. Runs that are stored stay in use"
        raise document.error(origin((key,)), advice)
    return validate(model.training, given, document, origin)


@dataclass(frozen=True)
class Baseline:
    """The settings that a sweep changes, as they were given."""

    model: AnyModel
    problem: dict[str, Any]
    #: Those of `training`, `theory`, `repeats` and `seed` that may be changed too.
    beside: dict[str, Any]
    document: Document
    place: Place = ()

    def whole_step(self, path: str) -> int | None:
        """Return what the values at a path must be multiples of, if they are whole numbers."""
        head, _, rest = path.partition(".")
        if head in METHOD_KEYS:
            kind = self.model.training if head == "training" else self.model.theory_options
            return whole_step(kind, rest)
        return whole_step(_Draws if head in _Draws.model_fields else self.model.problem, path)

    def _origin(self, changes: Mapping[str, Change]) -> Origin:
        """A fault lies with the last change that reaches it, or else with the base settings."""

        def origin(place: Place) -> Place:
            for path, (_, source) in reversed([*changes.items()]):
                parts = tuple(path.split("."))
                reaches = place[: len(parts)] == parts[: len(place)]
                if place and reaches and len(place) >= len(parts) - 1:
                    return (*self.place, *source, *place[len(parts) :])
            within = () if place and place[0] in METHOD_KEYS else ("problem",)
            return (*self.place, *within, *place)

        return origin

    def _merged(self, path: str, value: Any) -> Any:
        """A mapping for a whole method adds to its base settings."""
        if path in METHOD_KEYS and path in self.beside and isinstance(value, dict | None):
            return self.beside[path] | (value or {})
        return value

    def point(self, changes: Mapping[str, Change]) -> Point:
        """Return the point with some dotted paths changed, in their order."""
        model, document, origin = self.model, self.document, self._origin(changes)
        for key in self.beside.keys() & self.problem.keys():
            raise document.error((*self.place, "problem", key), "belongs beside problem, not in it")
        new = {path: self._merged(path, value) for path, (value, _) in changes.items()}
        values = changed(model.problem, self.problem | self.beside, new)
        beside = {key: values[key] for key in self.beside}
        values = {key: value for key, value in values.items() if key not in beside}

        def within(method: str) -> Origin:
            return lambda place: origin((method, *place))

        training = validate_training(
            model, beside.pop("training", {}), document, within("training")
        )
        theory = validate(
            model.theory_options, beside.pop("theory", {}), document, within("theory")
        )
        draws = validate(_Draws, beside, document, origin)
        if not 0 <= draws.repeats <= (most := self.beside.get("repeats", 0)):
            fault = f"must lie between 0 and the study's repeats, {most}"
            raise document.error(origin(("repeats",)), fault)
        problem = validate_problem(model.problem, values, document, origin)
        in_units = amounts_in_units(model.problem, values, document, origin)
        return Point(problem, training, theory, draws.repeats, draws.seed, in_units)
