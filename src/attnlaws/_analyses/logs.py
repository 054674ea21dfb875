"""Analyses the curves in a user's table or log, group by group."""

from pathlib import Path

import numpy as np

from attnlaws._analyses import repeats
from attnlaws._analyses.allocating import allocate_arrays
from attnlaws._analyses.curves import fit_arrays
from attnlaws._analyses.settings import TWO_VARIABLES, CurveSettings
from attnlaws._core.results import Table, Variable
from attnlaws._core.stacking import Stack, aligned
from attnlaws._readers.results import Stored
from attnlaws._readers.tables import Columns, left_out, read_columns

MAX_GROUPS = 200


def _fit_group(
    s: CurveSettings, shape: str, found: Columns, rows: np.ndarray
) -> tuple[Table, list[str]]:
    notes, runs = [], found.runs[rows]
    if len(s.x) == 1 and not s.best:
        order = np.argsort(runs, kind="stable")
        parts = np.split(rows[order], np.flatnonzero(np.diff(runs[order])) + 1)
        old = np.concatenate(
            [part[repeats.superseded(s.x[0], found.values[part, 0])] for part in parts]
        )
        if old.size:
            reason = f"a restart repeats their {s.x[0]}, and the later rows are used"
            notes, rows = (
                [left_out([found.places[i] for i in old], reason)],
                np.setdiff1d(rows, old),
            )
    values = found.values[rows]
    x, y = values[:, :-1] if len(s.x) == 2 else values[:, 0], values[:, -1]
    others = {name: labels[rows] for name, labels in found.others.items()}
    named = found.runs[rows] if s.runs else None
    return fit_arrays(x, y, shape, s.extrapolate_to, named, s.best, others).table(), notes


def _allocate_group(found: Columns, rows: np.ndarray, best: bool) -> tuple[Table, list[str]]:
    values = found.values[rows]
    kept = values[repeats.best_rows(values[:, :2], values[:, 2], False)] if best else values
    notes = [
        f"{len(values) - len(kept)} rows left out because a better one has their size and compute"
    ]
    return allocate_arrays(*kept[np.lexsort(kept.T[::-1])].T).table(), notes * (
        len(kept) < len(values)
    )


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
