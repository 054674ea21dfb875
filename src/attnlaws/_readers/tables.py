"""Finds named columns in a table as people save it. No row is dropped without a note."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Mask, Real
from attnlaws._readers.errors import InputError
from attnlaws._readers.numbers import parse_count, parse_number
from attnlaws._readers.rates import LoggedRates, is_plausible, rate_column, rate_rows, rate_values
from attnlaws._readers.records import ANY_RATE, cell_text, folded
from attnlaws._readers.table_rows import TableRows

_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?|summe|gesamt")
_SUMMARY = re.compile(r"(mean|average|avg\.?|median|overall|all):?")
_MOST_OTHERS, _MOST_SUMMARIES = 24, 3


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
    #: The y of that row, or NaN.
    y_at_zero: Real
    rates: LoggedRates | None = None
    #: The name of each run, by its number.
    run_names: Sequence[str] = ()


def _ranks(texts: Sequence[str]) -> dict[str, int]:
    """Return the rank of each distinct text, as a number where it is one."""
    ordered = sorted(
        set(texts), key=lambda text: (parse_number(text.replace(",", "."), ".") or 0, text)
    )
    return {text: rank for rank, text in enumerate(ordered)}


def _numbered(texts: Sequence[str], ranks: Mapping[str, int]) -> np.ndarray:
    return np.array([ranks.get(text, -1) for text in texts], np.intp)


def _sums_up(table: TableRows, row: int, x: str, y: str, decimal: str | None) -> bool:
    """Tell whether a row is labelled as a total, or has the sum or the mean of the rows above."""
    words = [folded(cell) for cell in table.rows[row][1]]
    total, summary = (any(map(label.fullmatch, words)) for label in (_TOTAL, _SUMMARY))
    if not (total or summary) and len(table.rows) > 1000:
        return False

    def column(name: str) -> Real:
        texts = list(map(cell_text, table[name][: row + 1]))
        both = [np.array([parse_count(t, mark) for t in texts], float) for mark in decimal or ".,"]
        return min(both, key=lambda values: np.isnan(values).sum())

    def has(statistic: Any, values: Real) -> bool:
        above = values[:-1][~np.isnan(values[:-1])]
        return above.size > 2 and bool(np.isclose(values[-1], statistic(above), rtol=2e-3, atol=0))

    xs, ys = column(x), column(y)
    if not (total or summary):
        return has(np.sum, xs) and has(np.sum, ys) and xs[-1] != 2 * xs[-2]
    repeated = any(
        (_TOTAL.fullmatch(word) or _SUMMARY.fullmatch(word)) and word == folded(above)
        for index, word in enumerate(words)
        for above in table.at(index)[:row]
    )
    statistics = any(has(statistic, ys) for statistic in (np.sum, np.mean, np.median))
    return not repeated and (statistics or (total and not np.isnan(xs[-1])))


def _drop_summaries(table: TableRows, x: str, y: str, decimal: str | None) -> None:
    """Spreadsheets end in a total or a mean. Each is judged against the rows above the first."""
    count, marks = len(table.rows), list[bool]()
    above = table.branch()
    above.rows = table.rows[: max(count - _MOST_SUMMARIES, 3)]
    for row in table.rows[len(above.rows) :]:
        above.rows.append(row)
        marks.append(_sums_up(above, len(above.rows) - 1, x, y, decimal))
        if marks[-1]:
            above.rows.pop()
    table.drop([False] * (count - len(marks)) + marks, "it sums up the rows above")


def _others(table: TableRows, wanted: Sequence[str]) -> dict[str, np.ndarray]:
    found = {}
    for index, name in enumerate(table.names[:_MOST_OTHERS]):
        if name not in map(folded, wanted):
            texts = list(map(str, table.at(index)))
            if 1 < len(set(texts)) <= 0.9 * len(texts):
                found[cell_text(table.header[index])[:40]] = _numbered(texts, _ranks(texts))
    return found


def _rates(
    table: TableRows,
    columns: Sequence[str],
    decimal: str | None,
    by: str | None,
    runs: str | None,
    ranks: Mapping[str, int],
) -> LoggedRates:
    values, groups = rate_values(table, columns, decimal), dict[str, list[int]]()
    for row, group in enumerate(map(cell_text, table[by]) if by else [""] * len(values)):
        groups.setdefault(group, []).append(row)
    named = list(map(cell_text, table[runs])) if runs else [""] * len(values)
    places = [place for place, _ in table.rows]
    return LoggedRates(
        columns[-1], values[:, :-1], values[:, -1], places, groups, _numbered(named, ranks)
    )


def read_columns(
    path: Path,
    numeric: Sequence[str],
    by: str | None = None,
    where: Mapping[str, str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    runs: str | None = None,
    from_zero: bool = False,
    rate: str | None = None,
) -> Columns:
    """Read columns of positive numbers, from the rows that meet the conditions of `where`.

    The last column is y. A zero in it is an error, unless the curve may start `from_zero`.
    `rate` names the column of the learning rate, or is `ANY_RATE`.
    """
    where = dict(where or {})
    wanted = [*where, *filter(None, [by, runs, rate]), *numeric]
    table = TableRows(path, wanted, numeric, sheet)
    column = rate_column(table, [*numeric, by or "", runs or ""]) if rate == ANY_RATE else rate
    rated = rate_rows(table, where, [*numeric[:-1], column], decimal) if column else None
    # Only our own netCDF files have a status that is known to mean this.
    ours = {"status": "converged"} if table.first == "header" and "status" in table.names else {}
    table.keep_where(where | ours, decimal)
    named_groups = dict.fromkeys(filter(None, map(cell_text, table[by]))) if by else {}
    table.drop_unusable(numeric)
    _drop_summaries(table, numeric[0], numeric[-1], decimal)
    values = table.numbers(numeric, decimal, len(numeric) - 1)
    after_zero = np.roll(values[:, 0] == 0, 1) & (np.arange(len(values)) > 0)
    y_at_zero = np.where(after_zero, np.roll(values[:, -1], 1), np.nan)
    for index, name in enumerate(numeric if from_zero else numeric[:-1]):
        zero = values[:, index] == 0
        table.drop(zero.tolist(), f"{name} is 0, which has no logarithm")
        values, after_zero, y_at_zero = values[~zero], after_zero[~zero], y_at_zero[~zero]
    if not table.rows:
        raise InputError(f"{path} has no rows to fit" + "".join(f"; {n}" for n in table.notes))
    for row, index in np.argwhere(~((values > 0) & np.isfinite(values)))[:1]:
        shown = f"{numeric[index]} is {cell_text(table[numeric[index]][row])[:40]!r}"
        raise InputError(
            f"{table.place(row)}: {shown}; a scaling law needs positive, finite values"
        )
    # Another column may explain why x repeats.
    others = _others(table, wanted) if (np.diff(values[:, 0]) <= 0).any() else {}
    groups, named = (table.labels(name) if name else [""] * len(values) for name in (by, runs))
    left = {group.casefold() for group in set(groups)}
    if lost := [repr(group[:40]) for group in named_groups if group.casefold() not in left]:
        table.notes.append(f"no row is left where {by} is {', '.join(lost[:5])}")
    ranks, rates = _ranks(named), None
    if rated and column:
        rated.decimal = table.decimal
        try:
            rates = _rates(rated, [*numeric[:-1], column], decimal, by, runs, ranks)
        except InputError as error:
            if rate:
                raise
            if folded(column) != "rate":  # That is as often a throughput.
                table.notes.append(f"{column} is not used as the learning rate: {error}")
    if rates and not rate and not is_plausible(rates.column, rates.values):
        rates = None
    places = [row[0] for row in table.rows]
    numbered = _numbered(named, ranks)
    return Columns(
        values,
        groups,
        table.notes,
        places,
        numbered,
        others,
        after_zero,
        y_at_zero,
        rates,
        [*ranks],
    )
