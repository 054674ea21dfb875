"""The figures that a study can name."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib
import xarray as xr
from matplotlib.figure import Figure

from attnlaws._report import attention, curves, pooling, scaling, spectra
from attnlaws._report.style import STYLE, save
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


def draw_study(summary: xr.Dataset, fit: xr.Dataset | None, folder: Path) -> None:
    """Write each of a study's figures as PNG and PDF."""
    view = View(summary, fit)
    folder.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(STYLE):
        for name in view.settings["figures"]:
            save(FIGURES[view.settings["model"]][name](view), folder / name)
