"""Chooses a study's figures, and refuses those that it could not draw."""

import difflib
import re
from typing import Any, NamedTuple

from attnlaws._config.figures import FIGURE_KINDS, TRAITS
from attnlaws._config.schema import Chosen, Study
from attnlaws._core.settings import digest
from attnlaws._core.validation import Document, Place
from attnlaws._models.registry import MODELS


class Swept(NamedTuple):
    """A study's axes, those of numbers, the x axis, and its validated points."""

    axes: list[str]
    numeric: list[str]
    x: str | None
    points: list[Any]


def plan_figures(
    document: Document, place: Place, study: Study, swept: Swept
) -> dict[str, dict[str, Any] | None]:
    """Return each figure by its name, with its x, y and by unless the model defines it."""
    if study.figures is None:
        watched = any(
            getattr(p.training, "snapshots", 0) and p.extras.repeats for p in swept.points
        )
        names = list(FIGURE_KINDS[study.model])[: bool(swept.x)] + ["spectra"] * (
            len(swept.points) <= 12
        )
        return dict.fromkeys(names + ["snapshots"] * watched + ["scaling"] * bool(study.fit))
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


def _named(study: Study, swept: Swept, figure: str) -> dict[str, Any]:
    if figure not in (kinds := FIGURE_KINDS[study.model]):
        raise ValueError(
            f"{figure!r} is no figure; choose from {', '.join(kinds)}, or give x and y"
        )
    needs = kinds[figure].needs
    # An axis that a figure names cannot also be the x axis that it asks for.
    named = set(swept.numeric) - ({swept.x} if {"x", "fit"} & set(needs) else set())
    for need in needs:
        if need in TRAITS:
            met, what = any(map(TRAITS[need].holds, swept.points)), need
        elif need in ("x", "fit"):
            met, what = (
                (bool(swept.x), "a sweep over numbers")
                if need == "x"
                else (bool(study.fit), "a fit")
            )
        else:
            met, what = need in named, f"its own axis of numbers for {need}"
        if not met:
            raise ValueError(f"{figure} needs {what}")
    return {figure: None}


def _chosen(study: Study, swept: Swept, figure: Chosen) -> dict[str, Any]:
    model = MODELS[study.model]
    known = (
        model.measurement.quantities()
        | model.comparison.quantities()
        | model.prediction.quantities()
    )
    known |= {
        f"theory_{name}": quantity for name, quantity in model.prediction.quantities().items()
    }
    dims = [*swept.axes, *{dim for quantity in known.values() for dim in quantity.dims}]
    if not (x := figure.x or swept.x or next(iter(swept.axes), None)):
        raise ValueError("needs an x, as the study sweeps nothing")
    for role, names, choices in (
        ("x", [x], [*dims, *known]),
        ("y", figure.y, known),
        ("by", figure.by or [], dims),
    ):
        for name in (name for name in names if name not in choices):
            close = difflib.get_close_matches(name, choices) or (swept.axes if role != "y" else [])
            what = {"x": "axis or quantity", "y": "quantity", "by": "axis"}[role]
            raise ValueError(
                f"{role}: {name!r} is no {what} of this study"
                + f"; try {', '.join(close)}" * bool(close)
            )
    if x in (figure.by or ()):
        raise ValueError(f"{x} cannot be both x and by")
    name = "_by_".join([f"{'_and_'.join(figure.y)}_vs_{x}", *(figure.by or ())])
    name = re.sub(r"\W", "-", name if len(name) < 100 else f"{name[:90]}_{digest(name)[:6]}")
    return {name: {"x": x, "y": figure.y, "by": figure.by}}
