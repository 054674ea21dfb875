"""A few sentences on a study, computed from its results."""

import re
from typing import Any

import numpy as np

from attnlaws._core.results import BUDGET_SPENT, NO_THEORY, Arrays

_HEADLINE = {"attention": "test_error", "pooling": "top_eigenvalue"}
_MOST_CAVEATS, _MOST_FITS = 12, 12


def reading(summary: Arrays, settings: dict[str, Any], fit: Arrays | None) -> list[str]:
    """Return them line by line."""
    if "reading" in summary:
        return summary["reading"].item().splitlines()
    solved = np.ravel(summary["theory_status"])
    lines = [f"Theory: {np.sum(solved == 'converged')} of {solved.size} points converged."]
    for flag, words in (
        ("competing_minima", "have competing minima"),
        ("inexact", "are marked inexact"),
    ):
        if count := np.sum(summary.get(f"theory_{flag}", 0)):
            lines[0] += f" {count} {words}."
    if count := np.sum(solved == NO_THEORY):
        lines[0] += f" {count} have no theory."
    caveats = np.unique(np.append(summary.get("caveat", ""), summary.get("theory_caveat", "")))
    # Of caveats that differ only in their numbers, one stands for all.
    parts = (part for text in caveats for part in text.split("; ") if part)
    reasons = {re.sub(r"\d[\d,.]*", "", part): part for part in parts}.values()
    lines += [f"Caveats: {'; '.join(list(reasons)[:_MOST_CAVEATS])}."] * bool(reasons)
    if "status" in summary:
        good, name = summary["status"] == "converged", _HEADLINE[settings["model"]]
        lines.append(
            f"Simulation: {good.sum()} of {np.sum(summary['status'] != 'not run')} runs converged."
        )
        if count := np.sum(summary["status"] == BUDGET_SPENT):
            lines[-1] += f" {count} ended at their budget of steps."
        usable = good.any(axis=-1) & (np.asarray(summary["theory_status"]) == "converged")
        if usable.any():
            means = (
                np.where(good, summary[name], 0).sum(axis=-1)[usable] / good.sum(axis=-1)[usable]
            )
            predicted = np.asarray(summary[f"theory_{name}"])[usable]
            gaps = np.abs(means - predicted)
            lines[-1] += (
                f" Their mean {name.replace('_', ' ')} is {gaps.mean():.2g} from the theory "
                f"on average, and at most {gaps.max():.2g}, "
                f"where the theory gives {predicted[gaps.argmax()]:.3g}."
            )
    return lines + (_fit_lines(fit, settings) if fit else [])


def _fit_lines(fit: Arrays, settings: dict[str, Any]) -> list[str]:
    axes, lines = [axis for axis in settings["axes"] if axis != settings["x"]], []
    for index in list(np.ndindex(np.shape(fit["law_exponent"])))[:_MOST_FITS]:
        one = {name: np.asarray(values)[index] for name, values in fit.items() if name not in axes}
        parts = [f"{axis} = {fit[axis][i]}" for axis, i in zip(axes, index, strict=True)]
        for prefix, source in (("theory_", "fitted to the theory"), ("", "measured on training")):
            if one.get(f"{prefix}identified"):
                value, low, high = (one[f"{prefix}exponent{end}"] for end in ("", "_low", "_high"))
                parts.append(f"{source} {value:.3f} (95% interval {low:.3f} to {high:.3f})")
            elif f"{prefix}reason" in one:
                parts.append(f"{source} not identified ({one[f'{prefix}reason']})")
        parts += [f"law {one['law_exponent']:.3f}"] if np.isfinite(one["law_exponent"]) else []
        lines.append(f"Exponent: {'; '.join(parts)}.")
    return lines
