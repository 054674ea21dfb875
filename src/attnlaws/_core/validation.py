"""Validates part of a document, and words each fault with its place and likely fix."""

import difflib
import reprlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from attnlaws._core.sizes import spelt

Place = tuple[str | int, ...]
#: Maps a place within some values to its place in their document.
Origin = Callable[[Place], Place]
_Model = TypeVar("_Model", bound=BaseModel)
_MOST_FAULTS = 8


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        """Python refuses to write out a very long number."""
        return repr(x) if abs(x) < 10**30 else spelt(x)


brief = _Brief().repr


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
        return ": ".join(filter(None, [self.source + line, key[1:], problem]))

    def error(self, place: Place, problem: str) -> ConfigError:
        """Return the error to raise for one place."""
        return ConfigError(self.locate(place, problem))


def validate(
    model: type[_Model],
    values: Any,
    document: Document,
    origin: Origin = lambda place: place,
    other_keys: Sequence[str] = (),
) -> _Model:
    """Return the model. The caller also accepts `other_keys`, so an error offers them too."""
    try:
        return model.model_validate(values, context=document)
    except ValidationError as error:
        # A misspelt key also causes a missing one, so it goes first.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        messages = [
            document.locate(origin(_place(values, fault)), _explain(model, fault, other_keys))
            for fault in faults[:_MOST_FAULTS]
        ]
        raise ConfigError("\n".join(dict.fromkeys(messages))) from None


def name_unknown_keys(model: type[BaseModel], values: Any, error: ValidationError) -> str:
    """Return the same words for just the unknown keys, where the values have no document."""
    faults = [fault for fault in error.errors() if fault["type"] == "extra_forbidden"]
    return "\n".join(
        Document("", None).locate(_place(values, fault), _explain(model, fault, ()))
        for fault in faults[:_MOST_FAULTS]
    )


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


def fields_at(model: type[BaseModel], path: Sequence[str]) -> list[FieldInfo]:
    """Return the fields that a path leads to, one for each kind of part that has it."""
    models, fields = [model], []
    for part in (part for part in path if not part.isdecimal()):  # A number indexes a list.
        fields = [m.model_fields[part] for m in models if part in m.model_fields]
        models = [m for f in fields for m in _models_in(f.annotation)]
    return fields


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


def _explain(model: type[BaseModel], fault: ErrorDetails, other_keys: Sequence[str]) -> str:
    kind = fault["type"]
    if kind == "missing":
        return "is required"
    if kind == "extra_forbidden":
        allowed = _allowed_keys(model, fault["loc"][:-1])
        allowed += other_keys if len(fault["loc"]) == 1 else ()
        close = difflib.get_close_matches(str(fault["loc"][-1]).lower(), allowed, 1)
        fix = (
            f"did you mean {close[0]}?"
            if close
            else f"the keys here are {', '.join(allowed) or 'none'}"
        )
        return f"unknown key; {fix}"
    if kind == "too_short":
        return "is empty; it needs at least one entry"
    if kind == "too_long" and fault["ctx"]["max_length"] > 2:
        return f"has too many entries; the limit is {fault['ctx']['max_length']:,}"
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
    return f"{text}; got {'nothing' if fault['input'] is None else brief(fault['input'])}"
