"""Finds named columns in a table as people save it. No row is dropped without a note."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Mask, Real
from attnlaws._readers.errors import InputError
from attnlaws._readers.numbers import parse_number
from attnlaws._readers.records import CUT_SHORT, Row
from attnlaws._readers.sheets import HEADER_ROWS, UNCOMPUTED, check_rows, readings

#: How logs and spreadsheets say that there is no usable number.
_NOT_FINITE = re.compile(
    r"[-+]?(nan|inf|infinity|∞)|null|none|n/?a|#n/a|#div/0!|#num!|[-–—]", re.IGNORECASE
)
_MOST_OTHERS = 24


class Columns(NamedTuple):
    """Positive numbers with shape (rows, columns), each row's group, and notes on skipped rows."""

    values: Real
    groups: list[str]
    notes: list[str]
    places: list[str]
    #: Each row's run as a number, and the same for each other column that has repeated values.
    runs: np.ndarray
    others: dict[str, np.ndarray]
    #: Whether a row follows one that was left out for a 0 in the first column.
    after_zero: Mask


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
            f"{path}: the tables {titles} all have these columns; choose one with `sheet`"
        )
    if not found and not nearest:
        raise InputError(
            f"{path} is empty, or holds no table"
            if sheet is None
            else f"{path} has no sheet {sheet!r} with data"
        )
    if not found:
        missing = [column for column in wanted if _name(column) not in map(_name, nearest)]
        raise InputError(
            f"{path} has no column {missing[0]!r}; it has {[_text(c)[:40] for c in nearest[:80]]}"
        )
    return found[0]


def _matches(cells: list[Any], wanted: str, decimal: str) -> list[bool]:
    """Compare as text in any case. Only if nothing matches, compare as numbers."""
    name, number = _name(wanted), parse_number(wanted, ".")
    as_text = [_name(cell) == name for cell in cells]
    if any(as_text) or number is None:
        return as_text
    return [
        (cell if type(cell) is float else parse_number(_text(cell), decimal)) == number
        for cell in cells
    ]


def left_out(places: Sequence[str], reason: str) -> str:
    """Return the note on some rows."""
    named = ", ".join(places[:5]) + ", …" * (len(places) > 5)
    return f"{len(places):,} row{'s' * (len(places) != 1)} left out because {reason} ({named})"


class _Table:
    """The rows under a header that are still in use, and a note on all others."""

    def __init__(self, path: Path, wanted: Sequence[str], sheet: str | None) -> None:
        self.delimiter, ((self.first, self.header), *self.rows) = _find(path, wanted, sheet)
        check_rows(path, len(self.rows))
        self.path, self.names, self.notes = path, list(map(_name, self.header)), list[str]()
        for column in wanted:
            if self.names.count(_name(column)) > 1:
                raise InputError(f"{path}, {self.first}: there are two columns named {column!r}")
        used = max(i for i, name in enumerate(self.names) if name) + 1
        for place, cells in self.rows if self.delimiter in ",;\t| " else ():
            if len(cells) > used and any(map(_text, cells[used:])):
                raise InputError(
                    f"{path}, {place}: has more cells than the header; "
                    f"quote any that hold {self.delimiter!r}"
                )
        self.drop([cells == self.header for _, cells in self.rows], "the header repeats")
        needed = max(self.names.index(_name(column)) for column in wanted) + 1
        self.drop([CUT_SHORT in cells[:needed] for _, cells in self.rows], "the line is cut short")

    def at(self, index: int) -> list[Any]:
        return [cells[index] if index < len(cells) else None for _, cells in self.rows]

    def __getitem__(self, column: str) -> list[Any]:
        cells = self.at(self.names.index(_name(column)))
        if UNCOMPUTED in cells:
            raise InputError(
                f"{self.place(cells.index(UNCOMPUTED))}: {column} is a formula with no stored "
                "value; open the file in a spreadsheet and save it again"
            )
        return cells

    def place(self, index: int) -> str:
        return f"{self.path}, {self.rows[index][0]}"

    def drop(self, unwanted: Sequence[bool], reason: str) -> None:
        if places := [place for place, _ in compress(self.rows, unwanted)]:
            self.notes.append(left_out(places, reason))
            self.rows = [row for row, gone in zip(self.rows, unwanted, strict=True) if not gone]

    def labels(self, column: str) -> list[str]:
        """Return a column that names groups, each in one spelling."""
        texts, spellings = list(map(_text, self[column])), dict[str, str]()
        for index, text in enumerate(texts):
            if not text:
                raise InputError(
                    f"{self.place(index)}: {column} is missing; fill it in or remove the row"
                )
            if (other := spellings.setdefault(text.casefold(), text)) != text:
                raise InputError(
                    f"{self.place(index)}: {column} is {text!r} here but {other!r} above; "
                    "use one spelling"
                )
        return texts


