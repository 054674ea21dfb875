"""A fitted law in plain words."""

import numpy as np

from attnlaws._scaling.results import Band, CurveFit, Fit, ShapeComparison, SurfaceFit
from attnlaws._scaling.shapes import SHAPES

GOES_ON = "If the law goes on"


def sharing_reading(fit: Fit, named: bool) -> str:
    """Say how much shared errors have widened the interval, if that matters."""
    if fit.widening is None or fit.widening < 1.1 or not fit.identified:
        return ""
    cause = (
        "Errors are shared within runs"
        if named
        else "Neighbouring points miss alike, as those of one run do"
    )
    return (
        f"{cause}, so the interval is {fit.widening:.2g} times as wide as for independent points."
    )


def _prediction(values: Band, where: str, outlook: str = GOES_ON) -> str:
    value, low, high = values.band[-1], values.band_low[-1], values.band_high[-1]
    return f"{outlook}, at {where} it gives {value:.4g} (95% band {low:.4g} to {high:.4g})."


def curve_reading(fit: CurveFit, shapes: ShapeComparison, shape: str, outlook: str) -> str:
    """Describe one curve's fit. Without an `outlook`, the law is not carried on."""
    lines = [f"Not identified: {fit.reason}."]
    if fit.identified and fit.values:
        interval = f"95% interval {fit.exponent_low:.3g} to {fit.exponent_high:.3g}"
        level = fit.floor * (fit.floor > 1e-9 * fit.values.band.min())
        floor = f", floor {level:.4g}" if shape in ("power_law", "saturating") else ""
        floor += "" if fit.ceiling is None else f", ceiling {fit.ceiling:.4g}"
        lines = [
            f"{SHAPES[shape].formula} on {fit.points} points: "
            f"p = {fit.exponent:.4g} ({interval}){floor}."
        ]
        if fit.bend:
            lines.append(
                f"Before the break at {fit.bend.break_at:.3g} "
                f"the exponent is {fit.bend.exponent_before:.3g}."
            )
        if outlook and fit.band_x is not None:
            lines.append(_prediction(fit.values, f"x = {fit.band_x[-1]:.3g}", outlook))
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


def surface_reading(fit: SurfaceFit, extrapolated: bool) -> str:
    """Describe the two-variable law."""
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
