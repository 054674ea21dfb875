"""Refuses a config that asks for too much, before its points are built."""

from collections.abc import Collection, Mapping

from attnlaws._config import refining
from attnlaws._config.schema import MAX_RUNS, Study
from attnlaws._core.sizes import count_values, spelt
from attnlaws._core.validation import Document
from attnlaws._models.axes import MOST_COPIED_VALUES, Range
from attnlaws._models.grid import Grid

MAX_RANGE_POINTS, MAX_CURVE_POINTS = 400_000, 1_000_000


def check_ranges(document: Document, studies: Mapping[str, Study]) -> None:
    """Call this before any range is written out."""
    axes = (axis for study in studies.values() for axis in study.sweep.values())
    if (total := sum(axis.points for axis in axes if isinstance(axis, Range))) > MAX_RANGE_POINTS:
        problem = f"have {total:,} points in their ranges; the limit is {MAX_RANGE_POINTS:,}"
        raise document.error(("studies",), problem)


def _values_at_a_point(study: Study) -> float:
    lists = [axis for axis in study.sweep.values() if isinstance(axis, list)]
    choices = [[study.problem], [*study.cases.values()], *lists]
    return sum(count_values(some, MOST_COPIED_VALUES) / len(some) for some in choices if some)


def check_totals(document: Document, studies: Collection[tuple[Study, Grid]]) -> None:
    """Bound the runs, the further theory points, and the values in their settings."""
    if (runs := sum(grid.count * (1 + study.repeats) for study, grid in studies)) > MAX_RUNS:
        raise document.error(("studies",), f"ask for {spelt(runs)} runs; the limit is {MAX_RUNS:,}")
    sizes, further, copied = [_values_at_a_point(study) for study, _ in studies], 0, 0.0
    for (_, grid), size in zip(studies, sizes, strict=True):
        _check_copies(grid, copied := copied + size * grid.count)
    for (study, grid), size in zip(studies, sizes, strict=True):
        place = *grid.baseline.place, "theory_resolution"
        if (count := refining.count(study, grid)) > MAX_RUNS:
            raise document.error(place, f"asks for more than the limit of {MAX_RUNS:,} runs")
        if (further := further + count) > MAX_CURVE_POINTS:
            problem = f"with the other studies, passes the limit of {MAX_CURVE_POINTS:,} points"
            raise document.error(place, problem)
        _check_copies(grid, copied := copied + size * count)


def _check_copies(grid: Grid, copied: float) -> None:
    if copied > MOST_COPIED_VALUES:
        problem = (
            f"its points times the values in its problem pass the limit of {MOST_COPIED_VALUES:,}"
        )
        raise grid.baseline.document.error(grid.baseline.place, problem)
