"""The grid that a Python call asks for with `sweep`, and the theory on it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from attnlaws._core.results import Table
from attnlaws._core.sizes import check_size, count_values, spelt
from attnlaws._core.validation import Document, brief, validate
from attnlaws._models.axes import MOST_AXES, MOST_COPIED_VALUES, MOST_POINTS, Range
from attnlaws._models.base import AnyModel
from attnlaws._models.grid import Grid
from attnlaws._models.methods import AnyTheory
from attnlaws._models.points import METHOD_KEYS, Baseline, Point

MOST_ITERATIONS = 10**7


def _axis(document: Document, path: Any, given: Any) -> list[Any] | Range:
    if not isinstance(path, str):
        raise document.error(("sweep",), f"the name of an axis must be text, not {brief(path)}")
    if isinstance(given, Mapping):
        check_size(given, len(Range.model_fields) + 1, f"sweep: the range of {path}")
        return validate(Range, dict(given), document, lambda at: ("sweep", path, *at))
    check_size(given, MOST_COPIED_VALUES, f"sweep: {path}")
    is_list = isinstance(given, Sequence) and not isinstance(given, str | bytes)
    if not (is_list or getattr(given, "shape", None)) or not 0 < len(given) <= MOST_POINTS:
        wanted = f"needs a list of 1 to {MOST_POINTS:,} values, or from, to and points"
        raise document.error(("sweep", path), wanted)
    values = given if is_list else np.asarray(given)
    return [value.item() if getattr(value, "ndim", None) == 0 else value for value in values]


def _copied_at_a_point(baseline: Baseline, path: str, axis: list[Any] | Range) -> float:
    """A dotted path copies the part that it leads into. The other parts are shared."""
    head, dot, _ = path.partition(".")
    part = getattr(baseline.problem.get(head), "__dict__", {}) if dot else {}
    own = count_values(axis, MOST_COPIED_VALUES) / len(axis) if isinstance(axis, list) else 1
    return own + count_values(part, MOST_COPIED_VALUES)


def sweep_grid(model: AnyModel, problem: Any, beside: dict[str, Any], sweep: Any) -> Grid:
    """Return the grid of a `sweep` within the limits. None of its points is built yet."""
    document = Document("", None)
    if not isinstance(sweep, Mapping) or not 0 < len(sweep) <= MOST_AXES:
        example = "{'sample_ratio': [0.1, 0.2]}"
        raise ValueError(f"sweep must name one setting or up to {MOST_AXES}, as in {example}")
    baseline, axes, count = Baseline(model, dict(problem), beside, document), {}, 1
    for path, given in sweep.items():
        axes[path] = axis = _axis(document, path, given)
        if (head := path.partition(".")[0]) in {"training", "seed"} - beside.keys():
            also = ", or to predict with training" if head == "training" else ""
            raise document.error(("sweep", path), f"applies only to simulate{also}")
        if (count := count * (axis.points if isinstance(axis, Range) else len(axis))) > MOST_POINTS:
            fault = f"has {spelt(count)} points or more; the limit is {MOST_POINTS:,}"
            raise document.error(("sweep",), fault)
    if count * sum(_copied_at_a_point(baseline, *a) for a in axes.items()) > MOST_COPIED_VALUES:
        fault = f"its points times their values pass the limit of {MOST_COPIED_VALUES:,}"
        raise document.error(("sweep",), fault)
    return Grid(baseline, axes)


def theory_at(model: AnyModel, point: Point) -> AnyTheory:
    """Return the method that predicts a point."""
    return model.theory_beside(point.training, **point.theory.model_dump(exclude_unset=True))


def _lines(grid: Grid) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the places of each line along the problem's last axis of numbers, and its rising values."""
    places = np.arange(grid.count).reshape([*grid.sizes.values()])
    if own := [path for path in grid.numeric if path.partition(".")[0] not in METHOD_KEYS]:
        values = np.array(grid.labels[own[-1]], float)
        places = np.moveaxis(places, list(grid.axes).index(own[-1]), -1)
    else:
        values = np.ones(1)
    order = np.argsort(values)
    return ((line[order], values[order]) for line in places.reshape(-1, values.size))


def _check_iterations(steps: float) -> None:
    if steps > MOST_ITERATIONS:
        limit = f"{MOST_ITERATIONS:,}"
        raise ValueError(f"sweep: amp_steps times the points is past the limit of {limit}")


def predictions(grid: Grid) -> Iterator[tuple[int, Table]]:
    """Yield each point's place and theory. Along a line, each starts from its neighbours."""
    model, options = grid.baseline.model, grid.baseline.beside["theory"]
    _check_iterations(grid.count * options.get("amp_steps", 0))
    _check_iterations(sum(dict(point.theory).get("amp_steps", 0) for point in grid.points))
    for line, positions in _lines(grid):
        problems = [grid.points[index].problem for index in line]
        found = theory_at(model, grid.points[line[0]]).curve(problems, positions)
        yield from zip(line.tolist(), (result.table() for result in found), strict=True)
