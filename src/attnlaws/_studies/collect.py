"""Gathers one study's stored results into arrays over its axes."""

from pathlib import Path
from typing import Any

import numpy as np

from attnlaws import _files as files
from attnlaws._analyses.run import analyse
from attnlaws._analyses.settings import ANALYSES
from attnlaws._quantities import QUANTITIES, Record
from attnlaws._studies.jobs import read_or_discard
from attnlaws._studies.models import MODELS
from attnlaws._studies.stacking import Stack, aligned, lengths
from attnlaws._studies.store import Store

#: A summary keeps every one of the first steps of a curve, then about twelve for each decade.
CURVE_STEPS = np.union1d(np.arange(17), np.geomspace(1, 1e6, 73).round().astype(int))
_ONLY_IN_RUN_FILES = ("scales", "scaled_target_error", "mode_signal", "target_eigenvalues")
_SHARED_SETTINGS = ("name", "model", "description", "digest", "config")


def collect(store: Store, name: str, output: Path) -> None:
    """Write a study's summary.nc."""
    store.stamp(name).unlink(missing_ok=True)
    study = files.read_json(store.description(name))
    if study["model"] in ANALYSES:
        table, settings = analyse(ANALYSES[study["model"]](**study["config"]["problem"]))
        files.write(output, table, settings | {key: study[key] for key in _SHARED_SETTINGS})
    else:
        _gather(store, study, output)


def _gather(store: Store, study: dict[str, Any], output: Path) -> None:
    model, axes = MODELS[study["model"]], dict(study["axes"])
    sizes = {axis: len(values) for axis, values in axes.items()}
    repeats = max(map(len, study["simulations"]))
    theory, simulations = Stack(sizes), Stack(sizes | {"repeat": repeats})
    for theory_key, keys in zip(study["theory"], study["simulations"], strict=True):
        theory.add(predicted := _read(store, store.theory(theory_key)))
        for key in keys:
            record = _read(store, store.simulation(key))
            if "converged" in record and "converged" in predicted:
                record |= model.combine(record, predicted)
            simulations.add({k: v for k, v in record.items() if k not in _ONLY_IN_RUN_FILES})
        for _ in range(repeats - len(keys)):
            simulations.add({"status": "not run", "key": ""})

    table: files.Table = {axis: ((axis,), np.array(values)) for axis, values in axes.items()}
    table["settings"] = (
        tuple(sizes),
        np.array(study["points"], object).reshape(*sizes.values() or [()]),
    )
    table |= theory.table("theory_") | simulations.table()
    if repeats:
        table["repeat"] = (("repeat",), np.arange(repeats))
    if study["curve"]:
        fine = {("curve_x" if a == study["x"] else a): n for a, n in sizes.items()}
        curve = Stack(fine | {"curve_x": len(study["curve_x"])})
        for key in study["curve"]:
            curve.add(_brief(_read(store, store.theory(key))))
        table |= curve.table("curve_") | {"curve_x": (("curve_x",), np.array(study["curve_x"]))}
    if steps := lengths(table).get("step"):
        table["step"] = (("step",), CURVE_STEPS[:steps])
    settings = {key: study[key] for key in (*_SHARED_SETTINGS, "x", "fit", "figures")}
    files.write(output, aligned(table), settings | {"axes": list(axes)})


def _read(store: Store, path: Path) -> Record:
    key = path.stem
    if not path.exists():
        failure = files.read_json(store.failure(key)) or {"reason": "its file is missing"}
        return {"status": f"failed in {failure['reason']}", "key": key}
    record, _ = read_or_discard(path)
    for name, values in record.items():
        if QUANTITIES[name].dims == ("step",):
            record[name] = values[CURVE_STEPS[values.size > CURVE_STEPS]]
    return record | {"status": _status(record), "key": key}


def _status(record: Record) -> str:
    if record["converged"]:
        return "converged"
    close = record.get("competing_minima") and record["residual"] < 0.05
    if close and record["matrix_error_uncertainty"] < 0.05 * record["matrix_error"]:
        return "competing minima"
    return "not converged"


def _brief(record: Record) -> Record:
    """Keep what is drawn as a line against x."""
    kept = {k: v for k, v in record.items() if QUANTITIES[k].dims in ((), ("leading_mode",))}
    if "mode_overlaps" in record:
        kept["leading_eigenvalues"] = record["eigenvalues"][: record["mode_overlaps"].size]
    return kept
