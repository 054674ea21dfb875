"""A study's summary as one row for each run."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from attnlaws._core.results import Table, Variable
from attnlaws._core.settings import dotted
from attnlaws._core.stacking import lengths
from attnlaws._store.instructions import Instructions

# The first two are no cells, and a time would make equal results differ.
_LEFT_OUT = ("settings", "reading", "seconds")


def rows(table: Table, study: Instructions, dims: Sequence[str]) -> Iterator[list[Any]]:
    """Yield a header, then the rows over `dims`. A point that has no run has a row for its theory."""
    sizes = lengths(table)
    dims = tuple(dim for dim in dims if dim in sizes)
    columns = {"study": Variable((), np.array(study.name))}
    columns |= {dim: table.get(dim, Variable((dim,), np.arange(sizes[dim]))) for dim in dims}
    if "repeat" in dims:
        seeds = table["repeat"].values + study.config.get("seed", 0)
        columns["seed"] = Variable(("repeat",), seeds)
    columns |= {k: v for k, v in _settings(table).items() if k not in columns}
    single = [k for k, v in table.items() if set(v.dims) <= set(dims) and k not in _LEFT_OUT]
    columns |= {k: table[k] for k in sorted(single, key=lambda name: name.startswith("theory_"))}
    for name, (own, values, _) in table.items():
        if own[-1:] == ("at",):  # A forecast's row is that of its farthest point.
            columns["at" if name == "at_value" else name] = Variable(own[:-1], values[..., -1])
    shape = [sizes[dim] for dim in dims]
    cells = {
        name: np.broadcast_to(
            values.reshape([sizes[dim] if dim in own else 1 for dim in dims]), shape
        )
        .ravel()
        .astype(object)
        for name, (own, values, _) in columns.items()
    }
    wanted = np.ones(int(np.prod(shape)), bool)
    if "repeat" in dims:
        unrun = cells["status"] == "not run"
        wanted = ~unrun | (cells["repeat"] == 0)
        for name in (k for k, v in columns.items() if "repeat" in v.dims and k != "status"):
            cells[name][unrun] = ""
    yield list(cells)
    yield from map(list, zip(*(column[wanted] for column in cells.values()), strict=True))


def _settings(table: Table) -> Table:
    if "settings" not in table:
        return {}
    dims, texts, _ = table["settings"]
    points = [dict(dotted(json.loads(text))) for text in texts.ravel()]
    found = {}
    for name in dict.fromkeys(name for point in points for name in point):
        values = [point.get(name) for point in points]
        cells = [json.dumps(v) if isinstance(v, list) else "" if v is None else v for v in values]
        found[name] = Variable(dims, np.array(cells, object).reshape(texts.shape))
    return found
