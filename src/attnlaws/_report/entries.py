"""How a model registers its figures, captions, symbols and claims.

Planning reads these entries, so they name their functions as "folder.file:function", under
`_report/`, and import nothing that draws.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, NamedTuple


def resolved(name: str) -> Any:
    """Import what an entry names."""
    return resolve_name(f"attnlaws._report.{name}")


class Trait(NamedTuple):
    """What at least one of a study's points must have, and the variable that its summary then has."""

    what: str
    holds: Callable[[Any], bool]
    variable: str


class Offer(NamedTuple):
    """What a study, planned or finished, has for a figure to draw on."""

    numeric_axes: Sequence[str]
    x: str | None
    fit: bool
    has: Callable[[Trait], bool]


@dataclass(frozen=True)
class FigureKind:
    """One figure."""

    #: A function of a `View`; for an analysis, of its result.
    draw: str
    #: What it shows, whatever the results. Marks that may be missing go under `marks`.
    caption: str
    #: "fit", an "x" axis, another axis by its name, or a `Trait`.
    needs: tuple[str | Trait, ...] = ()
    #: The quantities that it sets beside their theory. Claims on them link to it.
    shows: tuple[str, ...] = ()
    #: Sentences that join the caption if an entry of the legend contains their key.
    marks: Mapping[str, str] = field(default_factory=dict)
    #: Symbols and terms that the model lacks, or that mean something else here.
    symbols: Mapping[str, str] = field(default_factory=dict)
    #: A study that names no figures gets this one if it has at most so many points.
    default_up_to: float = 0
    #: Whether an analysis with these options, as the user gave them, gets it.
    when: Callable[[Mapping[str, Any]], object] = lambda options: True

    def lacking(self, offer: Offer) -> str:
        """Return the first of its needs that a study does not meet, or nothing."""
        # An axis that a figure names cannot also be the x axis that it asks for.
        taken = offer.x if {"x", "fit"} & set(self.needs) else None
        for need in self.needs:
            if isinstance(need, Trait):
                met, what = offer.has(need), need.what
            elif need == "x":
                met, what = bool(offer.x), "a sweep over numbers"
            elif need == "fit":
                met, what = offer.fit, "a fit"
            else:
                met = need in offer.numeric_axes and need != taken
                what = f"its own axis of numbers for {need}"
            if not met:
                return what
        return ""


class Single(NamedTuple):
    """The figure of a result that is no prediction, run or summary, such as thresholds."""

    name: str
    draw: str


@dataclass(frozen=True)
class ModelReport:
    """All that this layer knows of one model or analysis."""

    #: By name, with the most telling one first.
    figures: Mapping[str, FigureKind]
    #: What its symbols and terms mean. The report lists under each figure those that are on it.
    symbols: Mapping[str, str]
    #: What it is about, for a reader who knows nothing of it. The report opens with this.
    title: str = ""
    about: str = ""
    #: An SVG file under `_report/` that shows the model.
    picture: str = ""
    #: The axis labels of its settings and quantities, and the letters of settings in a legend.
    words: Mapping[str, str] = field(default_factory=dict)
    letters: Mapping[str, str] = field(default_factory=dict)
    #: What a setting means, where its label would not tell a newcomer.
    meanings: Mapping[str, str] = field(default_factory=dict)
    #: The quantity that `plot` draws if no y is named, and that a study's text sums up.
    main_quantity: str = ""
    #: What its runs are called in a legend.
    runs_are: str = "simulation"
    #: Whether runs with these training settings tend to something else than its static theory.
    ends_elsewhere: Callable[[Any], object] = lambda training: False
    #: A tuple of `Claim`s.
    claims: str = ""
    #: By a variable that only such a result has.
    singles: Mapping[str, Single] = field(default_factory=dict)
    #: The figure that suits a result better than the first one, if any does.
    preferred: Callable[[Any], str | None] = lambda result: None

    def figures_for(self, options: Mapping[str, Any]) -> list[str]:
        """Return the figures of an analysis with these options."""
        return [name for name, kind in self.figures.items() if kind.when(options)]
