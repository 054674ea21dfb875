"""Makes a figure show users' text as they wrote it, in whatever script."""

from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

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


def letter(figure: Figure) -> list[str]:
    """Give each text the fonts that it needs. Spell out, and name, what no font here can draw."""
    missing: set[str] = set()
    for text in figure.findobj(Text):
        families = {c: _family_with(c) for c in text.get_text() if not c.isascii()}
        if extra := sorted(set(filter(None, families.values())) - {_FONT}):
            text.set_fontfamily([_FONT, *extra])
        if lacking := {c for c, family in families.items() if family is None}:
            text.set_text(text.get_text().translate({ord(c): f"[U+{ord(c):04X}]" for c in lacking}))
            missing |= lacking
    if not missing:
        return []
    return [
        f"no installed font has {''.join(sorted(missing))[:10]}, so its code stands in its place; "
        "install one, such as Noto Sans CJK, and delete matplotlib's cache"
    ]
