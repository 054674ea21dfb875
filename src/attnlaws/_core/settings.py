"""The base of every settings model, and field types that read values as people type them."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MAX_DEPTH = 20


class Settings(BaseModel):
    """Frozen, keyword-only settings that reject unknown keys."""

    # pydantic would write out all of a huge input before it shortens the text.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )

    def replace(self, **changes: Any) -> Any:
        """Return a validated copy with some fields changed."""
        return type(self)(**{**dict(self), **changes})

    def kept_beside(self, key: str) -> dict[str, Any]:
        """Return the fields that were given, as far as they still hold once `key` changes."""
        return {name: value for name, value in self if name in {"kind", *self.model_fields_set}}


def may_be_empty(*keys: str) -> Any:
    """Return a validator for a class, in which these keys count as absent if they have no value."""

    def without_empty(_: type, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None or key not in keys}

    return model_validator(mode="before")(classmethod(without_empty))  # type: ignore[arg-type]


def digest(content: Any) -> str:
    """Return a short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:20]


def assign(values: dict[str, Any], path: str, value: Any) -> dict[str, Any]:
    """Return a copy of nested mappings or settings with one dotted path set. Lists count from 0."""
    if path.count(".") >= MAX_DEPTH:
        raise ValueError(f"the key {path[:40]}… is nested deeper than the limit of {MAX_DEPTH}")
    if not all(path.split(".")):
        raise ValueError(f"the key {path[:40]!r} lacks a name before or after a dot")
    head, _, rest = path.partition(".")
    if isinstance(inner := values.get(head), Settings):
        inner = inner.kept_beside(rest)
    if isinstance(inner, list | tuple) and rest.partition(".")[0].isdecimal():
        entries = {str(index): entry for index, entry in enumerate(inner)}
        if (index := rest.partition(".")[0]) not in entries:
            raise ValueError(f"{head} has {len(inner)} entries, counted from 0, so no {index[:20]}")
        return {**values, head: list(assign(entries, rest, value).values())}
    return {
        **values,
        head: assign(inner if isinstance(inner, dict) else {}, rest, value) if rest else value,
    }


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield nested settings under the names that a sweep uses."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, "" if name == "problem" else f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _number(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        raise ValueError("must be a number, not true or false")
    if not isinstance(value, str):
        return value.item() if isinstance(value, np.generic) else value
    text = value.strip().replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[-+]?\d+(,\d+)+([eE][-+]?\d+)?", text):
        plain = text.replace(",", "")
        raise ValueError(f"has a comma; write {text.replace(',', '.', 1)} or {plain}")
    try:
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    except ValueError:
        raise ValueError("must be a number") from None


def fold_case(value: Any) -> Any:
    """Lower the case of a choice, or of the `kind` that selects among mappings."""
    if isinstance(value, dict) and "kind" in value:
        return {**value, "kind": fold_case(value["kind"])}
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(fold_case)
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Number = Annotated[float, BeforeValidator(_number)]
Integer = Annotated[int, BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_number)]
NonNegative = Annotated[float, Field(ge=0), BeforeValidator(_number)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_number)]
