"""Analyses the curves in a user's table or log, group by group."""

from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._analyses.curves import repeats
from attnlaws._analyses.curves.allocating import allocate_arrays
from attnlaws._analyses.curves.early_rows import count_from_one
from attnlaws._analyses.curves.fitting import fit_arrays
from attnlaws._analyses.curves.logged_rates import fit_with_rates, training
from attnlaws._analyses.curves.plan_rates import plan_from_file
from attnlaws._analyses.curves.restarts import goes_back
from attnlaws._analyses.curves.results import CurveAnalysis
from attnlaws._analyses.curves.settings import TWO_VARIABLES, CurveSettings
from attnlaws._core.results import Table, Variable
from attnlaws._core.stacking import Stack, aligned
from attnlaws._readers.results import Stored
from attnlaws._readers.table_rows import left_out
from attnlaws._readers.tables import Columns, read_columns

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
            where = f", where the column {back.column!r} changes" if back.column else ""
            notes.append(
                f"{name} goes back at {found.places[part[back.row]]}{where}, and all rows are "
                "fitted together. If they are several curves, use --where, --by or --runs"
            )
    if old:
        reason = f"a restart repeats their {name}, and the later rows are used"
        notes.append(left_out([found.places[i] for i in old], reason))
    return np.setdiff1d(rows, old), notes


def _fit_group(
    s: CurveSettings, shape: str, found: Columns, rows: np.ndarray, plan: Any
) -> tuple[Table, list[str]]:
    notes = []
    if (copied := repeats.copies(found.values[rows])).any():
        notes.append(left_out([found.places[i] for i in rows[copied]], "they copy another"))
        rows = rows[~copied]
    if len(s.x) == 1 and not s.best:
        rows, more = _in_force(s.x[0], found, rows)
        notes += more
    others = {name: labels[rows] for name, labels in found.others.items()}
    values, named = found.values[rows], found.runs[rows] if s.runs else None
    if len(s.x) == 2:
        x, y = values[:, :2], values[:, 2]
        return fit_arrays(x, y, shape, s.extrapolate_to, named, s.best, others).table(), notes
    data, unused = training(s, found, rows)
    if data.rates or plan is not None:
        result = fit_with_rates(s, shape, data, plan)
        notes += [f"the learning rate is read from {found.rates.column!r}"] if found.rates else []
    else:
        plain = fit_arrays(data.x, data.y, shape, s.extrapolate_to, named, s.best, others, s.x[0])
        assert isinstance(plain, CurveAnalysis)
        result = plain
    # The other reading is fitted to the same rows, which a decay or a sweep may have narrowed.
    first = np.argsort(result.x, kind="stable")[: result.fit.points]
    at_zero = found.y_at_zero[rows]
    other, words = count_from_one(
        result.x[first], result.y[first], at_zero, result.fit, shape, s.x[0]
    )
    reading = "\n".join(filter(None, [result.reading, words]))
    return result.replace(count_from_one=other, reading=reading).table(), notes + unused


def _allocate_group(s: CurveSettings, found: Columns, rows: np.ndarray) -> tuple[Table, list[str]]:
    values = found.values[rows]
    others = {name: labels[rows] for name, labels in found.others.items()}
    if s.best:
        kept = repeats.best_rows(values[:, :2], values[:, 2], False)
        others, gone = (
            {name: labels[kept] for name, labels in others.items()},
            rows.size - kept.size,
        )
        note = (
            f"{gone} rows left out because a better one has their size and compute" if gone else ""
        )
        rows = rows[kept]
    (size, second, loss), rates = found.values[rows].T, None
    if found.rates:
        by_place = dict(zip(found.rates.places, found.rates.values, strict=True))
        rates = np.array([by_place.get(found.places[row], np.nan) for row in rows])
    compute, runs = 6 * size * second if s.tokens else second, found.runs[rows] if s.runs else None
    result = allocate_arrays(
        size,
        compute,
        loss,
        runs,
        s.at,
        rates=rates,
        others=others,
        tokens=bool(s.tokens),
        exponential=s.y_is_perplexity(),
    )
    if not s.best:
        # Checkpoints of different runs may well have one size and compute.
        note = repeats.spread_note(values[:, :2], loss, others) if result.finished.all() else ""
    return result.table(), [note] if note else []


def analyse(settings: CurveSettings) -> Stored:
    """With `by`, the results gain the dimension `group`."""
    s, path = settings, Path(settings.path).expanduser()
    shape = s.shape or (TWO_VARIABLES if len(s.x) == 2 else "power_law")
    columns = [*filter(None, [s.size, s.compute, s.tokens]), *s.x, s.y]
    found = read_columns(
        path, columns, s.by, s.where, s.decimal, s.sheet, s.runs, shape == "rising", s.rate_column()
    )
    plan: Any = s.plan
    if isinstance(plan, str):
        plan = plan_from_file(plan, s.x[0], found.rates.column if found.rates else None, s.decimal)
    names = list(dict.fromkeys(found.groups))
    if len(names) > MAX_GROUPS:
        raise ValueError(f"{s.by} has {len(names):,} different values; the limit is {MAX_GROUPS}")
    numbers = {name: index for index, name in enumerate(names)}
    group_of_row, tables, readings = np.array([numbers[name] for name in found.groups]), [], []
    for index, name in enumerate(names):
        rows = np.flatnonzero(group_of_row == index)
        table, notes = (
            _allocate_group(s, found, rows) if s.size else _fit_group(s, shape, found, rows, plan)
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
