"""Analyses the curves in a user's table or log, group by group."""

from pathlib import Path

import numpy as np

from attnlaws._analyses import repeats
from attnlaws._analyses.allocating import allocate_arrays
from attnlaws._analyses.curves import fit_arrays
from attnlaws._analyses.restarts import goes_back
from attnlaws._analyses.settings import TWO_VARIABLES, CurveSettings
from attnlaws._core.results import Table, Variable
from attnlaws._core.stacking import Stack, aligned
from attnlaws._readers.results import Stored
from attnlaws._readers.tables import Columns, left_out, read_columns

MAX_GROUPS = 200


def _in_force(name: str, found: Columns, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return the rows that no restart has replaced, and notes on the counter `name`."""
    runs, old, notes = found.runs[rows], list[int](), list[str]()
    order = np.argsort(runs, kind="stable")
    for part in np.split(rows[order], np.flatnonzero(np.diff(runs[order])) + 1):
        others = {column: labels[part] for column, labels in found.others.items()}
        if not (back := goes_back(name, found.values[part, 0], found.after_zero[part], others)):
            continue
        old += part[back.abandoned].tolist()
        if not back.abandoned.any() and not notes:
            where = f", where the column {back.column!r} changes" * bool(back.column)
            notes.append(
                f"{name} goes back at {found.places[part[back.row]]}{where}, and all rows are "
                "fitted together. If they are several curves, use --where, --by or --runs"
            )
    if old:
        reason = f"a restart repeats their {name}, and the later rows are used"
        notes.append(left_out([found.places[i] for i in old], reason))
    epochs = np.unique(found.values[rows, 0])[:3].tolist() == [1, 2, 3]
    if epochs and "epoch" in name.casefold() and found.after_zero[rows].any():
        notes.append(
            f"{name} counts from 0. If 0 stands for the end of the first epoch, as in Keras and "
            "Lightning, add 1 to the column, or the exponent comes out too low"
        )
    return np.setdiff1d(rows, old), notes


def _fit_group(
    s: CurveSettings, shape: str, found: Columns, rows: np.ndarray
) -> tuple[Table, list[str]]:
    notes = []
    if (copied := repeats.copies(found.values[rows])).any():
        notes.append(left_out([found.places[i] for i in rows[copied]], "they copy another"))
        rows = rows[~copied]
    if len(s.x) == 1 and not s.best:
        rows, more = _in_force(s.x[0], found, rows)
        notes += more
    values = found.values[rows]
    x, y = values[:, :-1] if len(s.x) == 2 else values[:, 0], values[:, -1]
    others = {name: labels[rows] for name, labels in found.others.items()}
    named = found.runs[rows] if s.runs else None
    return fit_arrays(x, y, shape, s.extrapolate_to, named, s.best, others).table(), notes


def _allocate_group(found: Columns, rows: np.ndarray, best: bool) -> tuple[Table, list[str]]:
    values = found.values[rows]
    if best:
        values = values[repeats.best_rows(values[:, :2], values[:, 2], False)]
        gone = rows.size - len(values)
        note = f"{gone} rows left out because a better one has their size and compute" * bool(gone)
    else:
        others = {name: labels[rows] for name, labels in found.others.items()}
        note = repeats.spread_note(values[:, :2], values[:, 2], others)
    return allocate_arrays(*values[np.lexsort(values.T[::-1])].T).table(), [note] * bool(note)


def analyse(settings: CurveSettings) -> Stored:
    """With `by`, the results gain the dimension `group`."""
    s, path = settings, Path(settings.path).expanduser()
    shape = s.shape or (TWO_VARIABLES if len(s.x) == 2 else "power_law")
    columns = [s.size, s.compute, s.y] if s.size and s.compute else [*s.x, s.y]
    found = read_columns(
        path, columns, s.by, s.where, s.decimal, s.sheet, s.runs, shape == "rising"
    )
    names = list(dict.fromkeys(found.groups))
    if len(names) > MAX_GROUPS:
        raise ValueError(f"{s.by} has {len(names):,} different values; the limit is {MAX_GROUPS}")
    numbers = {name: index for index, name in enumerate(names)}
    group_of_row, tables, readings = np.array([numbers[name] for name in found.groups]), [], []
    for index, name in enumerate(names):
        rows = np.flatnonzero(group_of_row == index)
        table, notes = (
            _allocate_group(found, rows, s.best) if s.size else _fit_group(s, shape, found, rows)
        )
        lines = [
            *table["reading"].values.item().splitlines(),
            *(f"Note: {note}." for note in notes),
        ]
        readings.append("\n  ".join([f"{s.by} = {name!r}", *lines]) if s.by else "\n".join(lines))
        tables.append(table)
    table = _by_group(names, tables) if s.by else tables[0]
    reading = "\n".join([*readings, *(f"Note: {note}." for note in found.notes)])
    table["reading"] = table["reading"]._replace(dims=(), values=np.array(reading))
    return Stored(table, {"model": "curve", **s.model_dump(mode="json"), "shape": shape})


def _by_group(names: list[str], tables: list[Table]) -> Table:
    """An index that differs between the groups becomes a variable of its own."""
    stack = Stack({"group": len(names)})
    for table in tables:
        stack.add({f"{k}_value" if k in ("at", "budget") else k: v for k, v in table.items()})
    table = aligned(stack.table()) | {k: v for k, v in tables[0].items() if k == "candidate"}
    return table | {"group": Variable(("group",), np.array(names))}
