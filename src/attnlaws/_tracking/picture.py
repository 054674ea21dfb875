"""A run's spectrum on the predicted law, as SVG. With matplotlib a sync would be ten times slower."""

import math

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import Arrays

NAME = "spectrum.svg"
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 620, 40, 310
_RUN, _THEORY = "#56B4E9", "#D55E00"


def _ticks(low: float, high: float) -> Real:
    unit = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 6)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step


def _text(x: float, y: float, words: str, more: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{words}</text>'


def spectrum_picture(run: Arrays, theory: Arrays) -> bytes:
    """Either may be empty. The values at zero are left out, as they are from the predicted density."""
    values = run.get("eigenvalues", np.zeros(0))
    share = run.get("rank_fraction", 1 - run.get("zero_fraction", 0))
    kept = values[: round(float(share) * values.size)]
    solved = "density" in theory and bool(theory["converged"])
    x, density, outliers = (
        theory[n] if solved else np.zeros(0) for n in ("density_at", "density", "outliers")
    )
    every = np.concatenate([kept, x, outliers, [0]])
    low, high = float(every.min()), 1.03 * float(every.max()) or 1.0
    counts, edges = np.histogram(kept, int(np.clip(2 * kept.size**0.5, 12, 60)), (low, high))
    heights = counts / (max(values.size, 1) * np.diff(edges))
    # A density can diverge at zero, so its first few per cent do not set the height.
    top = 1.1 * max(heights.max(), density[np.abs(x) > 0.03 * high].max(initial=0)) or 1.0

    def across(value: Real) -> Real:
        return _LEFT + (value - low) / (high - low) * (_RIGHT - _LEFT)

    def up(value: Real) -> Real:
        return np.asarray(_BOTTOM - np.minimum(value / top, 1) * (_BOTTOM - _TOP))

    def points(xs: Real, ys: Real) -> str:
        return " ".join(
            f"{a:.1f},{b:.1f}" for a, b in zip(across(xs).tolist(), up(ys).tolist(), strict=True)
        )

    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="360" viewBox="0 0 640 360" '
        'font-family="sans-serif" font-size="13"><rect width="640" height="360" fill="white"/>',
        f'<polygon fill="{_RUN}" points="{points(edges.repeat(2), np.pad(heights.repeat(2), 1))}"/>',
        f'<polyline fill="none" stroke="{_THEORY}" stroke-width="2" points="{points(x, density)}"/>',
        f'<path fill="none" stroke="black" d="M{_LEFT},{_TOP}V{_BOTTOM}H{_RIGHT}"/>',
        *(
            f'<path fill="{_THEORY}" d="M{at:.1f},{_BOTTOM - 9}l5,9h-10z"/>'
            for at in across(outliers)
        ),
        *(_text(float(across(t)), _BOTTOM + 17, f"{t:.3g}") for t in _ticks(low, high)),
        *(
            _text(_LEFT - 6, float(up(t)) + 4, f"{t:.3g}", 'text-anchor="end"')
            for t in _ticks(0, top)
        ),
        _text(340, 350, "spectrum of S, without its zeros"),
        _text(-175, 16, "density", 'text-anchor="middle" transform="rotate(-90)"'),
        _text(
            _LEFT,
            22,
            f"this run: {kept.size} of {values.size} values" * bool(values.size),
            'fill="#0072B2"',
        ),
        _text(
            _RIGHT,
            22,
            "predicted law and outliers" if solved else "no predicted law",
            f'text-anchor="end" fill="{_THEORY}"',
        ),
    ]
    return ("".join(parts) + "</svg>").encode()
