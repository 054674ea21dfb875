"""The look that all figures share, and the words on their axes."""

import io
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from attnlaws._report.numbers import numbers
from attnlaws._store.files import replacing, write_csv

#: Okabe and Ito's colour-blind-safe colours. Markers repeat the distinction for print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "osD^vP<X"
GREY = "#555555"
NOTES = {
    "competing minima",
    "theory inexact",
    "fitted law",
    "law as d → ∞",
    "slope −1/2",
    "Bayes limit",
}

STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "savefig.dpi": 160,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # Names from users stay text.
}

WORDS = {
    "sample_ratio": "sample ratio α = n/d²",
    "scaled_sample_ratio": "logits per parameter ᾱ = kn/d²",
    "samples_per_dim": "samples per dimension n/d",
    "weight_decay": "weight decay λ",
    "dim": "dimension d",
    "noise": "label noise Δ",
    "tokens": "tokens T",
    "width_ratio": "width ratio κ",
    "inverse_temperature": "inverse temperature β",
    "target_inverse_temperature": "target inverse temperature β₀",
    "target.rank_ratio": "target rank ratio κ₀",
    "target.exponent": "target exponent γ",
    "inputs.exponent": "exponent of the tokens' covariance",
    "training.max_steps": "budget of steps",
    "training.batch_size": "batch size",
    "test_error": "test error E‖A − Â‖²",
    "clean_test_error": "test error on clean labels",
    "excess_error": "excess error e − e₀",
    "matrix_error": "matrix error ‖S − S₀‖²/d",
    "train_loss": "train loss, objective/d²",
    "rank_fraction": "rank fraction, rank(S)/d",
    "signal": "signal ‖μ‖²",
    "vocabulary": "vocabulary size V",
    "samples": "sequences N",
    "length": "sequence length T",
    "top_eigenvalue": "top eigenvalue of S",
    "alignment": "alignment |ûᵀu|²",
    "population_alignment": "alignment in the population Σ",
    "classification_error": "classification error",
}
SYMBOLS = {
    "sample_ratio": "α",
    "scaled_sample_ratio": "ᾱ",
    "samples_per_dim": "n/d",
    "weight_decay": "λ",
    "dim": "d",
    "noise": "Δ",
    "tokens": "T",
    "width_ratio": "κ",
    "inverse_temperature": "β",
    "target_inverse_temperature": "β₀",
    "target.rank_ratio": "κ₀",
    "target.exponent": "γ",
    "signal": "‖μ‖²",
    "vocabulary": "V",
    "samples": "N",
    "length": "T",
}


def words(name: str) -> str:
    """Return an axis label."""
    return WORDS.get(name, name.replace("_", " "))


def colour(index: int, count: int) -> Any:
    """Return the colour of one of several curves."""
    if count <= len(COLOURS):
        return COLOURS[index]
    return matplotlib.colormaps["viridis"](0.9 * index / (count - 1))


class _Shown(Figure):
    """A figure that a notebook shows even though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def panels(
    count: int, columns: int = 3, width: float = 3.5, height: float = 2.9
) -> tuple[Figure, list[Axes]]:
    """Return a figure with its panels in rows."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = _Shown(figsize=(max(width * columns, 5.2), height * rows + 0.5), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def mark_doubts(axes: Axes, x: np.ndarray, y: np.ndarray, marked: np.ndarray, label: str) -> None:
    """Put crosses on a curve's marked points, or on about ten if all are marked."""
    if marked.any():
        shown = np.flatnonzero(marked)[:: 1 + x.size // 10 if marked.all() else 1]
        axes.plot(x[shown], y[shown], "x", color=GREY, markeredgewidth=0.7, label=label)


def log_axis(axes: Axes, which: str) -> None:
    """Make an axis logarithmic, with plain numbers on it. Call this after plotting."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    if not np.isfinite(axis.get_minpos()):
        return
    (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    low, high = axis.get_view_interval()
    if high < 6 * low:
        axis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
    elif high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 120 * low else (1, 3)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    axis.set_minor_formatter(NullFormatter())


def fitting_scale(axes: Axes, values: np.ndarray) -> None:
    """Make the x axis logarithmic if its values are spaced that way."""
    if values.dtype.kind not in "iuf" or (x := np.unique(values[np.isfinite(values)])).size < 2:
        return
    if x[0] > 0 and x[-1] > 8 * x[0] and (x.size < 3 or np.diff(x).max() > 1.5 * np.diff(x).min()):
        log_axis(axes, "x")


def number(value: float) -> str:
    """Return three digits, with a power of ten for very large or small values."""
    if value == 0 or 1e-3 <= abs(value) < 1e4:
        return f"{float(f'{value:.3g}'):g}"
    digits, power = f"{value:.2e}".split("e")
    raised = str(int(power)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"10{raised}" if float(digits) == 1 else f"{float(digits):g}×10{raised}"


def legend(figure: Figure) -> None:
    """Put one legend below all panels, where it can cover no data."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    for note in sorted(NOTES & set(entries)):
        entries[note] = entries.pop(note)  # After the curves that it annotates.
    if entries:
        longest = max(map(len, entries)) * 0.065 + 0.65
        columns = max(min(int(figure.get_figwidth() / longest), len(entries)), 1)
        figure.set_figheight(figure.get_figheight() + 0.17 * (-(-len(entries) // columns) - 1))
        figure.legend(
            handles=entries.values(),
            labels=entries.keys(),
            loc="outside lower center",
            ncols=columns,
        )


def save(figure: Figure, stem: Path) -> None:
    """Write PNG, PDF and the numbers."""
    with replacing(Path(f"{stem}.png")) as temporary:
        figure.savefig(temporary, format="png")
    figure.set_layout_engine("none")  # The layout is done; doing it again costs as much as drawing.
    with replacing(Path(f"{stem}.pdf")) as temporary:
        figure.savefig(temporary, format="pdf", metadata={"CreationDate": None})
    write_csv(Path(f"{stem}.csv"), numbers(figure))
