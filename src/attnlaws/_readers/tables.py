"""Finds named columns in a table as people save it. No row is dropped without a note."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._readers.errors import InputError
from attnlaws._readers.numbers import parse_number
from attnlaws._readers.sheets import HEADER_ROWS, Row, check_rows, readings


class Columns(NamedTuple):
    """Positive numbers with shape (rows, columns), each row's group, and notes on skipped rows."""

    values: Real
    groups: list[str]
    notes: list[str]


def _text(cell: Any) -> str:
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15
    return "" if cell is None else " ".join(str(int(cell) if whole else cell).split())


def _name(cell: Any) -> str:
    return _text(cell).lstrip("#\ufeff").strip().casefold()


def _find(path: Path, wanted: Sequence[str], sheet: str | None) -> tuple[str, list[Row]]:
    """Return the one reading that has the wanted columns, from its header row on."""
    names, found, nearest, hits = {_name(column) for column in wanted}, [], list[Any](), (0, 0)
    for reading, rows in readings(path, wanted):
        if sheet is not None and _name(reading) != _name(sheet):
            continue
        for start, (_, cells) in enumerate(rows[:HEADER_ROWS]):
            score = len(names & set(map(_name, cells))), len(cells)
            if score[0] == len(names):
                found.append((reading, rows[start:]))
                break
            if score > hits:
                nearest, hits = cells, score
    if len(found) > 1:
        titles = ", ".join(repr(title) for title, _ in found)
        raise InputError(
            f"{path}: the sheets {titles} all have these columns; choose one with `sheet`"
        )
    if not found and not nearest:
        raise InputError(
            f"{path} is empty" if sheet is None else f"{path} has no sheet {sheet!r} with data"
        )
    if not found:
        missing = [column for column in wanted if _name(column) not in map(_name, nearest)]
        raise InputError(
            f"{path} has no column {missing[0]!r}; it has {[_text(c)[:40] for c in nearest[:80]]}"
        )
    return found[0]


def _matches(cells: list[Any], wanted: str, decimal: str) -> list[bool]:
    """Compare as text in any case. Only if nothing matches, compare as numbers."""
    as_text, number = [_name(cell) == _name(wanted) for cell in cells], parse_number(wanted, ".")
    if any(as_text) or number is None:
        return as_text
    return [
        (cell if type(cell) is float else parse_number(_text(cell), decimal)) == number
        for cell in cells
    ]


def read_columns(
    path: Path,
    numeric: Sequence[str],
    by: str | None = None,
    where: Mapping[str, str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Columns:
    """Read columns of positive numbers, from the rows whose `where` columns have the given values."""
    where = where or {}
    wanted = [*where, *([by] if by else []), *numeric]
    delimiter, ((first, header), *rows) = _find(path, wanted, sheet)
    check_rows(path, len(rows))
    names = list(map(_name, header))
    for column in wanted:
        if names.count(_name(column)) > 1:
            raise InputError(f"{path}, {first}: there are two columns named {column!r}")
    used = max(i for i, name in enumerate(names) if name) + 1
    for place, cells in rows:
        if delimiter in ",;\t|" and any(map(_text, cells[used:])):
            raise InputError(
                f"{path}, {place}: has more cells than the header; quote any that hold {delimiter!r}"
            )
        cells += [None] * (len(names) - len(cells))

    def cell(row: Row, column: str) -> Any:
        return row[1][names.index(_name(column))]

    # Only our own netCDF files have a status that is known to mean this.
    filters = {
        **where,
        **({"status": "converged"} if first == "header" and "status" in names else {}),
    }
    notes = []
    for column, value in filters.items():
        mark = decimal or ("," if delimiter == ";" else ".")
        kept = list(compress(rows, _matches([cell(row, column) for row in rows], value, mark)))
        if len(kept) < len(rows):
            notes.append(f"{len(rows) - len(kept)} rows left out because {column} is not {value}")
        rows = kept
    if not rows:
        raise InputError(f"{path} has no rows to fit" + "".join(f"; {note}" for note in notes))
    for row in rows:
        for column in wanted[len(where) :]:
            if not _text(cell(row, column)):
                raise InputError(
                    f"{path}, {row[0]}: {column} is missing; fill it in or remove the row"
                )
    cells = [
        (f"{path}, {row[0]}: {column}", cell(row, column)) for row in rows for column in numeric
    ]
    values = _numbers(cells, decimal, prefer_point=delimiter != ";")
    groups = [_text(cell(row, by)) if by else "" for row in rows]
    spellings: dict[str, str] = {}
    for row, group in zip(rows, groups, strict=True):
        if (other := spellings.setdefault(group.casefold(), group)) != group:
            raise InputError(
                f"{path}, {row[0]}: {by} is {group!r} here but {other!r} above; use one spelling"
            )
    return Columns(values.reshape(len(rows), -1), groups, notes)


def _numbers(cells: list[tuple[str, Any]], decimal: str | None, prefer_point: bool) -> Real:
    """Convert cells under the one decimal mark that fits them all."""
    readings = {
        mark: [
            float(v) if type(v) in (int, float) else parse_number(_text(v), mark) for _, v in cells
        ]
        for mark in decimal or ".,"
    }
    mark = min(readings, key=lambda mark: readings[mark].count(None))
    values, others = readings[mark], readings.get("," if mark == "." else ".", [None])
    in_doubt = None not in others and not (
        prefer_point and all("," not in _text(v) for _, v in cells)
    )
    for index, ((place, cell), value) in enumerate(zip(cells, values, strict=True)):
        shown = repr(_text(cell)[:40])
        if value is None:
            raise InputError(
                f"{place} is {shown}, which is no number with the decimal mark {mark!r}"
            )
        if in_doubt and value != others[index]:
            raise InputError(
                f"{place} is {shown}, which may be {value:g} or {others[index]:g}; "
                "set `decimal` to . or ,"
            )
        if not (math.isfinite(value) and value > 0):
            raise InputError(f"{place} is {shown}; a scaling law needs positive, finite values")
    return np.array(values, dtype=float)
