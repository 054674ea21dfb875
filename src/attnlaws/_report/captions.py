"""What is written under a figure: its caption, and the meaning of the symbols on it."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from attnlaws._report.entries import FigureKind
from attnlaws._report.registry import REPORTS

#: For the marks that many figures have, by a part of their entry in the legend.
MARKS = {
    "the theory": "Solid lines are the theory, which sees none of the runs.",
    "expected range": "A light band is where the mean of many runs should lie at this finite d.",
    "cells: predicted": "Cells are the theory.",
    "cells: from the runs": "Cells come from the runs; a number is their mean.",
    "dots: mean": "Dots are means over the runs on the same scale, so a dot that agrees with the "
    "theory has the colour of its cell.",
    "mean ± s.e.": "Points are means over the runs, each on its own random data, with one "
    "standard error.",
    "theory inexact": "Crosses mark where the theory is known to be approximate.",
}
SYMBOLS = {
    "s.e.": "standard error",
    "r.m.s.": "root mean square",
}
_LATIN, _INDEX = "A-Za-z", "₀-₉"


class Notes(NamedTuple):
    """What stands under one figure. It is kept in the figure's PNG file."""

    caption: str
    symbols: dict[str, str]

    def as_metadata(self) -> dict[str, str]:
        return {"Description": self.caption, "Symbols": json.dumps(self.symbols)}

    @classmethod
    def from_metadata(cls, metadata: Mapping[Any, Any]) -> Self:
        return cls(metadata["Description"], json.loads(metadata["Symbols"]))


def _sentence(names: str) -> str:
    return names[0].upper() + names[1:].replace("_", " ")


def kind_of(study: Mapping[str, Any], figure: str) -> FigureKind:
    """Return a figure's entry, given a study's instructions or its summary's settings."""
    report = REPORTS[study["model"]]
    if figure in report.figures:
        return report.figures[figure]
    chosen = study["chosen"][figure]
    if color := chosen.get("color"):
        caption = f"{color} over {chosen['x']} and {chosen['y'][0]}."
        return FigureKind("heat_map:heat_map", _sentence(caption), shows=(color,))
    colours = f", with a colour for each {' and '.join(chosen['by'])}" if chosen["by"] else ""
    caption = f"{', '.join(chosen['y'])} against {chosen['x']}{colours}."
    return FigureKind("chosen:chosen", _sentence(caption), shows=tuple(chosen["y"]))


def caption(kind: FigureKind, legend: Iterable[str]) -> str:
    """Return the caption, with a sentence on each kind of mark that the figure really has."""
    entries = "\n".join(legend)
    marks = MARKS | dict(kind.marks)
    return " ".join([kind.caption, *(text for key, text in marks.items() if key in entries)])


def _pattern(symbol: str) -> str:
    """A symbol is not part of a word, and S is not S₀. A term may have a capital or a plural."""
    before = f"(?<![{_LATIN}])" if symbol[0].isascii() else ""
    after = f"(?![{_LATIN}{_INDEX}])" if symbol[-1].isascii() else f"(?![{_INDEX}])"
    is_term = re.search("[a-z]{4}", symbol)
    return before + (f"(?i:{re.escape(symbol)})s?" if is_term else re.escape(symbol)) + after


def explained(text: str, symbols: Mapping[str, str]) -> tuple[dict[str, str], str]:
    """Return the meanings of the symbols in a text, and the text without them."""
    found, symbols = set(), SYMBOLS | dict(symbols)
    for symbol in sorted(symbols, key=len, reverse=True):
        text, count = re.subn(_pattern(symbol), " ", text)
        if count:
            found.add(symbol)
    return {symbol: meaning for symbol, meaning in symbols.items() if symbol in found}, text
