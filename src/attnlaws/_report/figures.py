"""The figures that a study can name."""

import json
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib
import xarray as xr
from matplotlib.figure import Figure

from attnlaws._report import analyses, attention, curves, pooling, scaling, spectra
from attnlaws._report.style import GREY, STYLE, save
from attnlaws._report.view import View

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
        "solvers": attention.solvers,
        "exponents": scaling.exponents,
        "local_slopes": scaling.local_slopes,
        "regimes": scaling.regimes,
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
    "checkpoint": {"heads": analyses.head_map, "spectra": analyses.head_spectra},
    "curve": {"fit": analyses.curve_fit},
    "embeddings": {"weights": analyses.pooling_weights},
}


def study_figure(draw: Callable[[View], Figure], view: View) -> Figure:
    """Return a figure that says so if it has no room for the whole study."""
    figure = draw(view)
    if view.thinned:
        figure.suptitle(view.thinned, fontsize="small", color=GREY)
    return figure


def draw_study(summary: xr.Dataset, fit: xr.Dataset | None, folder: Path) -> dict[str, str]:
    """Write each figure as PNG and PDF. Return the reasons for those that these data cannot give."""
    settings, undrawn = json.loads(summary.attrs["settings"]), {}
    model = settings["model"]
    drawings = {
        name: partial(draw, summary) for name, draw in ANALYSIS_FIGURES.get(model, {}).items()
    }
    drawings |= {
        name: partial(study_figure, FIGURES[model][name], View(summary, fit))
        for name in settings.get("figures", ())
    }
    folder.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A user's names may be in any script.
        for name, draw in drawings.items():
            try:
                save(draw(), folder / name)
            except (ValueError, LookupError, TypeError) as error:
                undrawn[name] = f"could not be drawn ({type(error).__name__}: {error})"
    return undrawn
