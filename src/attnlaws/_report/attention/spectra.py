"""The spectrum of a trained head, under the predicted density."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnlaws._core.arrays import Real
from attnlaws._core.results import USABLE
from attnlaws._models.attention.heads import HEADS
from attnlaws._report.numbers import tag
from attnlaws._report.spectra import draw_outliers, histogram, spectrum_panels
from attnlaws._report.style import COLOURS
from attnlaws._report.view import Series, View, mean_and_error


def spectra(view: View) -> Figure:
    """Singular values of a tied W, and otherwise the spectrum of S."""
    return spectrum_panels(view, partial(_panel, view))


def _panel(view: View, axes: Axes, point: Series) -> None:
    data, zeros, height = point.data, [], 0.0
    problem = view.settings_at(point)["problem"]
    head = HEADS[problem["head"]]
    direct = not head.students[problem["parametrization"]].low_rank
    rooted = head.symmetric and not direct

    def scaled(eigenvalues: Real) -> Real:
        return np.sqrt(np.maximum(eigenvalues, 0)) if rooted else eigenvalues

    if data["theory_status"].item() in USABLE:
        x = scaled(data["theory_density_at"].dropna("point").values)
        density = data["theory_density"].values[: x.size] * (2 * x if rooted else 1)
        axes.plot(
            x,
            density,
            color=COLOURS[1],
            label="predicted density",
            gid=tag("theory", "predicted density"),
        )
        draw_outliers(axes, scaled(data["theory_outliers"].dropna("outlier").values))
        zeros.append(f"{1 - float(data['theory_rank_fraction']):.0%} predicted")
        height = float(density.max())
    if (eigenvalues := point.runs("eigenvalues")) is not None:
        dims, sizes = eigenvalues.notnull().sum("mode"), abs(eigenvalues)
        # A run that is not stationary has no rank, and shows all that is not zero to rounding.
        ranks = (sizes > 1e-6 * sizes.fillna(0).max("mode")).sum("mode") / dims.where(dims > 0)
        if (found := point.runs("rank_fraction")) is not None:
            ranks = found.fillna(ranks)
        ranks = ranks.where(ranks.isnull() | (not direct), 1)
        kept = eigenvalues.where(data["mode"] <= (ranks * dims).round()).values
        bars = histogram(axes, scaled(kept[np.isfinite(kept)]), int(dims.sum()), "training")
        zeros.append(f"{1 - mean_and_error(ranks)[0]:.0%} trained")
        height = max(height, bars)
    title = point.label.split(", ") if len(point.label) > 44 else [point.label]
    if zeros and not direct:
        title.append(f"at zero: {', '.join(zeros)}")
    axes.set(title="\n".join(filter(None, title)), ylabel="density", ylim=(0, 1.08 * height or 1))
    plain = "eigenvalue of S" if head.symmetric else "singular value of S"
    axes.set_xlabel("singular value, √(eigenvalue of S)" if rooted else plain)
