"""Chooses a study's figures, and refuses those that it could not draw."""

import difflib
import re
from typing import Any, NamedTuple

from attnlaws._config.schema import Chosen, Study
from attnlaws._core.settings import digest
from attnlaws._core.validation import Document, Place
from attnlaws._models.registry import MODELS
from attnlaws._report.entries import Offer
from attnlaws._report.registry import REPORTS


class Swept(NamedTuple):
    """A study's axes, those of numbers, the x axis, and its validated points."""

    axes: list[str]
    numeric: list[str]
    x: str | None
    points: list[Any]


def plan_figures(
    document: Document, place: Place, study: Study, swept: Swept
) -> dict[str, dict[str, Any] | None]:
    """Return each figure by its name, with its x, y and by or color unless the model defines it."""
    if study.figures is None:
        theory_beside = MODELS[study.model].theory_beside
        trained = [
            p for p in swept.points if p.repeats or theory_beside(p.training).follows_training
        ]
        offer = _offer(study, swept, trained)
        return {
            name: None
            for name, kind in REPORTS[study.model].figures.items()
            if len(swept.points) <= kind.default_up_to and not kind.lacking(offer)
        }
    figures: dict[str, dict[str, Any] | None] = {}
    for index, figure in enumerate(study.figures):
        try:
            figures |= (
                _named(study, swept, figure)
                if isinstance(figure, str)
                else _chosen(study, swept, figure)
            )
        except ValueError as error:
            raise document.error((*place, "figures", index), str(error)) from None
    return figures


def _offer(study: Study, swept: Swept, points: list[Any]) -> Offer:
    return Offer(swept.numeric, swept.x, bool(study.fit), lambda t: any(map(t.holds, points)))


def _named(study: Study, swept: Swept, figure: str) -> dict[str, Any]:
    if figure not in (kinds := REPORTS[study.model].figures):
        raise ValueError(
            f"{figure!r} is no figure; choose from {', '.join(kinds)}, or give x and y"
        )
    if lacking := kinds[figure].lacking(_offer(study, swept, swept.points)):
        raise ValueError(f"{figure} needs {lacking}")
    return {figure: None}


def _check_names(
    role: str, names: list[str], what: str, choices: list[str], axes: list[str]
) -> None:
    for name in (name for name in names if name not in choices):
        close = difflib.get_close_matches(name, choices) or [a for a in axes if a in choices]
        advice = f"; try {', '.join(close)}" if close else ""
        raise ValueError(f"{role}: {name!r} is no {what} of this study{advice}")


def _file_name(name: str) -> str:
    return re.sub(r"\W", "-", name if len(name) < 100 else f"{name[:90]}_{digest(name)[:6]}")


def _chosen(study: Study, swept: Swept, figure: Chosen) -> dict[str, Any]:
    model = MODELS[study.model]
    predicted = model.predicted_quantities()
    known = model.measurement.quantities() | model.comparison.quantities() | predicted
    known |= {f"theory_{name}": quantity for name, quantity in predicted.items()}
    if not (x := figure.x or swept.x or next(iter(swept.axes), None)):
        raise ValueError("needs an x, as the study sweeps nothing")
    if figure.color is not None:
        _check_names("color", [figure.color], "quantity", list(known), [])
        return _heat_map(figure, x, figure.color, [*swept.axes, *known[figure.color].dims])
    dims = [*swept.axes, *{dim for quantity in known.values() for dim in quantity.dims}]
    _check_names("x", [x], "axis or quantity", [*dims, *known], swept.axes)
    _check_names("y", figure.y, "quantity", list(known), [])
    _check_names("by", figure.by or [], "axis", dims, swept.axes)
    if x in (figure.by or ()):
        raise ValueError(f"{x} cannot be both x and by")
    name = "_by_".join([f"{'_and_'.join(figure.y)}_vs_{x}", *(figure.by or ())])
    return {_file_name(name): {"x": x, "y": figure.y, "by": figure.by}}


def _heat_map(figure: Chosen, x: str, color: str, dims: list[str]) -> dict[str, Any]:
    if len(figure.y) > 1 or figure.by:
        raise ValueError("a heat map takes one y and no by; its other axes get panels")
    _check_names("x", [x], "axis", dims, dims)
    _check_names("y", figure.y, "axis", dims, dims)
    if x in figure.y:
        raise ValueError(f"{x} cannot be both x and y")
    name = _file_name(f"{color}_over_{x}_and_{figure.y[0]}")
    return {name: {"x": x, "y": figure.y, "color": color}}
