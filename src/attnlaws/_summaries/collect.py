"""Gathers one study's stored results into arrays over its axes."""

from typing import Annotated, Any

import numpy as np

from attnlaws._analyses.settings import ANALYSES
from attnlaws._config.figures import FIGURE_KINDS
from attnlaws._core.results import Quantity, Result, Table, Variable
from attnlaws._core.stacking import Stack, aligned, lengths
from attnlaws._models.base import Model
from attnlaws._models.registry import MODELS
from attnlaws._readers.errors import InputError
from attnlaws._readers.results import read
from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._summaries import flat

#: A summary keeps every one of the first steps of a curve, then about twelve for each decade.
CURVE_STEPS = np.union1d(np.arange(17), np.geomspace(1, 1e6, 73).round().astype(int))
_ONLY_IN_RUN_FILES = (
    "scales",
    "scaled_target_error",
    "mode_signal",
    "mode_projections",
    "target_eigenvalues",
)
_SHARED_SETTINGS = ("name", "model", "description", "digest", "config")


class Outcome(Result):
    """What became of one run."""

    status: Annotated[
        str,
        Quantity(
            "converged, not converged, competing minima, budget spent, no theory, "
            "not run, or failed in ..."
        ),
    ]
    key: Annotated[str, Quantity("name of the result's own file")]


def collect(store: Store, study: dict[str, Any]) -> Table:
    """Write a study's summary, remove the views that it no longer has, and return the table."""
    name, settings = study["name"], {key: study[key] for key in _SHARED_SETTINGS}
    files.write_json(store.description(name), study)
    store.study_failure(name).unlink(missing_ok=True)
    figures = study.get("figures", FIGURE_KINDS[study["model"]])
    for path in store.study(name).glob("figures/*"):
        if path.suffix in (".png", ".pdf", ".csv") and path.stem not in figures:
            path.unlink()
    if not study.get("fit"):
        store.fit(name).unlink(missing_ok=True)
    if study["model"] in ANALYSES:
        try:
            table, own = ANALYSES[study["model"]](**study["config"]["problem"]).analyse()
        except (ValueError, OSError) as error:
            files.write_json(
                store.study_failure(name), {"digest": study["digest"], "reason": str(error)}
            )
            raise InputError(f"study {name}: {error}") from None
    else:
        table = _gather(store, MODELS[study["model"]], study)
        own = {key: study[key] for key in ("x", "fit", "figures", "chosen")}
        own["axes"] = list(dict(study["axes"]))
    files.write(store.summary(name), table, own | settings)
    files.write_csv(store.table(name), flat.rows(table, study))
    return table


def _gather(store: Store, model: Model, study: dict[str, Any]) -> Table:
    axes = dict(study["axes"])
    sizes = {axis: len(values) for axis, values in axes.items()}
    repeats = max(map(len, study["simulations"]))
    theory, simulations = Stack(sizes), Stack(sizes | {"repeat": repeats})
    for theory_key, keys in zip(study["theory"], study["simulations"], strict=True):
        predicted, row = _read(store, model, "theory", theory_key)
        theory.add(row)
        for key in keys:
            measured, row = _read(store, model, "simulation", key)
            if measured and predicted and (comparison := model.compare(measured, predicted)):
                row |= comparison.table()
            simulations.add({k: v for k, v in row.items() if k not in _ONLY_IN_RUN_FILES})
        for _ in range(repeats - len(keys)):
            simulations.add(Outcome(status="not run", key="").table())

    table = {axis: Variable((axis,), np.array(values)) for axis, values in axes.items()}
    points = np.array(study["points"], object).reshape(*sizes.values() or [()])
    table["settings"] = Variable(tuple(sizes), points, "a point's settings, as JSON")
    table |= theory.table("theory_") | simulations.table()
    if repeats:
        table["repeat"] = Variable(("repeat",), np.arange(repeats))
    if study["curve"]:
        fine = {("curve_x" if a == study["x"] else a): n for a, n in sizes.items()}
        curve = Stack(fine | {"curve_x": len(study["curve_x"])})
        for key in study["curve"]:
            curve.add(_brief(_read(store, model, "theory", key)[1]))
        meaning = "the x axis, at the finer points of the theory's lines"
        table |= curve.table("curve_")
        table["curve_x"] = Variable(("curve_x",), np.array(study["curve_x"]), meaning)
    if steps := lengths(table).get("step"):
        table["step"] = Variable(("step",), CURVE_STEPS[:steps])
    return aligned(table)


def _read(store: Store, model: Model, kind: str, key: str) -> tuple[Result | None, Table]:
    """Return a run's result if it has one, and its row of the summary."""
    if not (path := store.stored(kind, key)).exists():
        failure = files.read_json(store.failure(key)) or {"reason": "its file is missing"}
        return None, Outcome(status=f"failed in {failure['reason']}", key=key).table()
    result = (model.prediction if kind == "theory" else model.measurement).of(read(path).arrays)
    row = result.table()
    for name, variable in row.items():
        if variable.dims == ("step",):
            steps = CURVE_STEPS[variable.values.size > CURVE_STEPS]
            row[name] = variable._replace(values=variable.values[steps])
    return result, row | Outcome(status=model.status(result), key=key).table()


def _brief(row: Table) -> Table:
    """Keep what is drawn as a line against x."""
    kept = {k: v for k, v in row.items() if v.dims in ((), ("leading_mode",))}
    if "mode_overlaps" in row:
        top = row["eigenvalues"].values[: row["mode_overlaps"].values.size]
        kept["leading_eigenvalues"] = Variable(("leading_mode",), top, "the top eigenvalues")
    return kept
