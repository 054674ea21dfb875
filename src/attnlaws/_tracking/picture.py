"""A run's spectrum on the predicted law.

It is drawn straight on matplotlib's SVG renderer. Laying out a figure with axes costs several times
as much as all else that is done to log a run.
"""

import io
import math
from functools import lru_cache
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_rgb
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform, IdentityTransform, Transform

from attnlaws._core.arrays import Real
from attnlaws._core.results import Arrays

NAME = "spectrum.svg"
_SIZE = 480, 270  # in points, which a browser shows as 640 by 360 pixels
_PLOT = Bbox.from_extents(50, 38, 465, 240)
_BARS, _RUN, _THEORY = "#56B4E9", "#0072B2", "#D55E00"
_TICKS = MaxNLocator(5, steps=(1, 2, 5, 10))
_PAGE = IdentityTransform()
# Words stay text, and equal pictures have equal bytes.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": NAME}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@lru_cache(maxsize=256)
def _label(x: float, y: float, side: str, angle: float) -> Text:
    font = {"family": "DejaVu Sans", "size": 10}
    style: Any = {"ha": side, "rotation_mode": "anchor", "fontproperties": font}
    return Text(x, y, rotation=angle, transform=_PAGE, **style)


class _Sheet:
    """The few strokes that a picture is made of."""

    def __init__(self) -> None:
        self._file = io.StringIO()
        self._renderer = RendererSVG(*_SIZE, self._file, metadata=_NO_METADATA)
        self._pen = self._renderer.new_gc()
        self.fill(Path.unit_rectangle(), "white", BboxTransform(Bbox.unit(), Bbox([(0, 0), _SIZE])))

    def fill(self, shape: Path, colour: str, frame: Transform = _PAGE) -> None:
        self._pen.set_linewidth(0)
        self._renderer.draw_path(self._pen, shape, frame, to_rgb(colour))

    def curve(self, x: Real, y: Real, frame: Transform) -> None:
        """What lies above the plot is cut off, so a peak leaves through the top."""
        pen = self._renderer.new_gc()
        pen.set_foreground(_THEORY)
        pen.set_linewidth(1.5)
        pen.set_clip_rectangle(_PLOT)
        self._renderer.draw_path(pen, Path(np.column_stack([x, y])), frame)

    def line(self, corners: list[tuple[float, float]]) -> None:
        self._pen.set_foreground("black")
        self._pen.set_linewidth(0.8)
        self._renderer.draw_path(self._pen, Path(corners), _PAGE)

    def write(
        self,
        x: float,
        y: float,
        words: str,
        side: Literal["left", "center", "right"] = "center",
        colour: str = "black",
        angle: float = 0,
    ) -> None:
        label = _label(round(x), round(y), side, angle)
        self._pen.set_foreground(colour)
        font = label.get_fontproperties()
        # Unlike paths, text is placed from the top of the page.
        self._renderer.draw_text(self._pen, x, _SIZE[1] - y, words, font, angle, mtext=label)

    def content(self) -> bytes:
        self._renderer.finalize()
        return self._file.getvalue().encode()


def _rounded_up(limit: float) -> float:
    """Return two digits, so that the repeats of one point mostly have the same axes."""
    unit = 10.0 ** (math.floor(math.log10(limit)) - 1)
    return math.ceil(limit / unit) * unit


@lru_cache(maxsize=64)
def _ticks(low: float, high: float) -> list[float]:
    return [
        tick for tick in np.asarray(_TICKS.tick_values(low, high)).tolist() if low <= tick <= high
    ]


def _draw_axes(sheet: _Sheet, low: float, high: float, top: float) -> Transform:
    """Return the transform from values to the page."""
    left, bottom, right, ceiling = map(float, _PLOT.extents)
    sheet.line([(left, ceiling), (left, bottom), (right, bottom)])
    for tick in _ticks(low, high):
        sheet.write(left + (right - left) * (tick - low) / (high - low), bottom - 13, f"{tick:.3g}")
    for tick in _ticks(0, top):
        sheet.write(left - 4, bottom - 3 + (ceiling - bottom) * tick / top, f"{tick:.3g}", "right")
    sheet.write((left + right) / 2, 8, "spectrum of S, without its zeros")
    sheet.write(12, (bottom + ceiling) / 2, "density", angle=90)
    return BboxTransform(Bbox([(low, 0), (high, top)]), _PLOT)


