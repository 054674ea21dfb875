"""A checkpoint's results in plain words."""

import numpy as np

from attnlaws._core.results import Arrays
from attnlaws._rmt.null import LEVEL


def _place(arrays: Arrays, flat: int) -> str:
    layer, head = np.unravel_index(flat, arrays["effective_rank"].shape[-2:])
    return f"layer {arrays['layer_name'][layer]}, head {head}"


def _against_null(found: Arrays, total: int) -> list[str]:
    ranks, outliers = found["effective_rank"], np.nan_to_num(found["outliers"]).astype(int)
    rejected = int(np.sum(found["bulk_p_value"] < LEVEL))
    lines = [
        f"Effective rank: median {np.nanmedian(ranks):.1f}; lowest {np.nanmin(ranks):.1f}, in "
        f"{_place(found, int(np.nanargmin(ranks)))}.",
        f"{np.count_nonzero(outliers)} of {total} heads have values beyond the edge of random weights "
        f"({outliers.sum()} in all); chance would flag {LEVEL:.0%} of heads.",
        f"In {rejected} of {total} heads the remaining values do not fit random weights either.",
    ]
    wider = "There an outlier shows a wider spectrum than random, not a distinct learned feature."
    return lines + [wider] * bool(rejected)


def _against_baseline(found: Arrays, total: int) -> list[str]:
    change, directions = np.nan_to_num(found["relative_change"]), found["directions"]
    grown = int(np.sum(np.isnan(found["relative_change"]) & (directions > 0)))
    lines = [f"{grown} of {total} heads differ from a baseline in which they are zero."] * bool(
        grown
    )
    if not (moved := change > 0).any():
        return lines or ["No head differs from the baseline."]
    most = [
        f"{_place(found, flat)} by {change.flat[flat]:.1%} in {directions.flat[flat]:.0f}"
        for flat in np.argsort(-change, axis=None)[: min(3, moved.sum())]
    ]
    return [
        f"{moved.sum()} of {total} heads differ from the baseline, by a median of "
        f"{np.median(change[moved]):.1%} of their norm, "
        f"in {np.median(directions[moved]):.0f} directions.",
        f"Most changed: {'; '.join(most)}.",
        *lines,
    ]


def reading(arrays: Arrays, architecture: str, unit: str) -> list[str]:
    """A series is read at its last step, with how its outliers came about; `unit` names a step."""
    lines, found = [], arrays
    if "checkpoint_step" in arrays:
        order = np.argsort(steps := arrays["checkpoint_step"])
        found = {k: v if k == "layer_name" else v[order[-1]] for k, v in arrays.items()}
        lines.append(
            f"{steps.size} checkpoints, from {unit} {steps.min()} to {steps.max()}. At the last:"
        )
    (layers, heads, size), total = (
        found["singular_values"].shape,
        int(np.isfinite(found["effective_rank"]).sum()),
    )
    gone = f", less {layers * heads - total} that are pruned or absent" * (total < layers * heads)
    lines.append(
        f"{architecture}: {layers} layers of {heads} heads{gone}, each with {size} singular values."
    )
    lines += (_against_null if "outliers" in found else _against_baseline)(found, total)
    if "checkpoint_step" in arrays and "outliers" in arrays:
        counts = np.nansum(arrays["outliers"], axis=(1, 2))
        shown = order[np.unique(np.linspace(0, order.size - 1, 6).round().astype(int))]
        listed = ", ".join(f"{counts[i]:.0f} at {unit} {steps[i]}" for i in shown)
        lines.append(f"Outliers in all heads: {listed}.")
    return lines
