"""Finds the table that has the wanted columns, and keeps account of the rows that are left out."""

import copy
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._readers.conditions import matches
from attnlaws._readers.errors import InputError
from attnlaws._readers.numbers import parse_count, parse_number
from attnlaws._readers.records import CUT_SHORT, Row, Sheet, cell_text, folded
from attnlaws._readers.sheets import HEADER_ROWS, check_rows, read_sheets

#: How logs and spreadsheets say that there is no usable number.
_NOT_FINITE = re.compile(
    r"[-+]?(nan|inf|infinity|∞)|null|none|n/?a|#n/a|#div/0!|#num!|[-–—]", re.IGNORECASE
)


def left_out(places: Sequence[str], reason: str) -> str:
    """Return the note on some rows."""
    named = ", ".join([*places[:5], "…"] if len(places) > 5 else places)
    count = "1 row" if len(places) == 1 else f"{len(places):,} rows"
    return f"{count} left out because {reason} ({named})"


def is_number(cell: Any) -> bool:
    """Tell whether a cell is one under either decimal mark."""
    return any(parse_count(cell_text(cell), mark) is not None for mark in ".,")


def _numbered_rows(rows: list[Row], wanted: Sequence[str], x: str) -> list[Row]:
    """Return the rows under a header of the columns' numbers, if the names are such numbers."""
    if not rows or not all(name.isascii() and name.isdigit() and len(name) < 6 for name in wanted):
        return []
    width, numbers = max(len(cells) for _, cells in rows), [int(name) for name in wanted]
    counting = ([str(start + i) for i in range(len(rows[0][1]))] for start in (0, 1))
    # pandas writes such a header for columns that have no names.
    if not 0 < min(numbers) <= max(numbers) <= width or list(map(folded, rows[0][1])) in counting:
        return []
    data = (i for i, (_, cells) in enumerate(rows) if any(map(is_number, cells[int(x) - 1 :][:1])))
    return [("its columns", [str(i + 1) for i in range(width)]), *rows[next(data, 0) :]]


def _find(
    path: Path, wanted: Sequence[str], numeric: Sequence[str], title: str | None
) -> tuple[Sheet, list[Row]]:
    """Return the one table that has the wanted columns, from its header row on."""
    names, found, nearest, hits = {folded(column) for column in wanted}, [], list[Any](), (0, 0)
    for sheet, rows in read_sheets(path, wanted, numeric):
        if title is not None and folded(sheet.title) != folded(title):
            continue
        rows = _numbered_rows(rows, list(names), folded(numeric[0])) or rows
        for start, (_, cells) in enumerate(rows[:HEADER_ROWS]):
            score = len(names & set(map(folded, cells))), len(cells)
            if score[0] == len(names):
                found.append((sheet._replace(rows=()), rows[start:]))
                break
            if score > hits:
                nearest, hits = cells, score
    if len(found) > 1:
        titles = ", ".join(repr(sheet.title) for sheet, _ in found)
        raise InputError(
            f"{path}: the tables {titles} all have these columns; choose one with `sheet`"
        )
    if not found and not nearest:
        raise InputError(
            f"{path} is empty, or holds no table"
            if title is None
            else f"{path} has no sheet {title!r} with data"
        )
    if not found:
        missing = next(column for column in wanted if folded(column) not in map(folded, nearest))
        advice = ". Without a header, name each column by its number, from 1"
        raise InputError(
            f"{path} has no column {missing!r}; it has {[cell_text(c)[:40] for c in nearest[:80]]}"
            + (advice if any(map(is_number, nearest)) else "")
        )
    return found[0]


