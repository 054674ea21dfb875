"""A claim's own figure: what each comparison measured, within what the claim allows."""

import io
from collections.abc import Sequence
from textwrap import fill

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from attnlaws._report.claims.checks import Check
from attnlaws._report.claims.claim import Claim
from attnlaws._report.style import COLOURS, GREY, STYLE, log_axis


def claim_figure(claim: Claim, checks: Sequence[Check]) -> Figure:
    """Number the comparisons from 1. The layout is fixed, since a report draws dozens of these."""
    figure = Figure(figsize=(4.6, 2.9))
    axes, x = figure.add_axes((0.21, 0.25, 0.77, 0.72)), np.arange(1, len(checks) + 1)
    measured, error, low, high, predicted = np.array([check[1:6] for check in checks], float).T
    passes = np.array([check.passes for check in checks])
    axes.plot(np.tile(x, 2), np.append(low, high), alpha=0)  # The limits belong in view.
    if np.isfinite(predicted).any():
        axes.plot(x, predicted, "_", color="black", markersize=9, label="predicted")
    marks = {"passes": (passes, "o", COLOURS[0]), "fails": (~passes, "X", COLOURS[1])}
    for label, (chosen, marker, shade) in marks.items():
        if (chosen := chosen & np.isfinite(measured)).any():
            reach = np.nan_to_num(error[chosen])
            axes.errorbar(x[chosen], measured[chosen], reach, fmt=marker, color=shade, label=label)
    if (lost := np.isnan(measured)).any():
        at_foot = axes.get_xaxis_transform()
        axes.plot(
            x[lost], 0 * x[lost] + 0.03, "x", color=COLOURS[1], transform=at_foot, label="no result"
        )
    values = np.concatenate([measured, low, high])
    if (values := values[np.isfinite(values)]).size and 0 < 30 * values.min() < values.max():
        log_axis(axes, "y")
    view = axes.get_ylim()
    low, high = np.clip([low, high], *view)
    axes.bar(x, high - low, 0.7, low, color=GREY, alpha=0.2, label="allowed")
    axes.set(xlim=(0.3, x[-1] + 0.7), ylim=view, xticks=x[:: 1 + x.size // 13])
    axes.set_xlabel("comparison, as numbered in the table", fontsize="small")
    axes.set_ylabel(fill(claim.compares, 38), fontsize="small")
    figure.legend(
        loc="lower center", ncols=5, columnspacing=0.8, handletextpad=0.3, borderaxespad=0
    )
    return figure


def claim_picture(claim: Claim, checks: Sequence[Check]) -> io.BytesIO:
    """Return that figure as a PNG file."""
    with matplotlib.rc_context(STYLE):
        claim_figure(claim, checks).savefig(content := io.BytesIO(), format="png")
    return content
