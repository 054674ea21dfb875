"""A checkpoint's results in plain words."""

import numpy as np

from attnlaws._analyses.checkpoint.seen.reading import advice, evidence
from attnlaws._analyses.checkpoint.settings import CheckpointSettings
from attnlaws._analyses.checkpoint.sources import reads_text
from attnlaws._core.results import Arrays
from attnlaws._rmt.null import LEVEL

#: The variables of a series that are not by checkpoint.
_SHARED = ("layer_name", "rank", "share")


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
    return [*lines, wider] if rejected else lines


def _against_baseline(found: Arrays, total: int) -> list[str]:
    change, directions = np.nan_to_num(found["relative_change"]), found["directions"]
    grown = int(np.sum(np.isnan(found["relative_change"]) & (directions > 0)))
    lines = (
        [f"{grown} of {total} heads differ from a baseline in which they are zero."]
        if grown
        else []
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


def _next_step(found: Arrays, architecture: str, s: CheckpointSettings) -> str:
    if reads_text(architecture) and s.circuit == "qk":
        gain = "changes matter" if s.baseline else "heads can be narrowed"
        return (
            f"To learn which {gain}, add --text FILE: weights alone do not show what a head uses."
        )
    if s.baseline:
        return "Look first at the heads that changed most, which are named below."
    return "Use this to compare heads and checkpoints, not to choose cuts: it ignores their inputs."


def _over_time(arrays: Arrays, order: np.ndarray, unit: str) -> list[str]:
    shown = order[np.unique(np.linspace(0, order.size - 1, 6).round().astype(int))]

    def listed(what: str, values: np.ndarray) -> str:
        steps = arrays["checkpoint_step"]
        return f"{what}: {', '.join(f'{values[i]:.0f} at {unit} {steps[i]}' for i in shown)}."

    if "rank_needed" in arrays:
        return [listed("Median rank needed", np.nanmedian(arrays["rank_needed"], axis=(1, 2)))]
    if "outliers" in arrays:
        return [listed("Outliers in all heads", np.nansum(arrays["outliers"], axis=(1, 2)))]
    return []


def reading(arrays: Arrays, architecture: str, unit: str, s: CheckpointSettings) -> list[str]:
    """Say what to do, and then why. A series is read at its last step; `unit` names a step."""
    series, later, found = [], [], arrays
    if "checkpoint_step" in arrays:
        order = np.argsort(steps := arrays["checkpoint_step"])
        found = {k: v if k in _SHARED else v[order[-1]] for k, v in arrays.items()}
        series = [
            f"{steps.size} checkpoints, from {unit} {steps.min()} to {steps.max()}. At the last:"
        ]
        later = _over_time(arrays, order, unit)
    layers, heads, size = found["singular_values"].shape
    total = int(np.isfinite(found["effective_rank"]).sum())
    gone = (
        f", less {layers * heads - total} that are pruned or absent"
        if total < layers * heads
        else ""
    )
    model = (
        f"{architecture}: {layers} layers of {heads} heads{gone}, each with {size} singular values."
    )
    if "rank_needed" in found:
        first, *others = advice(found, s.tolerance)  # The report shows the first line alone.
        lines = [" ".join([*series, first]), *others, model, *evidence(found)]
    else:
        lines = [_next_step(found, architecture, s), *series, model]
    if "outliers" in found:
        lines += _against_null(found, total)
    elif "relative_change" in found:
        lines += _against_baseline(found, total)
    return lines + later
