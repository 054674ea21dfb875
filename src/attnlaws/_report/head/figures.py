"""The figure of a real head that is learned again."""

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._analyses.head.results import LEARNED, NEARLY
from attnlaws._report.numbers import tag
from attnlaws._report.style import COLOURS, GREY, add_notes, legend, log_axis, panels

_GAUSSIAN, _REAL = COLOURS[:2]


def _draw(
    axes: Axes, x: xr.DataArray, y: xr.DataArray, style: str, colour: str, label: str
) -> None:
    source = "theory" if label.startswith("theory") else "runs"
    axes.plot(x, y, style, color=colour, label=label, gid=tag(source, label))


def _learning(axes: Axes, result: xr.Dataset, error: str) -> None:
    trained, (theory, gaussian, real) = result["sequences"], result[error]
    sizes, name = result["theory_sequences"], f"theory_{error}"
    style = "--" if trained.size > 1 else "_"
    _draw(axes, trained, theory, style, _GAUSSIAN, "theory of Gaussian tokens")
    _draw(axes, trained, gaussian, "o", _GAUSSIAN, "training on Gaussian tokens")
    _draw(axes, sizes, result[name], "-", _REAL, "theory of the real sequences")
    _draw(axes, trained, real, "s", _REAL, "training on the real sequences")
    low, high, label = result[f"{name}_low"], result[f"{name}_high"], "range on real sequences"
    axes.fill_between(sizes, low, high, color=_REAL, alpha=0.15, lw=0, label=label)
    axes.set(xlabel="training sequences", ylabel=error.replace("_", " "))


def _widths(axes: Axes, result: xr.Dataset) -> None:
    widths, errors = result["width"], result["width_test_error"]
    _draw(axes, widths, errors, "-", _REAL, "theory of the real sequences")
    enough = errors.where(widths == result["width_needed"])
    label = f"narrowest within {NEARLY:.0%} of the best"
    axes.plot(widths, enough, "D", color=GREY, fillstyle="none", markersize=8, label=label)
    axes.set(xlabel="columns", ylabel="test error", xticks=widths.values)
    axes.set_title(f"with {result['width_sequences'].item():,} sequences")


def rungs(result: xr.Dataset) -> Figure:
    """Both errors against the number of sequences, and the test error against the width."""
    figure, (test, matrix, widths) = panels(3)
    _learning(test, result, "test_error")
    _learning(matrix, result, "matrix_error")
    goal = LEARNED * result["target_power"].item()
    matrix.axhline(goal, color=GREY, linestyle=":", label=f"{1 - LEARNED:.0%} of the head learned")
    for axes in (test, matrix):
        log_axis(axes, "x")
        log_axis(axes, "y")
    _widths(widths, result)
    if not result["converged"].all():
        add_notes(figure, "what did not converge is left out")
    legend(figure)
    return figure
