"""Finds the tables in a JSON document, or reads JSON lines."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from attnlaws._core.settings import dotted
from attnlaws._readers.errors import InputError, parsing
from attnlaws._readers.records import Record, Sheet, rows_of

# Its JSON download has no names; these are those of its CSV.
_TENSORBOARD = ["Wall time", "Step", "Value"]


def _flat(record: Mapping[str, Any]) -> Mapping[str, Any]:
    return dict(dotted(record)) if dict in map(type, record.values()) else record


def _lines(path: Path, text: str) -> Iterator[Record]:
    lines = text.rstrip().split("\n")
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line) if line.strip() else {}
            if not isinstance(record, dict):
                raise ValueError("it is no record {...}")
        except (ValueError, RecursionError) as error:
            if number < len(lines) and line.count("{") <= line.count("}"):
                raise InputError(f"{path}, line {number}: {str(error).partition(':')[0]}") from None
            record = None
        if record != {}:
            yield f"line {number}", record and _flat(record)


def _records(data: Any, columns: list[str] | None = None) -> list[Any]:
    return pd.DataFrame(data, columns=columns, dtype=object).to_dict("records")


def _is_column(values: Any) -> bool:
    """pandas writes a column as a mapping from the rows' numbers."""
    if isinstance(values, dict):
        return bool(values) and all(map(str.isdigit, values))
    return isinstance(values, list) and dict not in map(type, values)


def _tables(content: Any, title: str) -> Iterator[tuple[str, list[Any]]]:
    """Yield each list of records, and each set of equally long columns, under its keys."""
    match content:
        case list() if set(map(type, content)) == {dict}:
            yield title, content
        case list() if {len(row) if type(row) is list else 0 for row in content} == {3}:
            yield title, _records(content, _TENSORBOARD)
        case {"columns": list(names), "data": list(rows)}:
            yield title, _records(rows, list(map(str, names)))
        case dict():
            columns = {name: values for name, values in content.items() if _is_column(values)}
            for size in set(map(len, columns.values())):
                alike = {
                    k: pd.Series(v, dtype=object) for k, v in columns.items() if len(v) == size
                }
                yield title, _records(alike)
            for name, inner in content.items():
                if name not in columns:
                    yield from _tables(inner, f"{title}.{name}".lstrip("."))


def _keyed(content: Any) -> list[tuple[str, list[Any]]]:
    """Return the table of a mapping from names to records, as pandas' orient="index" writes it."""
    if not isinstance(content, dict) or set(map(type, content.values())) != {dict}:
        return []
    return [("", [{"key": key} | record for key, record in content.items()])]


def _numbered(records: list[Any]) -> Iterator[Record]:
    return ((f"record {i}", _flat(record)) for i, record in enumerate(records, 1))


def json_sheets(path: Path, text: str, wanted: Sequence[str]) -> list[Sheet]:
    """Return a file's tables, each under the keys that lead to it."""
    # Comment lines and Markdown's fences are blanked, which keeps the numbers of the other lines.
    text = re.sub(r"(?m)^[ \t]*(#|//|```).*", "", re.sub(r"\r\n?", "\n", text))
    with parsing(path, "JSON"):
        content, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
        if text[end:].strip():
            return [Sheet(rows_of(_lines(path, text), wanted), "lines")]
        return [
            Sheet(rows_of(_numbered(records), wanted), title or "records")
            for title, records in [*_tables(content, "")] or _keyed(content)
        ]
