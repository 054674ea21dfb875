"""The figure of a model's thresholds."""

import numpy as np
from matplotlib.figure import Figure

from attnlaws._report.style import COLOURS, log_axis, number, panels, words


def on_one_axis(found: dict[str, float], setting: str) -> Figure:
    """Return a row for each named value of a setting."""
    figure, (axes,) = panels(1, height=0.6 + 0.28 * len(found))
    values = np.array(list(found.values()))
    axes.plot(
        np.where(np.isfinite(values), values, np.nan), range(len(found)), "o", color=COLOURS[0]
    )
    texts = [f"{text}: {number(v) if np.isfinite(v) else 'never'}" for text, v in found.items()]
    axes.set_yticks(range(len(found)), texts)
    axes.set(xlabel=words(setting))
    axes.set_ylim(len(found) - 0.5, -0.5)
    axes.grid(axis="y", linewidth=0.4)
    if 0 < 10 * values.min() < values[np.isfinite(values)].max():
        log_axis(axes, "x")
    else:
        axes.set_xlim(0, 1.05 * axes.get_xlim()[1])
    return figure
