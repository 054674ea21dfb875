"""The figures that a study can name."""

import json
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib
import xarray as xr
from matplotlib.figure import Figure

from attnlaws._report import (
    attention,
    checkpoints,
    curves,
    embeddings,
    own_curves,
    pooling,
    scaling,
    snapshots,
    spectra,
)
from attnlaws._report.chosen import chosen
from attnlaws._report.lettering import letter
from attnlaws._report.style import GREY, STYLE, panels, save
from attnlaws._report.view import NothingToDrawError, View

FIGURES: dict[str, dict[str, Callable[[View], Figure]]] = {
    "attention": {
        "learning_curve": partial(curves.against_x, names=("test_error", "rank_fraction")),
        "errors": partial(
            curves.against_x,
            names=("test_error", "matrix_error", "train_loss"),
            logarithmic=("matrix_error", "train_loss"),
        ),
        "spectra": spectra.attention_spectra,
        "scaling": scaling.scaling,
        "error_split": attention.error_split,
        "emergence": attention.emergence,
        "phase_diagram": attention.phase_diagram,
        "modes_and_law": scaling.modes_and_law,
        "solvers": attention.solvers,
        "exponents": scaling.exponents,
        "local_slopes": scaling.local_slopes,
        "regimes": scaling.regimes,
        "snapshots": snapshots.snapshots,
        "finite_size": curves.finite_size,
    },
    "pooling": {
        "alignment": pooling.alignment,
        "spectra": pooling.spectra,
        "phase_diagram": pooling.phase_diagram,
        "weights": pooling.weights,
        "classification": partial(curves.against_x, names=("alignment", "classification_error")),
    },
}
#: An analysis of a user's own data always gets all of its figures.
ANALYSIS_FIGURES: dict[str, dict[str, Callable[[xr.Dataset], Figure]]] = {
    "checkpoint": {"heads": checkpoints.head_map, "spectra": checkpoints.head_spectra},
    "curve": {"fit": own_curves.curve_figure},
    "embeddings": {"weights": embeddings.pooling_weights},
}


def study_figure(draw: Callable[[View], Figure], view: View) -> Figure:
    """Return a figure that says so if it has no room for the whole study."""
    if "theory_converged" not in view.summary:
        raise NothingToDrawError("the theory failed at every point")
    figure = draw(view)
    if any(notes := (view.thinned, view.off_theory)):
        figure.suptitle("\n".join(filter(None, notes)), fontsize="small", color=GREY)
    return figure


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


def write_figure(name: str, summary: xr.Dataset, fit: xr.Dataset | None, stem: Path) -> list[str]:
    """Write one figure. If the results cannot give it, it says why, and so do we."""
    settings, troubles = json.loads(summary.attrs["settings"]), []
    model = settings["model"]
    with matplotlib.rc_context(STYLE):
        try:
            if model in ANALYSIS_FIGURES:
                figure = ANALYSIS_FIGURES[model][name](summary)
            elif name in settings.get("chosen", {}):
                figure = chosen(summary, **settings["chosen"][name])
            else:
                figure = study_figure(FIGURES[model][name], View(summary, fit))
        except NothingToDrawError as error:
            troubles.append(f"figure {name}: could not be drawn, as {error}")
            figure = _notice(f"There is nothing to draw, as {error}.")
        troubles += [f"figure {name}: {trouble}" for trouble in letter(figure)]
        save(figure, stem)
    return troubles
