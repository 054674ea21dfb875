"""Numbers as people write them in tables."""

import re

_SUFFIXES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "G": 1e9, "T": 1e12, "%": 1e-2}
_SPACES = " '’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}_"
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{FULLWIDTH FULL STOP}\N{FULLWIDTH COMMA}", "-.,")
_SCIENTIFIC = re.compile(r"[-+]?\d\.\d+[eE][-+]?\d+")


def _pattern(decimal: str) -> re.Pattern[str]:
    marks = _SPACES + ("," if decimal == "." else ".")
    whole = rf"\d+|[1-9]\d{{0,2}}(?P<mark>[{marks}])\d{{3}}(?:(?P=mark)\d{{3}})*"
    return re.compile(
        rf"(?P<sign>[-+]?)(?=[{decimal}]?\d)(?P<whole>{whole})?(?:[{decimal}](?P<part>\d*))?"
        rf"(?P<power>[eE][-+]?\d+)?\s?(?P<suffix>[{''.join(_SUFFIXES)}]?)"
    )


_PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}


def parse_number(text: str, decimal: str) -> float | None:
    """Return the value of `1e6`, `1,000,000`, `1M` and the like under one decimal mark, or None."""
    text = text.strip().lstrip("'").translate(_SIGNS)
    # A point before an exponent groups no thousands.
    found = _PATTERNS["." if _SCIENTIFIC.fullmatch(text) else decimal].fullmatch(text)
    if not found:
        return None
    digits = re.sub(r"\D", "", found["whole"] or "0")
    plain = f"{found['sign']}{digits}.{found['part'] or 0}{found['power'] or ''}"
    return float(plain) * _SUFFIXES[found["suffix"]]


def parse_count(text: str, decimal: str = ".") -> float | None:
    """The same for a size or a budget, where `30m` can only be millions and `7b` billions."""
    return parse_number(re.sub(r"(?<=[\d\s])([mbgt])n?\s*$", lambda s: s[1].upper(), text), decimal)
