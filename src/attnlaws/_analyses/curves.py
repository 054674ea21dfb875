"""Scaling laws of the curves in an array or a table."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np

from attnlaws._analyses.settings import SHAPE_NAMES, TWO_VARIABLES, CurveSettings
from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Reading, Result, Table, Variable
from attnlaws._core.stacking import Stack, aligned
from attnlaws._readers.results import Stored
from attnlaws._scaling.fit import band_positions, compare_shapes, fit_curve, positive_values
from attnlaws._scaling.results import Band, CurveFit, ShapeComparison, SurfaceFit
from attnlaws._scaling.shapes import SHAPES
from attnlaws._scaling.surface import fit_surface

MAX_GROUPS = 200


class _Analysis(Result):
    y: Annotated[Real, Quantity("the data's y", ("observation",))]
    reading: Reading


class CurveAnalysis(_Analysis):
    """One curve with its fit."""

    x: Annotated[Real, Quantity("the data's x", ("observation",))]
    fit: CurveFit
    shapes: ShapeComparison


class SurfaceAnalysis(_Analysis):
    """Points of two variables with their fit."""

    x: Annotated[Real, Quantity("the data's x", ("observation", "variable"))]
    fit: SurfaceFit


def fit_arrays(x: Any, y: Any, shape: str, extrapolate_to: Any) -> CurveAnalysis | SurfaceAnalysis:
    """Fit one curve or surface."""
    if shape not in SHAPE_NAMES:
        raise ValueError(f"shape is {shape!r}; choose from {', '.join(SHAPE_NAMES)}")
    count = 2 if shape == TWO_VARIABLES else 1
    y, end = positive_values(y, "y"), None
    if count == 2 and (np.ndim(x) != 2 or np.shape(x)[1] != 2):
        raise ValueError(f"for {TWO_VARIABLES}, x must have shape (points, 2), not {np.shape(x)}")
    x = (
        positive_values(x, "x")
        if count == 1
        else np.transpose([positive_values(c, "x") for c in np.transpose(x)])
    )
    if len(x) != y.size:
        raise ValueError(f"x has {len(x)} values but y has {y.size}")
    if extrapolate_to is not None:
        end = positive_values(np.atleast_1d(extrapolate_to), "extrapolate_to")
        if end.size != count:
            raise ValueError(
                f"extrapolate_to needs {count} value{'s' * (count > 1)}, one for each x"
            )
    if count == 2:
        surface = fit_surface(x, y, end)
        return SurfaceAnalysis(
            x=x, y=y, fit=surface, reading=_surface_reading(surface, end is not None)
        )
    band_x = band_positions(x, None if end is None else end[0])
    fit, shapes = fit_curve(x, y, shape, band_x), compare_shapes(x, y)
    reading = _curve_reading(fit, shapes, shape, band_x[-1])
    return CurveAnalysis(x=x, y=y, fit=fit, shapes=shapes, reading=reading)


def _prediction(values: Band, where: str) -> str:
    value, low, high = values.band[-1], values.band_low[-1], values.band_high[-1]
    return (
        f"If the law goes on, at {where} it gives {value:.4g} (95% band {low:.4g} to {high:.4g})."
    )


def _curve_reading(fit: CurveFit, shapes: ShapeComparison, shape: str, end: float) -> str:
    lines = [f"Not identified: {fit.reason}."]
    if fit.identified and fit.values:
        interval = f"95% interval {fit.exponent_low:.3g} to {fit.exponent_high:.3g}"
        floor = f", floor {fit.floor:.4g}" if shape in ("power_law", "saturating") else ""
        lines = [
            f"{SHAPES[shape].formula} on {fit.points} points: "
            f"p = {fit.exponent:.4g} ({interval}){floor}."
        ]
        if fit.bend:
            lines.append(
                f"Before the break at {fit.bend.break_at:.3g} "
                f"the exponent is {fit.bend.exponent_before:.3g}."
            )
        lines.append(_prediction(fit.values, f"x = {end:.3g}"))
        if fit.rejected:
            lines.append(
                "The misses are systematic: this shape is rejected, and its intervals are too narrow."
            )
    if shapes.best_shape:
        errors = zip(shapes.candidate, shapes.held_out_error, strict=True)
        misses = ", ".join(f"{name} {error:.1%}" for name, error in errors if np.isfinite(error))
        lines.append(
            f"Worst miss on the held-out largest points: {misses}. Best: {shapes.best_shape}."
        )
    return "\n".join(lines)


def _surface_reading(fit: SurfaceFit, extrapolated: bool) -> str:
    if not fit.identified:
        return f"Not identified: {fit.reason}."
    triples = zip("ab", fit.exponent, fit.exponent_low, fit.exponent_high, strict=True)
    exponents = ", ".join(
        f"{n} = {p:.3g} (95% interval {low:.3g} to {high:.3g})" for n, p, low, high in triples
    )
    lines = [
        f"floor + A·x₁^(−a) + B·x₂^(−b) on {fit.points} points: {exponents}, floor {fit.floor:.4g}."
    ]
    if extrapolated:
        lines.append(
            _prediction(fit.values, " and ".join(f"{value:.3g}" for value in fit.band_x[-1]))
        )
    if np.isfinite(fit.held_out_error):
        lines.append(f"Worst miss on the held-out largest points: {fit.held_out_error:.1%}.")
    return "\n".join(lines)


def analyse(settings: CurveSettings) -> Stored:
    """Fit each group of a table. With `by`, the results gain the dimension `group`."""
    from attnlaws._readers.tables import read_columns

    s, path = settings, Path(settings.path).expanduser()
    values, groups, notes = read_columns(path, [*s.x, s.y], s.by, s.where, s.decimal, s.sheet)
    names = list(dict.fromkeys(groups))
    if len(names) > MAX_GROUPS:
        raise ValueError(f"{s.by} has {len(names):,} different values; the limit is {MAX_GROUPS}")
    shape = s.shape or (TWO_VARIABLES if len(s.x) == 2 else "power_law")
    fits, group_of_row = [], np.array(groups)
    for name in names:
        rows = values[group_of_row == name]
        rows = rows[np.lexsort(rows.T[::-1])]  # The order of a file's rows must not matter.
        fits.append(
            fit_arrays(
                rows[:, :-1] if len(s.x) == 2 else rows[:, 0], rows[:, -1], shape, s.extrapolate_to
            )
        )
    readings, table = [fit.reading for fit in fits], fits[0].table()
    if s.by:
        readings = [
            "\n  ".join([f"{s.by} = {name!r}", *text.splitlines()])
            for name, text in zip(names, readings, strict=True)
        ]
        table = _by_group(names, [fit.table() for fit in fits])
    reading = "\n".join([*readings, *(f"Note: {note}." for note in notes)])
    table["reading"] = table["reading"]._replace(dims=(), values=np.array(reading))
    return Stored(table, {"model": "curve", **s.model_dump(mode="json"), "shape": shape})


def _by_group(names: list[str], tables: list[Table]) -> Table:
    stack = Stack({"group": len(names)})
    for table in tables:
        stack.add(table)
    table = aligned(stack.table()) | {k: v for k, v in tables[0].items() if k == "candidate"}
    return table | {"group": Variable(("group",), np.array(names))}
