"""A few sentences on a study, computed from its results."""

import re
from collections import Counter
from typing import Any

import numpy as np

from attnlaws._core.results import BUDGET_SPENT, NO_THEORY, Arrays
from attnlaws._report.registry import REPORTS

_MOST_CAVEATS, _MOST_FITS = 12, 12


def reading(summary: Arrays, settings: dict[str, Any], fit: Arrays | None) -> list[str]:
    """Return them line by line."""
    if "reading" in summary:
        return summary["reading"].item().splitlines()
    lines = [_theory(summary), _caveats(summary), _runs(summary, settings)]
    return [*filter(None, lines), *(_fit_lines(summary, settings, fit) if fit else [])]


def _once_each(summary: Arrays, prefix: str, name: str) -> Counter[Any]:
    """Count the values of a variable. Points that share a result count it once."""
    keys = np.ravel(summary[f"{prefix}key"])
    values = np.broadcast_to(np.ravel(summary.get(prefix + name, 0)), keys.shape)
    return Counter({key: value for key, value in zip(keys, values, strict=True) if key}.values())


def _theory(summary: Arrays) -> str:
    solved = _once_each(summary, "theory_", "status")
    remarks = {
        "Minima compete at {}.": _once_each(summary, "theory_", "competing_minima")[True],
        "It is marked as inexact at {}.": _once_each(summary, "theory_", "inexact")[True],
        "There is no theory at {}.": solved[NO_THEORY],
    }
    first = f"Theory: {solved['converged']:,} of {solved.total():,} points converged."
    return " ".join(
        [first, *(text.format(f"{count:,}") for text, count in remarks.items() if count)]
    )


def _caveats(summary: Arrays) -> str:
    caveats = np.unique(np.append(summary.get("caveat", ""), summary.get("theory_caveat", "")))
    # Of caveats that differ only in their numbers, one stands for all.
    parts = (part for text in caveats for part in text.split("; ") if part)
    reasons = list({re.sub(r"\d[\d,.]*", "", part): part for part in parts}.values())
    return f"Caveats: {'; '.join(reasons[:_MOST_CAVEATS])}." if reasons else ""


def _runs(summary: Arrays, settings: dict[str, Any]) -> str:
    if "status" not in summary:
        return "Nothing was simulated."
    report, ends = REPORTS[settings["model"]], _once_each(summary, "", "status")
    text = (
        f"{report.runs_are.capitalize()}: {ends['converged']:,} of {ends.total():,} runs converged."
    )
    if count := ends[BUDGET_SPENT]:
        text += f" {count:,} ended at their budget of steps."
    good, name = summary["status"] == "converged", report.main_quantity
    usable = good.any(axis=-1) & (np.asarray(summary["theory_status"]) == "converged")
    if usable.any():
        means = np.where(good, summary[name], 0).sum(axis=-1)[usable] / good.sum(axis=-1)[usable]
        predicted = np.asarray(summary[f"theory_{name}"])[usable]
        gaps = np.abs(means - predicted)
        text += (
            f" Their mean {name.replace('_', ' ')} is {gaps.mean():.2g} from the theory on average, "
            f"and at most {gaps.max():.2g}, where the theory gives {predicted[gaps.argmax()]:.3g}."
        )
    return text


def _law(law: float, regimes: np.ndarray) -> list[str]:
    """A fit outside a law's window has only an effective exponent, so say where its points lie."""
    if np.isfinite(law):
        return [f"the paper's law gives {law:.3f}"]
    names = ", ".join(sorted(set(regimes) - {""}))
    return [f"this fit is set beside no law, and the curve's regimes are: {names}"] if names else []


def _fit_lines(summary: Arrays, settings: dict[str, Any], fit: Arrays) -> list[str]:
    axes, lines = [axis for axis in settings["axes"] if axis != settings["x"]], []
    regimes = summary.get("theory_regime", np.full(np.shape(summary["settings"]), ""))
    regimes = np.moveaxis(regimes, settings["axes"].index(settings["x"]), -1)
    curves = list(np.ndindex(np.shape(fit["law_exponent"])))
    for index in curves[:_MOST_FITS]:
        one = {name: np.asarray(values)[index] for name, values in fit.items() if name not in axes}
        parts = [f"{axis} = {fit[axis][i]}" for axis, i in zip(axes, index, strict=True)]
        for prefix, source in (("", "measured on training"), ("theory_", "fitted to the theory")):
            if one.get(f"{prefix}identified"):
                value, low, high = (one[f"{prefix}exponent{end}"] for end in ("", "_low", "_high"))
                parts.append(f"{source} {value:.3f} (95% interval {low:.3f} to {high:.3f})")
            elif f"{prefix}reason" in one:
                parts.append(f"{source} not identified ({one[f'{prefix}reason']})")
        law = _law(float(one["law_exponent"]), regimes[index])
        lines.append(f"Exponent: {'; '.join(parts + law)}.")
    if len(curves) > _MOST_FITS:
        lines.append(f"The exponents of all {len(curves):,} curves are in the study's fit.nc.")
    return lines
