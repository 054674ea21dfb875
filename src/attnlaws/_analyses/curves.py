"""Scaling laws of the curves in an array or a table."""

from pathlib import Path
from typing import Any

import numpy as np

from attnlaws import _files as files
from attnlaws._analyses.settings import SHAPE_NAMES, TWO_VARIABLES, CurveSettings
from attnlaws._quantities import Record
from attnlaws._scaling.fit import band_positions, compare_shapes, fit_curve, positive_values
from attnlaws._scaling.shapes import SHAPES
from attnlaws._scaling.surface import fit_surface

MAX_GROUPS = 200


def fit_arrays(x: Any, y: Any, shape: str, extrapolate_to: Any) -> files.Table:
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
        record = fit_surface(x, y, end)
        record["reading"] = _surface_reading(record, end is not None)
    else:
        record = fit_curve(x, y, shape, band_positions(x, None if end is None else end[0]))
        record |= compare_shapes(x, y)
        record["reading"] = _curve_reading(record, shape)
    return files.as_table(record | {"x": x, "y": y}, TWO_VARIABLES if count == 2 else "curve")


def _prediction(record: Record, where: str) -> str:
    value, low, high = (record[name][-1] for name in ("band", "band_low", "band_high"))
    return (
        f"If the law goes on, at {where} it gives {value:.4g} (95% band {low:.4g} to {high:.4g})."
    )


def _curve_reading(record: Record, shape: str) -> str:
    lines = [f"Not identified: {record['reason']}."]
    if record["identified"]:
        interval = f"95% interval {record['exponent_low']:.3g} to {record['exponent_high']:.3g}"
        floor = f", floor {record['floor']:.4g}" if shape in ("power_law", "saturating") else ""
        lines = [
            f"{SHAPES[shape].formula} on {record['points']} points: "
            f"p = {record['exponent']:.4g} ({interval}){floor}."
        ]
        if shape == "broken":
            lines.append(
                f"Before the break at {record['break_at']:.3g} "
                f"the exponent is {record['exponent_before']:.3g}."
            )
        lines.append(_prediction(record, f"x = {record['band_x'][-1]:.3g}"))
        if record["rejected"]:
            lines.append(
                "The misses are systematic: this shape is rejected, and its intervals are too narrow."
            )
    if record["best_shape"]:
        errors = zip(record["candidate"], record["held_out_error"], strict=True)
        misses = ", ".join(f"{name} {error:.1%}" for name, error in errors if np.isfinite(error))
        lines.append(
            f"Worst miss on the held-out largest points: {misses}. Best: {record['best_shape']}."
        )
    return "\n".join(lines)


def _surface_reading(record: Record, extrapolated: bool) -> str:
    if not record["identified"]:
        return f"Not identified: {record['reason']}."
    triples = zip("ab", *(record[f"exponent{end}"] for end in ("", "_low", "_high")), strict=True)
    exponents = ", ".join(
        f"{n} = {p:.3g} (95% interval {low:.3g} to {high:.3g})" for n, p, low, high in triples
    )
    lines = [
        f"floor + A·x₁^(−a) + B·x₂^(−b) on {record['points']} points: "
        f"{exponents}, floor {record['floor']:.4g}."
    ]
    if extrapolated:
        lines.append(
            _prediction(record, " and ".join(f"{value:.3g}" for value in record["band_x"][-1]))
        )
    if np.isfinite(record["held_out_error"]):
        lines.append(f"Worst miss on the held-out largest points: {record['held_out_error']:.1%}.")
    return "\n".join(lines)


def analyse(settings: CurveSettings) -> tuple[files.Table, dict[str, Any]]:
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
    readings = [str(fit["reading"][1]) for fit in fits]
    table = fits[0]
    if s.by:
        readings = [
            "\n  ".join([f"{s.by} = {name!r}", *text.splitlines()])
            for name, text in zip(names, readings, strict=True)
        ]
        table = {key: _stack([fit[key] for fit in fits]) for key in table if key != "candidate"}
        table |= {key: entry for key, entry in fits[0].items() if key == "candidate"}
        table["group"] = (("group",), np.array(names))
    table["reading"] = ((), np.array("\n".join([*readings, *(f"Note: {note}." for note in notes)])))
    return table, {"model": "curve", **s.model_dump(mode="json"), "shape": shape}


def _stack(entries: list[tuple[tuple[str, ...], Any]]) -> tuple[tuple[str, ...], Any]:
    """Stack groups. Where they differ in their number of points, the shorter ones get NaN."""
    dims, arrays = entries[0][0], [values for _, values in entries]
    if dims and len({len(a) for a in arrays}) > 1:
        most = max(map(len, arrays))
        arrays = [
            np.concatenate([a, np.full((most - len(a), *a.shape[1:]), np.nan)]) for a in arrays
        ]
    return ("group", *dims), np.array(arrays)
