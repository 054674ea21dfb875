"""Validates part of a document, and words each fault with its place and likely fix."""

import difflib
import reprlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

Place = tuple[str | int, ...]
_Model = TypeVar("_Model", bound=BaseModel)
_MOST_FAULTS = 8


class ConfigError(ValueError):
    """A config that cannot be used. The message names the place and the cause."""


@dataclass
class Document:
    """The content of a config, with the line of each key."""

    source: str
    content: Any
    lines: dict[Place, int] = field(default_factory=dict)

    def locate(self, place: Place, problem: str) -> str:
        """Return a message that starts with the file, the nearest known line and the key."""
        known = (place[:n] for n in range(len(place), 0, -1) if place[:n] in self.lines)
        line = next((f", line {self.lines[part]}" for part in known), "")
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
        return f"{self.source}{line}: {key[1:] + ': ' if key else ''}{problem}"

    def error(self, place: Place, problem: str) -> ConfigError:
        """Return the error to raise for one place."""
        return ConfigError(self.locate(place, problem))


def validate(
    model: type[_Model],
    values: Any,
    document: Document,
    origin: Callable[[Place], Place] = lambda place: place,
) -> _Model:
    """Return the model. `origin` maps a place within `values` to its place in the document."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key also causes a missing one, so it goes first.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        messages = [
            document.locate(origin(_place(values, fault)), _explain(model, fault))
            for fault in faults[:_MOST_FAULTS]
        ]
        raise ConfigError("\n".join(dict.fromkeys(messages))) from None


def _place(values: Any, fault: ErrorDetails) -> Place:
    """Return the fault's location without the names that pydantic gives to union members."""
    place: list[str | int] = []
    for part in fault["loc"]:
        if (isinstance(values, dict) and part in values) or (
            isinstance(values, list) and isinstance(part, int)
        ):
            place.append(part)
            values = values[part]  # type: ignore[index]
    return (*place, fault["loc"][-1]) if fault["type"] == "missing" else tuple(place)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _allowed_keys(model: type[BaseModel], location: Place) -> list[str]:
    models = [model]
    for part in location:
        fields = [m.model_fields[str(part)] for m in models if part in m.model_fields]
        kinds: dict[Any, Any] = {
            m: m.model_fields["kind"].annotation for m in models if "kind" in m.model_fields
        }
        tagged = [m for m, kind in kinds.items() if part in get_args(kind)]
        models = tagged or [m for f in fields for m in _models_in(f.annotation)] or models
    return [f.alias or name for m in models for name, f in m.model_fields.items()]


def _explain(model: type[BaseModel], fault: ErrorDetails) -> str:
    kind = fault["type"]
    if kind == "missing":
        return "is required"
    if kind == "extra_forbidden":
        allowed = _allowed_keys(model, fault["loc"][:-1])
        close = difflib.get_close_matches(str(fault["loc"][-1]).lower(), allowed, 1)
        fix = (
            f"did you mean {close[0]}?"
            if close
            else f"the keys here are {', '.join(allowed) or 'none'}"
        )
        return f"unknown key; {fix}"
    if kind == "too_short":
        return "is empty; it needs at least one entry"
    if kind == "union_tag_not_found":
        return "needs a kind"
    if kind == "union_tag_invalid":
        return f"kind is {fault['ctx']['tag']!r}; choose from {fault['ctx']['expected_tags']}"
    if kind in ("model_type", "dict_type", "model_attributes_type"):
        text = "should be a mapping of keys to values"
    else:
        text = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if isinstance(fault["input"], dict) and kind == "value_error":
        return text
    given = "nothing" if fault["input"] is None else reprlib.repr(fault["input"])
    return f"{text}; got {given}"
