"""Turns JSON and JSON lines into rows of cells."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from attnlaws._core.settings import dotted
from attnlaws._readers.errors import InputError, parsing

#: A row's place, such as "row 7", and its cells.
Row = tuple[str, list[Any]]
#: The last cell of a line that its writer did not finish.
CUT_SHORT = object()
# A sparse log can have hundreds of keys. All are named, but only so many others are kept.
_MOST_OTHERS = 12
# Its JSON download has no names; these are those of its CSV.
_TENSORBOARD = ("Wall time", "Step", "Value")


def _rows(records: Iterable[tuple[str, Any]], wanted: Sequence[str], most: int) -> list[Row]:
    names, rows = {" ".join(name.split()).casefold() for name in wanted}, list[Row]()
    kept: dict[str, int] = {}
    passed: dict[str, None] = {}
    for place, record in itertools.islice(records, most):
        if not isinstance(record, dict):
            rows.append((place, [CUT_SHORT]))
            continue
        cells: list[Any] = [None] * len(kept)
        for name, value in dotted(record) if dict in map(type, record.values()) else record.items():
            if name in kept:
                cells[kept[name]] = value
            elif name in passed:
                continue
            elif len(kept) < _MOST_OTHERS or " ".join(name.split()).casefold() in names:
                kept[name] = len(cells)
                cells.append(value)
            else:
                passed[name] = None
        rows.append((place, cells))
    return [("its keys", [*kept, *passed]), *rows]


def _lines(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    lines = text.rstrip().split("\n")
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line) if line.strip() else {}
            if not isinstance(record, dict):
                raise ValueError("it is no record {...}")
        except ValueError as error:
            if number < len(lines) and line.count("{") <= line.count("}"):
                raise InputError(f"{path}, line {number}: {str(error).partition(':')[0]}") from None
            record = None
        if record != {}:
            yield f"line {number}", record


def _tables(content: Any, title: str) -> Iterator[tuple[str, list[Any]]]:
    """Yield each list of records, and each set of equally long columns, under its keys."""
    if isinstance(content, list) and content and all(isinstance(r, dict) for r in content):
        yield title, content
    if isinstance(content, list) and {len(r) if type(r) is list else 0 for r in content} == {3}:
        yield title, [dict(zip(_TENSORBOARD, row, strict=True)) for row in content]
    if not isinstance(content, dict):
        return
    if isinstance(content.get("columns"), list) and isinstance(content.get("data"), list):
        yield (
            title,
            [dict(zip(map(str, content["columns"]), row, strict=True)) for row in content["data"]],
        )
        return
    columns = {
        name: dict(enumerate(values)) if isinstance(values, list) else values
        for name, values in content.items()
        # pandas writes a column as a mapping from the rows' numbers.
        if (isinstance(values, list) and not any(isinstance(v, dict) for v in values))
        or (isinstance(values, dict) and values and all(map(str.isdigit, values)))
    }
    for size in {len(values) for values in columns.values()}:
        alike = {name: values for name, values in columns.items() if len(values) == size}
        keys = next(iter(alike.values()))
        yield title, [{name: values.get(key) for name, values in alike.items()} for key in keys]
    for name, inner in content.items():
        if name not in columns:
            yield from _tables(inner, f"{title}.{name}".lstrip("."))


def _keyed(content: Any) -> list[tuple[str, list[Any]]]:
    """Return the table of a mapping from names to records, as pandas' orient="index" writes it."""
    if not isinstance(content, dict) or {type(record) for record in content.values()} != {dict}:
        return []
    return [("", [{"key": key} | record for key, record in content.items()])]


def json_readings(
    path: Path, text: str, wanted: Sequence[str], most: int
) -> list[tuple[str, list[Row]]]:
    """Return a file's tables by their keys, each with up to `most` rows."""
    # Comment lines and Markdown's fences are blanked, which keeps the numbers of the other lines.
    text = re.sub(r"(?m)^[ \t]*(#|//|```).*", "", re.sub(r"\r\n?", "\n", text))
    with parsing(path, "JSON"):
        content, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
        if text[end:].strip():
            return [("lines", _rows(_lines(path, text), wanted, most))]
        return [
            (
                title or "records",
                _rows(((f"record {i}", r) for i, r in enumerate(records, 1)), wanted, most),
            )
            for title, records in [*_tables(content, "")] or _keyed(content)
        ]
