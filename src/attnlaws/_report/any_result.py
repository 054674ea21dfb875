"""Finds the figures that a result has, whichever function or file it came from."""

import json
from collections.abc import Sequence
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from attnlaws._models.registry import MODELS
from attnlaws._report.chosen import chosen
from attnlaws._report.entries import Offer, resolved
from attnlaws._report.figures import drawn
from attnlaws._report.heat_map import heat_map
from attnlaws._report.registry import REPORTS
from attnlaws._report.single_result import as_summary
from attnlaws._report.style import add_notes
from attnlaws._report.variables import THEORY_PREFIXES
from attnlaws._report.view import NothingToDrawError


def _of_model(result: xr.Dataset, settings: dict[str, Any], name: str | None) -> Figure:
    single, report = "theory_status" not in result, REPORTS[settings["model"]]
    needed = ["converged"] if single else ["settings"]
    if not single and report.main_quantity in result:
        needed.append("status")
    for missing in (name for name in needed if name not in result):
        raise NothingToDrawError(f"this part of a result has no {missing}, so name x and y")
    summary = as_summary(result, settings) if single else result
    settings = json.loads(summary.attrs["settings"])
    numeric = [axis for axis in settings["axes"] if summary[axis].dtype.kind in "iuf"]
    names = {*summary.variables, *(str(name).removeprefix("theory_") for name in summary)}
    offer = Offer(numeric, settings["x"], bool(settings["fit"]), lambda t: t.variable in names)
    possible = (name for name, kind in report.figures.items() if not kind.lacking(offer))
    name = name or next(iter(settings["figures"]), report.preferred(summary)) or next(possible)
    _check_name(name, [*report.figures, *settings["chosen"]])
    fit = None
    if kind := report.figures.get(name):
        if lacking := kind.lacking(offer):
            raise NothingToDrawError(f"the figure {name} needs {lacking}")
        if "fit" in kind.needs:
            from attnlaws._summaries.fitting import fit_summary

            fit = fit_summary(summary)
    figure = drawn(name, summary, fit)
    if single and not result["converged"].all():
        note = "did not converge everywhere" if settings["x"] else "did not converge"
        add_notes(figure, note)
    return figure


def _check_name(name: str, names: Sequence[str]) -> None:
    if name not in names:
        raise NothingToDrawError(
            f"this result has no figure {name!r}; choose from {', '.join(names)}"
        )


def _with_repeats(result: xr.Dataset) -> xr.Dataset:
    """Give one repeat that was selected from a summary its dimension back."""
    theory = [str(name) for name in result.data_vars if str(name).startswith(THEORY_PREFIXES)]
    if any("repeat" in result[name].dims for name in theory):
        raise NothingToDrawError(
            "this summary has its theory once for each repeat, as after `where`; plot it without "
            "that, since runs that did not converge are left out anyway"
        )
    if "repeat" not in result.coords or "repeat" in result.dims:
        return result
    runs = result.drop_vars([*theory, "settings"], errors="ignore").expand_dims("repeat")
    return result.drop_vars("repeat").assign(runs.transpose(..., "repeat").data_vars)


def named_figure(result: xr.Dataset, name: str | None) -> Figure:
    """Return one of a result's own figures; by default its first."""
    result = _with_repeats(result)
    settings = json.loads(result.attrs.get("settings", "{}"))
    if not (report := REPORTS.get(settings.get("model"))):
        raise NothingToDrawError("this dataset has lost its settings, so name x and y")
    if settings["model"] not in MODELS:
        name = name or report.preferred(result) or next(iter(report.figures))
        _check_name(name, list(report.figures))
        return drawn(name, result, None)
    for variable, single in report.singles.items():
        if variable in result.data_vars:
            _check_name(name or single.name, [single.name])
            return resolved(single.draw)(result)
    if lost := [axis for axis in settings.get("axes", ()) if axis not in result.dims]:
        settings["axes"] = [
            axis for axis in settings["axes"] if axis not in lost
        ]  # It was selected from.
        settings |= {"figures": []} | (
            {"x": None, "fit": None} if settings.get("x") in lost else {}
        )
        result = result.assign_attrs(settings=json.dumps(settings))
    return _of_model(result, settings, name)


def chosen_figure(
    result: xr.Dataset, x: str | None, y: Sequence[str] | None, by: Sequence[str] | None
) -> Figure:
    """By default y is the model's main quantity, and x the sweep or y's last dimension."""
    result = _with_repeats(result)
    settings = json.loads(result.attrs.get("settings", "{}"))
    if not y:
        if settings.get("model") not in MODELS:
            raise NothingToDrawError("name y as well")
        y = [REPORTS[settings["model"]].main_quantity]
    if x is None:
        dims = [str(d) for d in result.get(y[0], result.get(f"theory_{y[0]}", xr.DataArray())).dims]
        free = [dim for dim in dims if dim not in ("repeat", *(by or ()))]
        main = settings.get("x") in free and free[-1] in settings.get("axes", ())
        x = settings["x"] if main else free[-1] if free else y[0]
    return chosen(result, x, y, by)


def map_figure(result: xr.Dataset, x: str | None, y: Sequence[str] | None, color: str) -> Figure:
    """By default x is the study's own, or else the first of a sweep's axes that is not y."""
    if not y or len(y) > 1:
        raise NothingToDrawError("a heat map needs one axis as y")
    settings = json.loads(result.attrs.get("settings", "{}"))
    axes = (settings.get("x"), *settings.get("axes", ()))
    if not (x := x or next((axis for axis in axes if axis in result.dims and axis != y[0]), None)):
        raise NothingToDrawError("name x as well")
    return heat_map(_with_repeats(result), x, y[0], color)
