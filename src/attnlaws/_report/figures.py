"""Draws a figure by its name, and writes it."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.text import Text

from attnlaws._core.sheets import csv_bytes
from attnlaws._models.registry import MODELS
from attnlaws._report.captions import Notes, caption, explained, kind_of
from attnlaws._report.chosen import chosen
from attnlaws._report.entries import resolved
from attnlaws._report.heat_map import heat_map
from attnlaws._report.lettering import letter
from attnlaws._report.numbers import numbers
from attnlaws._report.registry import REPORTS
from attnlaws._report.style import GREY, STYLE, add_notes, panels
from attnlaws._report.view import NothingToDrawError, View
from attnlaws._store.ledger import recorded, write_bytes


def study_figure(draw: Callable[[View], Figure], view: View) -> Figure:
    """Return a figure that says so if it has no room for the whole study."""
    if "theory_converged" not in view.summary:
        raise NothingToDrawError("the theory failed at every point")
    figure = draw(view)
    add_notes(figure, view.thinned, view.off_theory)
    return figure


def drawn(name: str, summary: xr.Dataset, fit: xr.Dataset | None) -> Figure:
    """Return a figure of a study's summary, or of the result of an analysis."""
    settings = json.loads(summary.attrs["settings"])
    if not (kind := REPORTS[settings["model"]].figures.get(name)):
        own = settings["chosen"][name]
        if color := own.get("color"):
            return heat_map(summary, own["x"], own["y"][0], color)
        return chosen(summary, own["x"], own["y"], own["by"])
    if settings["model"] in MODELS:
        return study_figure(resolved(kind.draw), View(summary, fit))
    return resolved(kind.draw)(summary)


def styled(draw: Callable[[], Figure]) -> Figure:
    """Return a figure that keeps its look, whatever matplotlib's settings are when it is saved."""
    with matplotlib.rc_context(STYLE):
        for trouble in letter(figure := draw()):
            warnings.warn(trouble, stacklevel=3)
        figure.draw_without_rendering()  # This makes the ticks.
    return figure


def _notice(text: str) -> Figure:
    figure, (axes,) = panels(1, height=0.8)
    axes.set_axis_off()
    axes.text(0.5, 0.5, text, ha="center", va="center", color=GREY, wrap=True)
    return figure


def notes_on(figure: Figure, name: str, settings: dict[str, Any]) -> Notes:
    """Return a drawn figure's caption, and the meaning of each symbol on it or in that caption."""
    kind, legends = (
        kind_of(settings, name),
        (*figure.legends, *(a.get_legend() for a in figure.axes)),
    )
    text = caption(kind, (entry.get_text() for own in legends if own for entry in own.get_texts()))
    shown = "\n".join([text, *(each.get_text() for each in figure.findobj(Text))])
    return Notes(text, explained(shown, {**REPORTS[settings["model"]].symbols, **kind.symbols})[0])


def _save(figure: Figure, stem: Path, notes: Notes) -> None:
    with recorded(Path(f"{stem}.png")) as temporary:
        figure.savefig(temporary, format="png", metadata=notes.as_metadata())
    figure.set_layout_engine("none")  # The layout is done; doing it again costs as much as drawing.
    with recorded(Path(f"{stem}.pdf")) as temporary:
        figure.savefig(temporary, format="pdf", metadata={"CreationDate": None})


def write_figure(name: str, summary: xr.Dataset, fit: xr.Dataset | None, stem: Path) -> list[str]:
    """Write one figure as PNG, PDF and CSV. If the results cannot give it, it says why, as do we."""
    troubles = []
    with matplotlib.rc_context(STYLE):
        try:
            figure = drawn(name, summary, fit)
            notes = notes_on(figure, name, json.loads(summary.attrs["settings"]))
        except NothingToDrawError as error:
            troubles.append(f"figure {name}: could not be drawn, as {error}")
            notes = Notes(f"There is nothing to draw, as {error}.", {})
            figure = _notice(notes.caption)
        table = csv_bytes(numbers(figure))  # Before any text is escaped.
        troubles += [f"figure {name}: {trouble}" for trouble in letter(figure)]
        _save(figure, stem, notes)
    write_bytes(Path(f"{stem}.csv"), table)
    return troubles
