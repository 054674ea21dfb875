"""Gathers one study's stored results into arrays over its axes."""

from typing import Annotated

import numpy as np

from attnlaws._analyses.registry import ANALYSES
from attnlaws._core.results import Quantity, Result, Table, Variable
from attnlaws._core.sheets import csv_bytes
from attnlaws._core.stacking import CURVE_STEPS, Stack, aligned, lengths, thinned
from attnlaws._models.base import AnyModel
from attnlaws._models.registry import MODELS
from attnlaws._readers.errors import InputError
from attnlaws._readers.results import Stored, read
from attnlaws._store import files, ledger
from attnlaws._store.instructions import AnalysisInstructions, Instructions, StudyInstructions
from attnlaws._store.layout import Store
from attnlaws._summaries import flat

_ONLY_IN_RUN_FILES = (
    "scales",
    "scaled_target_error",
    "mode_signal",
    "mode_projections",
    "target_eigenvalues",
)


class Outcome(Result):
    """What became of one run."""

    status: Annotated[
        str,
        Quantity(
            "converged, not converged, competing minima, budget spent, not identified, diverges, "
            "not run, or failed in ..."
        ),
    ]
    key: Annotated[str, Quantity("name of the result's own file")]


def collect(store: Store, study: Instructions) -> Table:
    """Write a study's summary, and return its table."""
    store.describe(study)
    store.study_failure(study.name).unlink(missing_ok=True)
    if isinstance(study, StudyInstructions):
        table, settings = _gather(store, study), study.summary_settings()
        dims = (*dict(study.axes), "repeat")
    else:
        table, settings = _analyse(store, study)
        dims = ANALYSES[study.model].rows
    ledger.write_result(store.summary(study.name), table, settings)
    ledger.write_bytes(store.table(study.name), csv_bytes(flat.rows(table, study, dims)))
    return table


def _analyse(store: Store, study: AnalysisInstructions) -> Stored:
    analysis = ANALYSES[study.model]
    try:
        table, settings = analysis.run(analysis.settings(**study.config["problem"]))
    except (ValueError, OSError) as error:
        failure = {"digest": study.digest, "reason": str(error)}
        files.write_json(store.study_failure(study.name), failure)
        raise InputError(f"study {study.name}: {error}") from None
    return Stored(table, settings | study.summary_settings())


def _gather(store: Store, study: StudyInstructions) -> Table:
    model, axes = MODELS[study.model], dict(study.axes)
    sizes = {axis: len(values) for axis, values in axes.items()}
    repeats = max(map(len, study.simulations))
    theory, simulations = Stack(sizes), Stack(sizes | {"repeat": repeats})
    for theory_key, keys in zip(study.theory, study.simulations, strict=True):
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
    points = np.array(study.points, object).reshape(*sizes.values() or [()])
    table["settings"] = Variable(tuple(sizes), points, "a point's settings, as JSON")
    table |= theory.table("theory_") | simulations.table()
    if repeats:
        table["repeat"] = Variable(("repeat",), np.arange(repeats))
    if study.curve and study.x:
        meaning = "the x axis, at the finer points of the theory's lines"
        finer = {study.x: Variable(("curve_x",), np.array(study.curve_x), meaning)}
        table |= _finer_theory(store, study, study.curve, finer, "curve_")
    if study.map:
        meaning = "an axis, at the finer points of the theory's heat maps"
        finer = {
            axis: Variable((f"map_{axis}",), np.array(values), meaning)
            for axis, values in study.map_axes.items()
        }
        table |= _finer_theory(store, study, study.map, finer, "map_")
    if steps := lengths(table).get("step"):
        table["step"] = Variable(("step",), CURVE_STEPS[:steps])
    return aligned(table)


def _finer_theory(
    store: Store, study: StudyInstructions, keys: list[str], finer: Table, prefix: str
) -> Table:
    """Return the theory on the grid in which `finer` stands for some of the axes."""
    own = {axis: Variable((axis,), np.array(values)) for axis, values in study.axes}
    stack = Stack({dims[0]: values.size for dims, values, _ in (own | finer).values()})
    for key in keys:
        stack.add(_brief(_read(store, MODELS[study.model], "theory", key)[1]))
    return stack.table(prefix) | {axis.dims[0]: axis for axis in finer.values()}


def _read(store: Store, model: AnyModel, kind: str, key: str) -> tuple[Result | None, Table]:
    """Return a run's result if it has one, and its row of the summary."""
    if not (path := store.stored(kind, key)).exists():
        failure = files.read_json(store.failure(key)) or {"reason": "its file is missing"}
        return None, Outcome(status=f"failed in {failure['reason']}", key=key).table()
    arrays = read(path).arrays
    result = (model.prediction_in(arrays) if kind == "theory" else model.measurement).of(arrays)
    return result, thinned(result.table()) | Outcome(status=model.status(result), key=key).table()


def _brief(row: Table) -> Table:
    """Keep what is drawn as a line or a map."""
    kept = {k: v for k, v in row.items() if v.dims in ((), ("leading_mode",), ("target_head",))}
    if "mode_overlaps" in row:
        top = row["eigenvalues"].values[: row["mode_overlaps"].values.size]
        kept["leading_eigenvalues"] = Variable(("leading_mode",), top, "the top eigenvalues")
    return kept
