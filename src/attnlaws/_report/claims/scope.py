"""Which settings a claim is about. Any other setting must be at its default."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Self

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from attnlaws._core.settings import dotted
from attnlaws._core.validation import fields_at
from attnlaws._models.base import AnyModel

#: Tells whether a claim is about a value. A setting that a point does not have is None.
Allowed = Callable[[Any], bool]


def any_value(value: Any) -> bool:
    """Allow every value."""
    return True


def one_of(*values: Any) -> Allowed:
    """Allow just these values."""
    return lambda value: value in values


def at_least(least: float) -> Allowed:
    """Allow the numbers from `least` on."""
    return lambda value: isinstance(value, int | float) and value >= least


def positive(value: Any) -> bool:
    """Allow the numbers above 0."""
    return isinstance(value, int | float) and value > 0


@cache
def _defaults(settings: type[BaseModel], path: tuple[str, ...]) -> list[Any]:
    optional = (field for field in fields_at(settings, path) if not field.is_required())
    return [to_jsonable_python(field.get_default(call_default_factory=True)) for field in optional]


def _changed(settings: type[BaseModel], given: Mapping[str, Any], *path: str) -> Iterator[str]:
    for name, value in given.items():
        # Each part has its own kind, which is therefore no default of the field that holds it.
        if name == "kind" or value not in _defaults(settings, (*path, name)):
            if isinstance(value, Mapping):
                yield from _changed(settings, value, *path, name)
            else:
                yield ".".join((*path, name))


class Setup(NamedTuple):
    """A point's settings by their dotted paths, and the paths that are not at their default."""

    values: dict[str, Any]
    changed: frozenset[str]

    @classmethod
    def of(cls, model: AnyModel, point: Mapping[str, Any]) -> Self:
        """Take the `problem`, `training` and `theory` that a summary has for one point."""
        methods = {"training": model.training, "theory": model.theory_options}
        changed = {
            f"{name}.{p}" for name, kind in methods.items() for p in _changed(kind, point[name])
        }
        changed |= set(_changed(model.problem, point["problem"]))
        return cls(dict(dotted(point)), frozenset(changed))


@dataclass(frozen=True)
class Scope:
    """The points of one model that can bear on a claim."""

    model: str
    #: The tolerances were set for points of at least this size.
    least_dim: int
    #: By dotted path.
    settings: Mapping[str, Allowed]

    def where(self, settings: Mapping[str, Allowed], least_dim: int = 0) -> Self:
        """Return a scope that differs in some settings."""
        return replace(
            self, least_dim=max(self.least_dim, least_dim), settings={**self.settings, **settings}
        )

    def includes(self, setup: Setup) -> bool:
        """A setting that is not named is outside, unless it has its default."""
        named = all(allowed(setup.values.get(path)) for path, allowed in self.settings.items())
        large = setup.values["dim"] >= self.least_dim
        return large and named and setup.changed <= {"dim", *self.settings}
