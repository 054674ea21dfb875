"""The base of every settings model, and field types that read values as people type them."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Settings(BaseModel):
    """Frozen, keyword-only settings that reject unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def replace(self, **changes: Any) -> Any:
        """Return a validated copy with some fields changed."""
        return type(self)(**{**dict(self), **changes})


def digest(content: Any) -> str:
    """Return a short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:20]


def assign(values: dict[str, Any], path: str, value: Any) -> dict[str, Any]:
    """Return a copy of nested mappings with one dotted path set."""
    head, _, rest = path.partition(".")
    inner = values.get(head)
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


def _sequence(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


AnyCase = BeforeValidator(fold_case)
AnyArray = BeforeValidator(_sequence)
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Number = Annotated[float, BeforeValidator(_number)]
Integer = Annotated[int, BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_number)]
NonNegative = Annotated[float, Field(ge=0), BeforeValidator(_number)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_number)]
