"""The numbers in a figure, read off its artists so that they are exactly what it shows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch

HEADER = [
    *("panel", "title", "x_label", "y_label", "series", "shown_as", "x", "y", "error", "value"),
    *("low", "high", "source"),
]
#: The gid of an axis whose values stand for the texts at its ticks.
CATEGORIES = "categories"


def tag(source: str, series: str = "") -> str:
    """Return the gid that tells the CSV where a mark comes from, and which curve it belongs to."""
    return f"{source}|{series}"


class _Marks(NamedTuple):
    """One artist's rows. `value` is a colour's, or a band's width."""

    artist: Any
    shown_as: str
    x: Any
    y: Any
    error: Any = np.nan
    value: Any = np.nan
    low: Any = np.nan
    high: Any = np.nan
    name: str = ""
    colour: Any = None


def _label(artist: Any) -> str:
    label = str(artist.get_label() or "")
    return "" if label.startswith("_") else label.removeprefix("\N{ZERO WIDTH SPACE}")


def _ends(segments: Any) -> tuple[np.ndarray, np.ndarray]:
    ends: list[Any] = [np.sort(span[:, 1]) if len(span) else [np.nan] * 2 for span in segments]
    low, high = np.array(ends, float).reshape(-1, 2).T
    return low, high


def _reach(bars: ErrorbarContainer | None) -> dict[str, Any]:
    if not (bars and bars.has_yerr):
        return {}
    low, high = _ends(bars.lines[2][-1].get_segments())
    return {"error": (high - low) / 2, "low": low, "high": high}


def _lines(axes: Axes) -> Iterator[_Marks]:
    containers = [c for c in axes.containers if isinstance(c, ErrorbarContainer)]
    caps = {id(cap) for container in containers for cap in container.lines[1]}
    bars = {id(container.lines[0]): container for container in containers}
    for line in (line for line in axes.lines if id(line) not in caps):
        x, y = np.array(line.get_xydata()).T
        # A line across the whole panel has only one coordinate.
        in_x, in_y = line.get_transform().contains_branch_seperately(axes.transData)
        if not (in_x and in_y):
            x, y = np.where(in_x, x[:1], np.nan), np.where(in_y, y[:1], np.nan)
        points = line.get_linestyle() == "None" and line.get_marker() != "_"
        own = bars.get(id(line))
        marks = _Marks(line, "points" if points else "line", x, y, **_reach(own))
        yield marks._replace(name=_label(own) if own else "", colour=line.get_color())


def _columns(axes: Axes) -> Iterator[_Marks]:
    for patch in axes.patches:
        if isinstance(patch, StepPatch):
            heights, edges, _ = patch.get_data()
            yield _Marks(patch, "histogram", (edges[1:] + edges[:-1]) / 2, heights)
    for bars in (container for container in axes.containers if isinstance(container, BarContainer)):
        reach = _reach(bars.errorbar)
        for i, (bar, tick) in enumerate(zip(bars, axes.get_xticklabels(), strict=False)):
            own = {name: values[i] for name, values in reach.items()}
            place = bar.get_center()[0], bar.get_height()
            yield _Marks(bar, "bar", *place, name=tick.get_text(), **own)


def _images(axes: Axes) -> Iterator[_Marks]:
    for image in axes.images:
        values: Any = np.ma.array(image.get_array(), float).filled(np.nan)
        left, right, bottom, top = image.get_extent()
        row, column = (np.indices(values.shape).T + 0.5).T / np.reshape(values.shape, (2, 1, 1))
        x, y = left + column * (right - left), top + row * (bottom - top)
        yield _Marks(image, "map", x, y, value=values)


def _band(shape: Any, x: np.ndarray, low: np.ndarray, high: np.ndarray) -> _Marks:
    return _Marks(shape, "band", x, np.nan, value=high - low, low=low, high=high)


def _collections(axes: Axes) -> Iterator[_Marks]:
    bars = {id(b) for c in axes.containers if isinstance(c, ErrorbarContainer) for b in c.lines[2]}
    for shape in (shape for shape in axes.collections if id(shape) not in bars):
        shades = np.nan if (array := shape.get_array()) is None else np.ma.filled(array, np.nan)
        if isinstance(shape, PathCollection):
            x, y = np.array(shape.get_offsets()).T
            yield _Marks(shape, "points", x, y, value=shades)
        elif isinstance(shape, QuadMesh):
            corners = np.array(shape.get_coordinates())
            middles = np.moveaxis((corners[1:, 1:] + corners[:-1, :-1]) / 2, 2, 0)
            x, y = getattr(shape, "centres", middles)
            yield _Marks(shape, "map", x, y, value=shades)
        elif isinstance(shape, ContourSet):
            for path in shape.get_paths():
                x, y = np.array(path.vertices).T
                yield _Marks(shape, "line", x, y, colour=shape.get_edgecolor()[0])
        elif isinstance(shape, LineCollection):
            spans = [span for span in shape.get_segments() if len(span)]
            yield _band(shape, np.array([span[0, 0] for span in spans]), *_ends(spans))
        else:
            for x, y in (np.array(path.vertices).T for path in shape.get_paths()):
                places, which = np.unique(x, return_inverse=True)
                low, high = np.full(places.size, np.inf), np.full(places.size, -np.inf)
                np.minimum.at(low, which, y)
                np.maximum.at(high, which, y)
                yield _band(shape, places, low, high)


def _names(marks: _Marks, axes: Axes, by_colour: dict[str, str]) -> tuple[str, str]:
    """Return the series and the source. A mark without a name has that of its colour or axis."""
    source, tagged, series = (gid := marks.artist.get_gid() or "").partition("|")
    if tagged:
        return series or source, source
    shared = by_colour.get(to_hex(marks.colour)) if marks.colour is not None else ""
    bar = getattr(marks.artist, "colorbar", None)
    shown = (bar.ax if bar else axes).get_ylabel() or axes.get_xlabel()
    return marks.name or _label(marks.artist) or gid or shared or shown, ""


def _categories(axis: Any) -> dict[float, str]:
    ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
    return {place: text.get_text() for place, text in ticks} if axis.get_gid() == CATEGORIES else {}


def numbers(figure: Figure) -> Iterator[list[Any]]:
    """Yield a header, and a row for each point."""
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    by_colour: dict[str, str] = {}
    lines = [line for axes in panels for line in axes.lines if _label(line)]
    for line in sorted(lines, key=lambda line: not np.size(line.get_xdata())):
        by_colour.setdefault(to_hex(line.get_color()), _label(line))
    yield list(HEADER)
    for number, axes in enumerate(panels, 1):
        words = [number, axes.get_title(), axes.get_xlabel(), axes.get_ylabel()]
        xs, ys = _categories(axes.xaxis), _categories(axes.yaxis)
        for marks in (*_lines(axes), *_columns(axes), *_images(axes), *_collections(axes)):
            table = np.array(np.broadcast_arrays(*marks[2:8]), float).reshape(6, -1).T
            known = np.isfinite(table)
            if marks.shown_as in ("band", "map"):
                drawn = known[:, 3]
            else:
                drawn = known[:, :2].sum(axis=1) >= min(len(table), 2)
            series, source = _names(marks, axes, by_colour)
            for x, y, *rest in table[drawn].tolist():
                yield [*words, series, marks.shown_as, xs.get(x, x), ys.get(y, y), *rest, source]
