"""Refuses input past a limit before it is copied. A range or a broadcast array is cheap until then."""

import math
from collections.abc import Iterator, Mapping, Sized
from itertools import islice
from typing import Any

from pydantic import AfterValidator, BeforeValidator

#: No setting may be larger, so that products of a few settings still fit a float.
LARGEST = 10**100
_DEEPEST, _LONGEST_LABEL = 20, 1000


def spelt(count: int) -> str:
    """Write a whole number of any size briefly."""
    if abs(count) < 10**15:
        return f"{count:,}"
    power, sign = math.floor(log := math.log10(abs(count))), "-" if count < 0 else ""
    return f"{sign}{10 ** (log - power):.3g}e{power}"


def _holds_values(kind: type) -> bool:
    return issubclass(kind, Sized) and not issubclass(kind, str | bytes)


def count_values(values: Any, limit: int) -> int:
    """Return how many values nested lists or arrays hold, or some number past `limit` if more."""
    known: dict[int, tuple[Any, int]] = {}  # A list may hold one row many times.

    def count(part: Any, depth: int) -> int:
        if isinstance(shape := getattr(part, "shape", None), tuple):
            return max([math.prod(shape), *shape])
        if not _holds_values(type(part)):
            return 1
        if isinstance(part, range):
            return len(part[: limit + 1])
        if len(part) > limit or depth > _DEEPEST:
            return limit + 1
        if not hasattr(part, "__iter__"):
            return len(part)
        items = part.values() if isinstance(part, Mapping) else part
        if not any(map(_holds_values, set(map(type, items)))):
            return len(part)
        total = 0
        for item in items:
            if id(item) not in known:
                known[id(item)] = item, max(count(item, depth + 1), 1)
            if (total := total + known[id(item)][1]) > limit:
                break
        return total

    return count(values, 0)


def check_size(values: Any, limit: int, name: str = "") -> None:
    """Raise ValueError if nested lists or arrays hold more than `limit` values."""
    if count_values(values, limit) > limit:
        raise ValueError(f"{name} has too many values; the limit is {spelt(limit)}".lstrip())


def check_labels(labels: Any, limit: int, name: str) -> None:
    """The same for labels. NumPy gives every text the room of the longest."""
    check_size(labels, limit, name)
    if isinstance(labels, list | tuple) or (
        str(getattr(labels, "dtype", "")) == "object" and labels.ndim
    ):
        longest = max((len(label) for label in labels if isinstance(label, str)), default=0)
        if longest > _LONGEST_LABEL:
            raise ValueError(
                f"{name} has {longest:,} letters in one; the limit is {_LONGEST_LABEL:,}"
            )


def listed(values: Any, limit: int, name: str = "") -> Any:
    """Return an array or an iterator as a list, and anything else as it is, within a limit."""
    if isinstance(values, Iterator):
        values = list(islice(values, limit + 1))
    check_size(values, limit, name)
    return values.tolist() if hasattr(values, "tolist") else values


def up_to(limit: int) -> BeforeValidator:
    """Let a tuple field take any sequence, array or iterator of at most `limit` values."""
    return BeforeValidator(lambda values: listed(values, limit))


def at_most(limit: int) -> AfterValidator:
    """Bound the size of a whole number, of either sign."""

    def check(value: int) -> int:
        if abs(value) > limit:
            raise ValueError(f"is too large; the limit is {spelt(limit)}")
        return value

    return AfterValidator(check)