def _numbered(cells: list[Any]) -> np.ndarray:
    """Return the rank of each cell among the distinct ones, as numbers where they are."""
    texts = list(map(str, cells))
    ordered = sorted(
        set(texts), key=lambda text: (parse_number(text.replace(",", "."), ".") or 0, text)
    )
    ranks = {text: rank for rank, text in enumerate(ordered)}
    return np.array([ranks[text] for text in texts], np.intp)


def read_columns(
    path: Path,
    numeric: Sequence[str],
    by: str | None = None,
    where: Mapping[str, str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    runs: str | None = None,
    from_zero: bool = False,
) -> Columns:
    """Read columns of positive numbers, from the rows whose `where` columns have the given values.

    The last column is y. A zero in it is an error, unless the curve may start `from_zero`.
    """
    wanted = [*(where or {}), *filter(None, [by, runs]), *numeric]
    table = _Table(path, wanted, sheet)
    # Only our own netCDF files have a status that is known to mean this.
    ours = {"status": "converged"} if table.first == "header" and "status" in table.names else {}
    for column, value in {**(where or {}), **ours}.items():
        kept = _matches(table[column], value, decimal or ("," if table.delimiter == ";" else "."))
        table.drop([not match for match in kept], f"{column} is not {value}")
    named_groups = dict.fromkeys(filter(None, map(_text, table[by]))) if by else {}
    for column in reversed(numeric):
        table.drop(
            [cell is None or not str(cell).strip() for cell in table[column]], f"{column} is blank"
        )
        odd = [bool(_NOT_FINITE.fullmatch(str(cell).strip())) for cell in table[column]]
        table.drop(odd, f"{column} is not a finite number")
    values = _numbers(table, numeric, decimal)
    after_zero = np.roll(values[:, 0] == 0, 1) & (np.arange(len(values)) > 0)
    for index, column in enumerate(numeric if from_zero else numeric[:-1]):
        table.drop(
            (zero := values[:, index] == 0).tolist(), f"{column} is 0, which has no logarithm"
        )
        values, after_zero = values[~zero], after_zero[~zero]
    if not table.rows:
        raise InputError(f"{path} has no rows to fit" + "".join(f"; {n}" for n in table.notes))
    for row, index in np.argwhere(~((values > 0) & np.isfinite(values)))[:1]:
        shown = f"{numeric[index]} is {_text(table[numeric[index]][row])[:40]!r}"
        raise InputError(
            f"{table.place(row)}: {shown}; a scaling law needs positive, finite values"
        )
    others, count = {}, len(table.rows)
    if (np.diff(values[:, 0]) <= 0).any():  # Another column may explain why x repeats.
        for index, name in enumerate(table.names[:_MOST_OTHERS]):
            cells = table.at(index)
            if name not in map(_name, wanted) and 1 < len(set(map(str, cells))) <= 0.9 * count:
                others[_text(table.header[index])[:40]] = _numbered(cells)
    groups, named = (table.labels(column) if column else [""] * count for column in (by, runs))
    left = {group.casefold() for group in set(groups)}
    if lost := [repr(group[:40]) for group in named_groups if group.casefold() not in left]:
        table.notes.append(f"no row is left where {by} is {', '.join(lost[:5])}")
    places = [row[0] for row in table.rows]
    return Columns(values, groups, table.notes, places, _numbered(named), others, after_zero)


def _numbers(table: _Table, columns: Sequence[str], decimal: str | None) -> Real:
    """Convert cells under the one decimal mark that fits them all."""
    cells = [cell for row in zip(*(table[c] for c in columns), strict=True) for cell in row]
    prefer_point = table.delimiter != ";"
    if decimal != "," and prefer_point and bool not in map(type, cells):
        with suppress(
            ValueError, TypeError, OverflowError
        ):  # Long logs are plain, and this is fast.
            return np.array([*map(float, cells)]).reshape(-1, len(columns))
    readings = {
        mark: [float(v) if type(v) is float else parse_number(_text(v), mark) for v in cells]
        for mark in decimal or ".,"
    }
    mark = min(readings, key=lambda mark: readings[mark].count(None))
    values, others = readings[mark], readings.get("," if mark == "." else ".", [None])
    in_doubt = None not in others and not (prefer_point and all("," not in _text(v) for v in cells))
    for index, value in enumerate(values):
        if value is None or (in_doubt and value != others[index]):
            row, column = divmod(index, len(columns))
            cell = f"{table.place(row)}: {columns[column]} is {_text(cells[index])[:40]!r}"
            if value is None:
                raise InputError(f"{cell}, which is no number with the decimal mark {mark!r}")
            raise InputError(
                f"{cell}, which may be {value:g} or {others[index]:g}; set `decimal` to . or ,"
            )
    return np.array(values, dtype=float).reshape(-1, len(columns))
