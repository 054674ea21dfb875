"""Makes a figure show users' text as they wrote it, in whatever script."""

from functools import cache

from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

_FONT = "DejaVu Sans"


@cache
def _family_with(character: str) -> str | None:
    """Return an installed font that has a character, the usual one if it does."""
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda f: (f.name != _FONT, f.name))
    for font in fonts:
        regular = font.style == "normal" and font.weight in (400, "normal")
        if regular and "Last Resort" not in font.name and _has(font.fname, character):
            return font.name
    return None


def _has(file: str, character: str) -> bool:
    try:
        return bool(font_manager.get_font(file).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # The font was removed, or is not one that can be drawn.
        return False


def _needs(text: str) -> dict[str, str | None]:
    return {c: _family_with(c) for c in text if not c.isascii()}


def _literal(text: str) -> str:
    """Return the text with no dollar that could start mathematics, and no letter that no font has."""
    codes = {ord(c): f"[U+{ord(c):04X}]" for c, family in _needs(text).items() if family is None}
    return text.translate(codes | {ord("$"): r"\$"})


def letter(figure: Figure) -> list[str]:
    """Make each text literal, with the fonts that it needs. Name what no font here can draw.

    Whatever is added to the figure later may hold mathematics, as in any other.
    """
    # Ticks take their texts from a formatter each time they are drawn.
    worded = {
        axis: [label.get_text() for label in axis.get_ticklabels()]
        for axis in figure.findobj(Axis)
        if isinstance(axis.get_major_locator(), FixedLocator)
    }
    missing: set[str] = set()
    for text in set(figure.findobj(Text)):
        families = _needs(text.get_text())
        if extra := sorted(set(filter(None, families.values())) - {_FONT}):
            text.set_fontfamily([_FONT, *extra])
        missing |= {c for c, family in families.items() if family is None}
        text.set_text(_literal(text.get_text()))
    for axis, labels in worded.items():
        if (literal := [*map(_literal, labels)]) != labels:
            axis.set_ticklabels(literal)
    if not missing:
        return []
    return [
        f"no installed font has {''.join(sorted(missing))[:10]}, so its code stands in its place; "
        "install one, such as Noto Sans CJK, and delete matplotlib's cache"
    ]
