"""The conditions of `where`: a value that a column must have, or comparisons such as `>=400`."""

import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

from attnlaws._readers.numbers import parse_count
from attnlaws._readers.records import cell_text, folded

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_COMPARISON = re.compile(r"\s*([<>]=?)(.*)", re.DOTALL)
_AND = " and "


def by_column(conditions: Iterable[str]) -> dict[str, str]:
    """Turn `split=val`, `step>=400` and `step<900` into a condition for each column."""
    found: dict[str, str] = {}
    for text in conditions:
        parts = re.fullmatch(r"([^=]+?)(?:=(.*)|([<>]=.*|[<>][^=]*))", text, re.DOTALL)
        if not parts:
            raise ValueError(
                f"{text[:40]!r} is not COLUMN=VALUE, nor a comparison such as step>=400"
            )
        column, value, comparison = parts.groups()
        column = column.strip()
        if comparison and not comparisons(comparison):
            raise ValueError(f"{text[:40]!r} compares with something that is no number")
        joined = comparison and comparisons(found.get(column, ""))
        found[column] = f"{found[column]}{_AND}{comparison}" if joined else comparison or value
    return found


def comparisons(condition: str) -> list[tuple[Callable[[float, float], bool], float]]:
    """Return each operator with its bound, or nothing if the condition is a plain value."""
    found: list[tuple[Callable[[float, float], bool], float]] = []
    for part in condition.split(_AND):
        if not (parts := _COMPARISON.fullmatch(part)) or (bound := parse_count(parts[2])) is None:
            return []
        found.append((_OPERATORS[parts[1]], bound))
    return found


def _number(cell: Any, decimal: str) -> float | None:
    if type(cell) in (float, int):
        return cell
    text = cell_text(cell)
    if text.isascii() and text.isdigit():
        return float(text)
    first = parse_count(text, decimal)
    return parse_count(text, "." if decimal == "," else ",") if first is None else first


def matches(cells: list[Any], condition: str, decimal: str) -> list[bool]:
    """Compare as text in any case. Only if nothing matches, compare as numbers."""
    name = folded(condition)
    if any(as_text := [folded(cell) == name for cell in cells]):
        return as_text
    number = parse_count(condition)
    tests = comparisons(condition) or ([] if number is None else [(operator.eq, number)])
    if not tests:
        return as_text
    numbers = (_number(cell, decimal) for cell in cells)
    return [n is not None and all(holds(n, bound) for holds, bound in tests) for n in numbers]
