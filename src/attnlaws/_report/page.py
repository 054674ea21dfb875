"""The HTML report: one file, with its figures inside, that needs no network."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import yaml

from attnlaws._core.results import BUDGET_SPENT, NO_THEORY, Arrays
from attnlaws._readers.results import read
from attnlaws._report.claims import check_claims
from attnlaws._report.claims.evidence import LEAST_DIM, LEAST_REPEATS, Evidence
from attnlaws._store import files

_MOST_CAVEATS = 6
_HEADLINE = {"attention": "test_error", "pooling": "top_eigenvalue"}
_MOST_FITS = 12


class _AsTyped(yaml.SafeDumper):
    """A config's numbers are kept as text, and are shown without the quotes that would say so."""

    def choose_scalar_style(self) -> Any:
        self.event.implicit = (True, True)  # type: ignore[union-attr]
        return super().choose_scalar_style()


def _reading(summary: Arrays, settings: dict[str, Any], fit: Arrays | None) -> list[str]:
    """Return a few sentences on a study, computed from its results."""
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
    reasons = dict.fromkeys(part for text in caveats for part in text.split("; ") if part)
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
        for prefix, source in (("theory_", "theory"), ("", "training")):
            if one.get(f"{prefix}identified"):
                value, low, high = (one[f"{prefix}exponent{end}"] for end in ("", "_low", "_high"))
                parts.append(f"{source} {value:.3f} (95% interval {low:.3f} to {high:.3f})")
            elif f"{prefix}reason" in one:
                parts.append(f"{source} not identified ({one[f'{prefix}reason']})")
        parts += [f"law {one['law_exponent']:.3f}"] if np.isfinite(one["law_exponent"]) else []
        lines.append(f"Exponent: {'; '.join(parts)}.")
    return lines


def write_page(
    folders: Sequence[Path], output: Path, failed: Mapping[str, str] | None = None
) -> None:
    """Write the report on the studies in the given folders, naming those that `failed` and why."""
    evidence, studies = Evidence(), []
    for folder in folders:
        stored = read(folder / "summary.nc")
        summary, settings = stored.arrays, stored.settings
        fit = read(folder / "fit.nc").arrays if settings.get("fit") else None
        evidence.add(summary, settings, fit)
        config = {key: value for key, value in settings["config"].items() if key != "description"}
        text = yaml.dump(
            config, Dumper=_AsTyped, sort_keys=False, allow_unicode=True, default_flow_style=None
        )
        pictures = sorted((folder / "figures").glob("*.png"))
        studies.append(
            {
                "name": settings["name"],
                "description": settings["description"],
                "reading": _reading(summary, settings, fit),
                "settings": text,
                "figures": {
                    path.stem: base64.b64encode(path.read_bytes()).decode() for path in pictures
                },
            }
        )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("attnlaws", "_report"), autoescape=True
    )
    page = templates.get_template("page.html").render(
        studies=studies,
        failed=failed or {},
        rows=check_claims(evidence),
        least_dim=LEAST_DIM,
        least_repeats=LEAST_REPEATS,
    )
    with files.replacing(output) as temporary:
        temporary.write_text(page, encoding="utf-8")
