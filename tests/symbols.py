"""Finds the symbols that a text leaves unexplained."""

import re

from attnlaws._report.captions import explained

#: A Greek or accented letter, or a Latin one that stands alone and is not the article.
SYMBOL = re.compile(r"[Α-ωᾱÀ-ÖØ-öø-ɏℓ][₀-₉]*|(?<![A-Za-z_'’%:.-])[B-Zb-z](?![A-Za-z_-])[₀-₉]*")


def unexplained(texts, symbols):
    return set(SYMBOL.findall(explained("\n".join(texts), symbols)[1]))
