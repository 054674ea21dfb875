"""Figures of thresholds, a drawn instance, weights, and a study's fit."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from attnlaws._report.style import COLOURS, GREY, legend, log_axis, panels, words
from attnlaws._report.thresholds import on_one_axis
from attnlaws._report.view import setting

_THRESHOLDS = {
    "interpolation": "all labels are fitted up to",
    "recovery": "exact recovery without noise",
    "bayes_recovery": "exact recovery, Bayes-optimal",
}


def thresholds(result: xr.Dataset) -> Figure:
    """The sample ratios at which learning changes."""
    found = {text: float(result[name]) for name, text in _THRESHOLDS.items() if name in result}
    onsets = enumerate(np.asarray(result.get("emergence", [])), 1)
    found |= {f"mode {mode} is recovered": float(ratio) for mode, ratio in onsets}
    return on_one_axis(found, "sample_ratio")


def _singular_values(matrix: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(1, len(matrix) + 1), np.linalg.svd(matrix.values, compute_uv=False)


def instance(result: xr.Dataset) -> Figure:
    """The target's spectrum, the variances of the tokens, and the first label."""
    figure, (target, tokens, label) = panels(3)
    target.plot(*_singular_values(result["target"]), color=COLOURS[0])
    target.set(xlabel="mode i", ylabel="singular value of S₀", ylim=(0, None))
    flat = result["tokens"].values[:10_000].reshape(-1, result.sizes["row"])
    tokens.plot(*_singular_values(xr.DataArray(flat.T @ flat / len(flat))), color=COLOURS[0])
    tokens.set(xlabel="principal axis", ylabel="variance of the drawn tokens", ylim=(0, None))
    end = result.sizes["token"] + 0.5
    image = label.imshow(result["labels"][0], cmap="cividis", vmin=0, extent=(0.5, end, end, 0.5))
    figure.colorbar(image, label="attention in the first label")
    label.set(xlabel="key b", ylabel="query a")
    label.locator_params(integer=True)
    return figure


def weights(result: xr.Dataset) -> Figure:
    """A trained matrix's singular values, and the way there."""
    figure, (spectrum, descent) = panels(2)
    spectrum.plot(*_singular_values(result["matrix"]), color=COLOURS[0])
    spectrum.set(xlabel="mode i", ylabel="singular value of S", ylim=(0, None))
    descent.plot(result["step"], result["train_loss_curve"], color=COLOURS[0])
    descent.set(xlabel="step", ylabel=words("train_loss"))
    log_axis(descent, "y")
    return figure


def fitted_exponents(fit: xr.Dataset) -> Figure:
    """Each curve's exponents with their 95% intervals, beside the law."""
    law = fit["law_exponent"]
    figure, (axes,) = panels(1, height=min(1 + 0.3 * law.size, 12))
    rows = np.arange(law.size)
    for prefix, source, shade in zip(
        ("theory_", ""), ("theory", "training"), COLOURS, strict=False
    ):
        if f"{prefix}exponent" in fit:
            value, low, high = (
                fit[f"{prefix}exponent{end}"].values.ravel() for end in ("", "_low", "_high")
            )
            reach, shifted = [value - low, high - value], rows + (0.1 if prefix else -0.1)
            axes.errorbar(
                value, shifted, xerr=reach, fmt="o", color=shade, label=f"fit to {source}"
            )
    if law.notnull().any():
        axes.plot(law.values.ravel(), rows, "|", markersize=14, color=GREY, label="law as d → ∞")
    places = [
        ", ".join(
            setting(str(dim), law[dim].values.tolist()[i])
            for dim, i in zip(law.dims, index, strict=True)
        )
        for index in np.ndindex(law.shape)
    ]
    axes.set_yticks(rows, places)
    axes.set(xlabel="exponent p of error ∝ n⁻ᵖ, where identified", ylim=(law.size - 0.5, -0.5))
    legend(figure)
    return figure