def _pooled(result: Arrays) -> Arrays:
    """A layer's heads are drawn as one spectrum, whose density is that of their eigenvalues."""
    if np.ndim(spectra := result.get("eigenvalues", 0)) < 2:
        return result
    values = np.sort(spectra, axis=None)[::-1]
    counts, edges = np.histogram(values[values > 0], 12)
    return result | {
        "eigenvalues": values,
        "rank_fraction": result["rank_fraction"].mean(),
        "density_at": (edges[1:] + edges[:-1]) / 2,
        "density": counts / (values.size * np.diff(edges)),
        "outliers": np.zeros(0),
    }


def _draw(sheet: _Sheet, run: Arrays, theory: Arrays) -> None:
    values = run.get("eigenvalues", np.zeros(0))
    share = run.get("rank_fraction", 1 - run.get("zero_fraction", 0))
    kept = values[np.isfinite(values)][: round(float(np.nan_to_num(share)) * values.size)]
    solved = "density" in theory and bool(theory["converged"])
    x, density, outliers = (
        theory[n] if solved else np.zeros(0) for n in ("density_at", "density", "outliers")
    )
    has_law = bool(density.any() or outliers.size)
    if not (kept.any() or has_law):
        measured = "All eigenvalues of this run are zero." if np.isfinite(values).all() else ""
        lines = [measured or "This run has no finite spectrum."] if values.size else []
        lines += ["The predicted spectrum is all zero." if solved else "There is no predicted law."]
        for row, words in enumerate(lines):
            sheet.write(_SIZE[0] / 2, _SIZE[1] / 2 - 16 * row, words)
        return
    every = np.concatenate([kept, x, outliers, [0]])
    low, high = float(every.min()), _rounded_up(1.03 * float(every.max()) or 1.0)
    counts, edges = np.histogram(kept, int(np.clip(2 * kept.size**0.5, 12, 60)), (low, high))
    heights = counts / (max(values.size, 1) * np.diff(edges))
    # A density can diverge at zero, so its first few per cent do not set the height.
    top = 1.1 * max(heights.max(), density[np.abs(x) > 0.03 * high].max(initial=0))
    top = top or 1.1 * density.max(initial=0) or 1.0
    top = _rounded_up(top)
    frame = _draw_axes(sheet, low, high, top)
    if kept.size:
        steps = np.concatenate([[0], heights.repeat(2), [0]])
        sheet.fill(Path(np.column_stack([edges.repeat(2), steps])), _BARS, frame)
    if density.any():
        sheet.curve(x, density, frame)
    if outliers.size:
        feet = frame.transform(np.column_stack([outliers, np.zeros(outliers.size)]))
        triangles = feet[:, None] + np.array([(-4, 0), (4, 0), (0, 7)])
        sheet.fill(Path.make_compound_path_from_polys(triangles), _THEORY)
    if values.size:
        counted = f"{kept.size} of {values.size} values" if kept.any() else "all values are zero"
        sheet.write(_PLOT.x0, 252, f"this run: {counted}", "left", _RUN)
    law = "predicted law and outliers" if outliers.size else "predicted law"
    if (peak := density.max(initial=0)) > top:
        law += f", off the scale up to {peak:.3g}"
    if not has_law:
        law = "predicted: all zero" if solved else "no predicted law"
    sheet.write(_PLOT.x1, 252, law, "right", _THEORY)


def spectrum_picture(run: Arrays, theory: Arrays) -> bytes:
    """Either may be empty. The values at zero are left out, as they are from the predicted density."""
    # rc_context would copy every setting, which takes half as long as the drawing.
    before: Any = {name: matplotlib.rcParams[name] for name in _STYLE}
    matplotlib.rcParams.update(_STYLE)
    try:
        _draw(sheet := _Sheet(), _pooled(run), _pooled(theory))
        return sheet.content()
    finally:
        matplotlib.rcParams.update(before)
