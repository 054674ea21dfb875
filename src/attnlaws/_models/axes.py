"""One axis of a sweep: how its values are given, and what they are called in a result."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import BaseModel, Field, model_validator

from attnlaws._core.settings import AnyCase, Count, Number, Settings, digest
from attnlaws._core.sizes import LARGEST
from attnlaws._core.validation import fields_at

MOST_POINTS, MOST_AXES = 200_000, 30
#: Each point may have its own copy of the lists and matrices in its settings.
MOST_COPIED_VALUES = 100_000_000
_UNLABELLED = ("kind", "shape", "content")

#: A value on an axis of a result.
Label = int | float | str
Axes = dict[str, list[Any]]


class Range(Settings):
    """Evenly spaced values, with both ends."""

    start: Number = Field(alias="from")
    stop: Number = Field(alias="to")
    points: Annotated[Count, Field(le=MOST_POINTS)]
    scale: Annotated[Literal["linear", "log"], AnyCase] = "linear"

    @model_validator(mode="after")
    def _usable_ends(self) -> Self:
        if self.scale == "log" and min(self.start, self.stop) <= 0:
            raise ValueError("scale: log needs positive values of from and to")
        if max(abs(self.start), abs(self.stop)) > LARGEST:
            raise ValueError("from or to is too large; the limit is 1e100")
        return self

    def values(self, multiple_of: int | None) -> list[float]:
        """Return the values, rounded so that 0.1 in a range and 0.1 in a list are the same run."""
        space = np.geomspace if self.scale == "log" else np.linspace
        values = space(self.start, self.stop, self.points).tolist()
        if multiple_of:
            return list(dict.fromkeys(multiple_of * round(value / multiple_of) for value in values))
        return [float(f"{value:.12g}") for value in values]


def _types_in(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _types_in(argument)


def whole_step(settings: type[BaseModel], path: str) -> int | None:
    """Return what a setting must be a multiple of, or None unless it is a whole number."""
    fields = fields_at(settings, path.split("."))
    types = [kind for field in fields for kind in _types_in(field.annotation)]
    if int not in types or float in types:
        return None
    rules = (rule for field in fields for rule in field.metadata)
    return max((getattr(rule, "multiple_of", 1) for rule in rules), default=1)


def labelled(values: list[Any]) -> list[Label]:
    """Return validated values as they are if all are numbers, and otherwise all as text."""
    return values if all(type(v) in (int, float) for v in values) else [*map(_text, values)]


def _text(value: Any) -> str:
    if isinstance(value, Settings):
        fields = value.model_dump(mode="json")
        inner = ", ".join(f"{k}={_text(v)}" for k, v in fields.items() if k not in _UNLABELLED)
        return f"{fields.get('kind', '')}({inner})"
    if isinstance(value, tuple) and any(isinstance(part, Settings) for part in value):
        value = " + ".join(map(_text, value))
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= 40 else f"{text[:24]}… #{digest(text)[:6]}"
