"""The look that all figures share, and the words on their axes."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from attnlaws._report.numbers import CATEGORIES, tag
from attnlaws._report.registry import REPORTS

#: Okabe and Ito's colour-blind-safe colours. Markers repeat the distinction for print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "osD^vP<X"
GREY = "#555555"
RANGE = "expected range at this d"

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
    # `letter` escapes users' text for these settings.
    "text.parse_math": True,
    "text.usetex": False,
}

# A setting or a quantity has one name in all models, and so one label.
WORDS = {name: text for report in REPORTS.values() for name, text in report.words.items()}
LETTERS = {name: text for report in REPORTS.values() for name, text in report.letters.items()}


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


def mark_doubts(
    axes: Axes, x: np.ndarray, y: np.ndarray, marked: np.ndarray, label: str, cross: str = "x"
) -> None:
    """Put crosses on a curve's marked points, or on about ten if all are marked."""
    if (marked := marked & np.isfinite(y)).any():
        shown = np.flatnonzero(marked)[:: 1 + x.size // 10 if marked.all() else 1]
        axes.plot(
            x[shown], y[shown], cross, color=GREY, mew=0.7, label=label, gid=tag("theory", label)
        )


def log_axis(axes: Axes, which: str) -> None:
    """Make an axis logarithmic, with plain numbers on it. Call this after plotting."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    if not np.isfinite(axis.get_minpos()):
        return
    (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    log_ticks(axis)


def log_ticks(axis: Axis) -> None:
    """Put plain numbers on a logarithmic axis."""
    low, high = axis.get_view_interval()
    if high < 6 * low:
        axis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
    elif high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 120 * low else (1, 3)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    axis.set_minor_formatter(NullFormatter())


def is_log_spaced(values: np.ndarray) -> bool:
    """Tell whether an axis with these values should be logarithmic."""
    if values.dtype.kind not in "iuf" or (x := np.unique(values[np.isfinite(values)])).size < 2:
        return False
    uneven = x.size < 3 or np.diff(x).max() > 1.5 * np.diff(x).min()
    return bool(x[0] > 0 and x[-1] > 8 * x[0] and uneven)


def fitting_scale(axes: Axes, values: np.ndarray) -> None:
    """Make the x axis logarithmic if its values are spaced that way."""
    if is_log_spaced(values):
        log_axis(axes, "x")


def categories(axis: Axis, labels: np.ndarray) -> None:
    """Make an axis one of texts, which stand at 0, 1, 2 and so on."""
    texts = [str(label) for label in labels]
    which = "x" if axis is axis.axes.xaxis else "y"
    crowded = which == "x" and sum(map(len, texts)) > 36
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if crowded else {}
    axis.set_ticks(range(len(texts)), texts, **slant)
    axis.axes.set(**{f"{which}lim": (-0.5, len(texts) - 0.5)})
    axis.set_gid(CATEGORIES)


def add_notes(figure: Figure, *notes: str) -> None:
    """Say above a figure what its reader must know."""
    if text := "\n".join(filter(None, (*notes, figure.get_suptitle()))):
        figure.suptitle(text, fontsize="small", color=GREY)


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
    # A grey entry explains a kind of mark, and comes after the curves that it is about.
    notes = [
        k for k, line in entries.items() if isinstance(line, Line2D) and line.get_color() == GREY
    ]
    entries |= {note: entries.pop(note) for note in notes}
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
