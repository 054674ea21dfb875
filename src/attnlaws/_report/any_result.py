"""Finds the figures that a result has, whichever function or file it came from."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from attnlaws._config.figures import FIGURE_KINDS, TRAITS
from attnlaws._report import singles
from attnlaws._report.chosen import chosen
from attnlaws._report.figures import ANALYSIS_FIGURES, FIGURES, study_figure
from attnlaws._report.promotion import as_summary
from attnlaws._report.style import GREY
from attnlaws._report.view import NothingToDrawError, View

#: By a variable that only such a result has.
_SINGLES: dict[str, tuple[str, Callable[[xr.Dataset], Figure]]] = {
    "interpolation": ("thresholds", singles.thresholds),
    "population": ("thresholds", singles.thresholds),
    "labels": ("instance", singles.instance),
    "rank": ("weights", singles.weights),
    "window_low": ("exponents", singles.fitted_exponents),
}


def _lacking(summary: xr.Dataset, settings: dict[str, Any], needs: Sequence[str]) -> str:
    for need in needs:
        if need in TRAITS:
            if TRAITS[need].variable not in summary:
                return need
        elif need in ("x", "fit"):
            if not settings.get(need):
                return "a sweep over numbers" if need == "x" else "a study with a fit"
        elif need not in settings["axes"] or (need == settings["x"] and "x" in needs):
            return f"its own axis for {need}"
    return ""


def _of_model(result: xr.Dataset, settings: dict[str, Any], name: str | None) -> Figure:
    single, kinds = "theory_status" not in result, FIGURE_KINDS[settings["model"]]
    needed = ["converged"] if single else ["settings", *["status"] * ("test_error" in result)]
    for missing in (name for name in needed if name not in result):
        raise NothingToDrawError(f"this part of a result has no {missing}, so name x and y")
    summary = as_summary(result, settings) if single else result
    settings = json.loads(summary.attrs["settings"])
    if name is None:
        own = ["snapshots"] * ("snapshot_step" in summary and not settings["x"])
        name = next(
            iter(settings.get("figures") or own or (kinds if settings["x"] else ["spectra"]))
        )
    if name in settings.get("chosen", {}):
        return chosen(summary, **settings["chosen"][name])
    _check_name(name, [*kinds, *settings.get("chosen", {})])
    if lacking := _lacking(summary, settings, kinds[name].needs):
        raise NothingToDrawError(f"the figure {name} needs {lacking}")
    fit = None
    if "fit" in kinds[name].needs:
        from attnlaws._summaries.fitting import fit_summary

        fit = fit_summary(summary)
    figure = study_figure(FIGURES[settings["model"]][name], View(summary, fit))
    if single and not result["converged"].all():
        notes = "did not converge" + " everywhere" * bool(settings["x"]), figure.get_suptitle()
        figure.suptitle("\n".join(filter(None, notes)), fontsize="small", color=GREY)
    return figure


def _check_name(name: str, names: Sequence[str]) -> None:
    if name not in names:
        raise NothingToDrawError(
            f"this result has no figure {name!r}; choose from {', '.join(names)}"
        )


def _with_repeats(result: xr.Dataset) -> xr.Dataset:
    """Give one repeat that was selected from a summary its dimension back."""
    theory = [str(name) for name in result.data_vars if str(name).startswith(("theory_", "curve_"))]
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
    if (model := settings.get("model")) not in FIGURE_KINDS:
        raise NothingToDrawError("this dataset has lost its settings, so name x and y")
    figures = ANALYSIS_FIGURES.get(model) or dict(
        _SINGLES[v] for v in _SINGLES if v in result.data_vars
    )
    if figures:
        if model == "checkpoint" and (
            "checkpoint" in result.dims or result["effective_rank"].size == 1
        ):
            name = name or "spectra"  # A series is about its modes, and a map of one head is empty.
        _check_name(name := name or next(iter(figures)), list(figures))
        return figures[name](result)
    if lost := [axis for axis in settings.get("axes", ()) if axis not in result.dims]:
        settings["axes"] = [
            axis for axis in settings["axes"] if axis not in lost
        ]  # It was selected from.
        settings |= {"figures": None} | (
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
    if not (
        y := y or {"attention": ["test_error"], "pooling": ["alignment"]}.get(settings.get("model"))
    ):
        raise NothingToDrawError("name y as well")
    if x is None:
        dims = [str(d) for d in result.get(y[0], result.get(f"theory_{y[0]}", xr.DataArray())).dims]
        free = [dim for dim in dims if dim not in ("repeat", *(by or ()))]
        main = settings.get("x") in free and free[-1] in settings.get("axes", ())
        x = settings["x"] if main else free[-1] if free else y[0]
    return chosen(result, x, y, by)
