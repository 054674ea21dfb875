"""Finds the learning rates in a log, or in a plan."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._readers.conditions import comparisons
from attnlaws._readers.errors import InputError
from attnlaws._readers.records import ANY_RATE, cell_text, folded, names_a_rate
from attnlaws._readers.table_rows import TableRows, is_number


class LoggedRates(NamedTuple):
    """The rows with a learning rate, which need not be those with a loss."""

    column: str
    #: The numeric columns but y, with shape (rows, columns).
    x: Real
    values: Real
    places: list[str]
    #: The rows of each group.
    groups: dict[str, list[int]]
    #: Numbered as in `Columns`. It is −1 for a run that has no loss, or in a row that names none.
    runs: np.ndarray

    def rows_of(self, group: str) -> np.ndarray:
        """Return the rows of a group, or else those of none."""
        return np.array(self.groups.get(group) or self.groups.get("", []), np.intp)


def rate_column(table: TableRows, taken: Sequence[str]) -> str | None:
    """Of several, take the fullest. The shortest name is least likely to be that of one layer."""
    named = [cell_text(cell) for cell in table.header if names_a_rate(cell_text(cell))]
    free = [name for name in named if folded(name) not in map(folded, taken)]

    def rank(name: str) -> tuple[bool, int, int]:
        return folded(name) == "rate", sum(cell in (None, "") for cell in table[name]), len(name)

    return min(free, key=rank) if len(free) > 1 else next(iter(free), None)


def rate_rows(
    table: TableRows, where: Mapping[str, str], columns: Sequence[str], decimal: str | None
) -> TableRows:
    """A bound on x hides no rates, and nor does a filter that only picks the rows with a loss."""
    table = table.branch()
    table.drop_unusable(columns)
    # A stray word costs one rate, which its neighbours replace.
    odd = [type(c) is str and c[:1].isalpha() and not is_number(c) for c in table[columns[-1]]]
    table.drop(odd if sum(odd) <= 0.1 * len(odd) else [], "it is no number")
    for column, value in where.items():
        if not (comparisons(value) and folded(column) in map(folded, columns[:-1])):
            (narrowed := table.branch()).keep_where({column: value}, decimal)
            table = narrowed if narrowed.rows else table
    return table


def rate_values(table: TableRows, columns: Sequence[str], decimal: str | None) -> Real:
    """Return the columns, of which the last is the rate. A program often wrote it in its own way."""
    places = table.numbers(columns[:-1], decimal, len(columns))
    values = np.hstack([places, table.numbers(columns[-1:], decimal, 0)])
    for row, index in np.argwhere(~((values >= 0) & np.isfinite(values)))[:1]:
        shown = f"{columns[index]} is {values[row, index]:g}"
        raise InputError(f"{table.place(row)}: {shown}, but must be finite and not negative")
    if not values[:, -1].any():
        raise InputError(f"{table.path}: {columns[-1]} has no rate above 0")
    return values


def is_plausible(column: str, rates: Real) -> bool:
    """Tell a learning rate from a throughput or a share that has the same name."""
    return bool(rates.max() <= (0.1 if folded(column) == "rate" else 100))


def read_plan(path: Path, x: str, rate: str | None, decimal: str | None) -> tuple[Real, Real]:
    """Return a plan's x and rates. Their columns are named as in the log, or are the only two."""
    attempts = [(x, name) for name in (rate, "lr", "learning_rate", "rate") if name]
    attempts += [(x, ANY_RATE), ("1", "2")]
    for names in attempts:
        try:
            table = TableRows(path, wanted := [*filter(None, names)], wanted, None)
        except InputError as error:
            if "has no column" not in str(error):
                raise
            continue
        column = names[1] or rate_column(table, [x])
        if column and (names[0] == x or len(table.names) == 2):
            table.drop_unusable([names[0], column])
            places, rates = rate_values(table, [names[0], column], decimal).T
            return places, rates
    raise InputError(f"the plan {path} needs the columns {x!r} and {rate or 'lr'!r}, or just two")
