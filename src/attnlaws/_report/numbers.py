"""The numbers in a figure, read off its artists so that they are exactly what it shows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch

HEADER = ["panel", "title", "x_label", "y_label", "series", "shown_as", "x", "y", "error", "value"]
#: The gid of a panel whose x values stand for the texts at its ticks.
CATEGORIES = "categories"
#: A label, what it is drawn as, and columns for x, y, the error and a colour's value.
_Drawn = tuple[str, str, Any, Any, Any, Any]


def _label(artist: Any) -> str:
    label = str(artist.get_label() or "")
    return "" if label.startswith("_") else label.removeprefix("\N{ZERO WIDTH SPACE}")


def _lines(axes: Axes, names: dict[str, str]) -> Iterator[_Drawn]:
    bars = {id(c.lines[0]): c for c in axes.containers if isinstance(c, ErrorbarContainer)}
    caps = {id(cap) for container in bars.values() for cap in container.lines[1]}
    for line in (line for line in axes.lines if id(line) not in caps):
        x, y = np.array(line.get_xydata()).T
        container, error = bars.get(id(line)), np.nan
        if container and container.has_yerr:
            spans = container.lines[2][-1].get_segments()
            error = np.array([np.ptp(span[:, 1]) / 2 if len(span) else np.nan for span in spans])  # type: ignore[assignment]
        # A line across the whole panel has only one coordinate.
        in_x, in_y = line.get_transform().contains_branch_seperately(axes.transData)
        if not (in_x and in_y):
            x, y = np.where(in_x, x[:1], np.nan), np.where(in_y, y[:1], np.nan)
        label = (
            _label(container or line) or line.get_gid() or names.get(to_hex(line.get_color()), "")
        )
        points = line.get_linestyle() == "None" and line.get_marker() != "_"
        yield label, "points" if points else "line", x, y, error, np.nan


def _shapes(axes: Axes) -> Iterator[_Drawn]:
    for patch in axes.patches:
        if isinstance(patch, StepPatch):
            heights, edges, _ = patch.get_data()
            yield _label(patch), "histogram", (edges[1:] + edges[:-1]) / 2, heights, np.nan, np.nan
    for container in axes.containers:
        if isinstance(container, BarContainer):
            for bar, tick in zip(container, axes.get_xticklabels(), strict=False):
                yield tick.get_text(), "bar", bar.get_center()[0], bar.get_height(), np.nan, np.nan
    for image in axes.images:
        values: Any
        values, (left, right, bottom, top) = (
            np.ma.array(image.get_array(), float).filled(np.nan),
            image.get_extent(),
        )
        row, column = (np.indices(values.shape).T + 0.5).T / np.reshape(values.shape, (2, 1, 1))
        yield "", "map", left + column * (right - left), top + row * (bottom - top), np.nan, values
    for shape in axes.collections:
        shades = np.nan if (array := shape.get_array()) is None else np.ma.filled(array, np.nan)
        if isinstance(shape, PathCollection):
            x, y = np.array(shape.get_offsets()).T
            yield _label(shape), "points", x, y, np.nan, shades
        elif isinstance(shape, QuadMesh) and np.ndim(shades) == 2:
            corners = np.array(shape.get_coordinates())
            x, y = np.moveaxis((corners[1:, 1:] + corners[:-1, :-1]) / 2, 2, 0)
            yield "", "map", x, y, np.nan, shades
        elif _label(shape):
            for x, y in (np.array(path.vertices).T for path in shape.get_paths()):
                yield _label(shape), "outline", x, y, np.nan, np.nan


def numbers(figure: Figure) -> Iterator[list[Any]]:
    """Yield a header, and a row for each point. A curve without a label has that of its colour."""
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    names: dict[str, str] = {}
    for line in (line for axes in panels for line in axes.lines):
        if _label(line) and np.size(line.get_xdata()):
            names.setdefault(to_hex(line.get_color()), _label(line))
    yield list(HEADER)
    for number, axes in enumerate(panels, 1):
        words = [number, axes.get_title(), axes.get_xlabel(), axes.get_ylabel()]
        ticks = axes.get_xticklabels() if axes.get_gid() == CATEGORIES else []
        named = {float(tick.get_position()[0]): tick.get_text() for tick in ticks}
        for label, kind, *columns in (*_lines(axes, names), *_shapes(axes)):
            table = np.array(np.broadcast_arrays(*columns), float).reshape(4, -1).T
            drawn = np.isfinite(table[:, :2]).sum(axis=1) >= min(len(table), 2)
            yield from (
                [*words, label, kind, named.get(x, x), *row] for x, *row in table[drawn].tolist()
            )