class TableRows:
    """The rows under a header that are still in use, and a note on all others."""

    def __init__(
        self, path: Path, wanted: Sequence[str], numeric: Sequence[str], title: str | None
    ) -> None:
        self.sheet, ((self.first, self.header), *self.rows) = _find(path, wanted, numeric, title)
        check_rows(path, len(self.rows))
        self.path, self.names = path, list(map(folded, self.header))
        #: Once some numbers have allowed just one decimal mark, it settles later doubts.
        self.decimal: str | None = None
        self.notes, delimiter = list(self.sheet.notes), self.sheet.delimiter
        for column in wanted:
            if self.names.count(folded(column)) > 1:
                raise InputError(f"{path}, {self.first}: there are two columns named {column!r}")
        used = max(i for i, name in enumerate(self.names) if name) + 1
        for place, cells in self.rows if delimiter else ():
            if len(cells) > used and any(map(cell_text, cells[used:])):
                raise InputError(
                    f"{path}, {place}: has more cells than the header; "
                    f"quote any that hold {delimiter!r}"
                )
        self.drop([cells == self.header for _, cells in self.rows], "the header repeats")
        needed = max(self.names.index(folded(column)) for column in wanted) + 1
        self.drop([CUT_SHORT in cells[:needed] for _, cells in self.rows], "the line is cut short")

    def branch(self) -> Self:
        """Return the same rows, to be narrowed down in another way."""
        other = copy.copy(self)
        other.notes = []
        return other

    def at(self, index: int) -> list[Any]:
        """Return the cells of a column by its position."""
        return [cells[index] if index < len(cells) else None for _, cells in self.rows]

    def __getitem__(self, column: str) -> list[Any]:
        return self.at(self.names.index(folded(column)))

    def place(self, index: int) -> str:
        """Name a row for a message."""
        return f"{self.path}, {self.rows[index][0]}"

    def drop(self, unwanted: Sequence[bool], reason: str) -> None:
        """Leave out rows, with a note."""
        if places := [place for place, _ in compress(self.rows, unwanted)]:
            self.notes.append(left_out(places, reason))
            self.rows = [row for row, gone in zip(self.rows, unwanted, strict=True) if not gone]

    def keep_where(self, where: Mapping[str, str], decimal: str | None) -> None:
        """Leave out the rows that miss a condition."""
        mark = decimal or ("," if self.sheet.delimiter == ";" else ".")
        for column, value in where.items():
            kept = matches(self[column], value, mark)
            self.drop([not match for match in kept], f"{column} is not {value}")

    def drop_unusable(self, columns: Sequence[str]) -> None:
        """Leave out the rows in which one of the columns is blank, NaN or infinite."""
        for column in reversed(columns):
            texts = ["" if c is None or c is CUT_SHORT else str(c).strip() for c in self[column]]
            odd = [not t[0].isdigit() and bool(_NOT_FINITE.fullmatch(t)) for t in texts if t]
            self.drop([not text for text in texts], f"{column} is {self.sheet.blank}")
            self.drop(odd, f"{column} is not a finite number")

    def labels(self, column: str) -> list[str]:
        """Return a column that names groups, each in one spelling."""
        texts, spellings = list(map(cell_text, self[column])), dict[str, str]()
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

    def numbers(self, columns: Sequence[str], decimal: str | None, counts: int) -> Real:
        """Convert columns under the one decimal mark that fits them all. The first are `counts`."""
        cells = [self[column] for column in columns]
        prefer_point = self.sheet.delimiter != ";"
        if decimal != "," and prefer_point and all(bool not in map(type, own) for own in cells):
            with suppress(ValueError, TypeError, OverflowError):  # Long logs are plain.
                return np.array([np.fromiter(map(float, own), float) for own in cells]).T
        readings = {
            mark: np.array([_parsed(own, mark, i < counts) for i, own in enumerate(cells)], float).T
            for mark in decimal or ".,"
        }
        mark = min(readings, key=lambda m: (np.isnan(readings[m]).sum(), m != self.decimal))
        values, others = readings[mark], readings.get("," if mark == "." else ".", np.array(np.nan))
        commas = any("," in cell_text(cell) for own in cells for cell in own)
        in_doubt = not (self.decimal or np.isnan(others).any()) and (commas or not prefer_point)
        self.decimal = mark if np.isnan(others).any() else self.decimal
        for row, index in np.argwhere(np.isnan(values) | (in_doubt & (values != others)))[:1]:
            cell = f"{self.place(row)}: {columns[index]} is {cell_text(cells[index][row])[:40]!r}"
            if np.isnan(values[row, index]):
                raise InputError(f"{cell}, which is no number with the decimal mark {mark!r}")
            raise InputError(
                f"{cell}, which may be {values[row, index]:g} or {others[row, index]:g}; "
                "set `decimal` to . or ,"
            )
        return values


def _parsed(cells: list[Any], mark: str, counts: bool) -> list[float | None]:
    """In a column of counts that are mostly written with a letter, `30m` is 30 million."""
    texts = list(map(cell_text, cells))
    lettered = counts and 2 * sum(text[-1:].isalpha() for text in texts) >= len(texts)
    parse = parse_count if lettered else parse_number
    return [c if type(c) is float else parse(t, mark) for c, t in zip(cells, texts, strict=True)]
