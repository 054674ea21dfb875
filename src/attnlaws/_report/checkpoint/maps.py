"""What the figures of checkpoints share: a map of all heads, and a choice of a few."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from attnlaws._report.style import GREY


def draw_map(axes: Axes, result: xr.Dataset, values: xr.DataArray, label: str) -> None:
    """Colour each head by a number."""
    image = axes.imshow(values, aspect="auto", cmap="cividis")
    if np.isfinite(values).any():
        axes.figure.colorbar(image, label=label)
    else:
        text = f"{label}:\nnot defined for any head"
        axes.text(0.5, 0.5, text, ha="center", color=GREY, transform=axes.transAxes)
    layers = result.sizes["layer"]
    shown = np.arange(0, layers, 1 + layers // 20)
    axes.set_yticks(shown, result["layer_name"].values[shown])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="head", ylabel="layer")


def map_height(result: xr.Dataset) -> float:
    """Return the inches that a map needs."""
    return min(2.4 + 0.06 * result.sizes["layer"], 8)


def spread_of(result: xr.Dataset, key: np.ndarray) -> dict[str, xr.Dataset]:
    """Return up to six heads by their names, evenly spaced in the order of a rising key."""
    order = key.argsort(axis=None)[: max(np.isfinite(key).sum(), 1)]
    chosen = order[np.unique(np.linspace(0, order.size - 1, 6).round().astype(int))]
    places = (divmod(int(flat), result.sizes["head"]) for flat in chosen)
    return {
        f"layer {result['layer_name'].values[layer]}, head {head}": result.isel(
            layer=layer, head=head
        )
        for layer, head in places
    }
