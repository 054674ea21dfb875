"""The figure of a user's own embeddings."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from attnlaws._report.style import COLOURS, legend, panels


def pooling_weights(result: xr.Dataset) -> Figure:
    """The positional correlation, the weights, and the held-out comparison."""
    figure, (matrix, weights, scores) = panels(3, width=3.7)
    length = result.sizes["position"]
    shown = (
        np.where(np.eye(length), np.nan, result["correlation"])
        if length > 1
        else result["correlation"]
    )
    limit = max(float(np.nanmax(np.abs(shown))), 1e-12)
    image = matrix.imshow(
        shown, cmap="PuOr_r", vmin=-limit, vmax=limit, extent=(0.5, length + 0.5, length + 0.5, 0.5)
    )
    figure.colorbar(image, label="correlation, off the diagonal")
    matrix.set(xlabel="position t", ylabel="position s")
    weights.plot(
        result["position"],
        result["weights"],
        "o-",
        markersize=2.5,
        color=COLOURS[0],
        label="estimated",
    )
    if "weights_from_end" in result:
        weights.plot(
            result["position"],
            result["weights_from_end"],
            "s-",
            markersize=2.5,
            color=COLOURS[5],
            label="estimated, counting from the end",
        )
    weights.axhline(1 / length, color=COLOURS[1], linestyle="--", label="mean")
    weights.set(xlabel="position t", ylabel="weight w")
    name = "accuracy" if "held_out_accuracy" in result else "gain"
    errors = result[f"{name}_uncertainty"].values
    scores.bar(result["pooling"].values, result[f"held_out_{name}"], yerr=errors, color=COLOURS[:6])
    scores.tick_params(axis="x", labelrotation=40)
    scores.set(xlabel="pooling", ylabel=f"held-out {name} ± s.e. against mean")
    legend(figure)
    return figure
