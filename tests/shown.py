"""Compares an example's output with what the manual shows of it.

The manual shows output in two ways:
- a `text` block right after the example, whose lines must all be printed, in that order;
- in Python, a comment of numbers after a `print`, as in `print(error)  # 0.117`.
"""

import re
from decimal import Decimal

_NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")
_COMMENT = re.compile(rf"print\(.*\)  # ((?:{_NUMBER.pattern},? *)+)$", re.MULTILINE)


def _agree(shown, printed):
    """Each has been rounded by up to half of its last digit. Counts must be equal."""
    if all(re.fullmatch(r"-?[\d,]+", text) for text in (shown, printed)):
        return shown == printed
    one, other = (Decimal(text.replace(",", "")) for text in (shown, printed))
    units = [Decimal(10) ** number.as_tuple().exponent for number in (one, other)]
    return abs(one - other) <= (units[0] + min(units)) / 2


def _same_numbers(shown, printed):
    expected, found = _NUMBER.findall(shown), _NUMBER.findall(printed)
    return len(expected) == len(found) and all(map(_agree, expected, found))


def _same_line(shown, printed):
    words = [_NUMBER.sub("#", line).split() for line in (shown, printed)]
    return words[0] == words[1] and _same_numbers(shown, printed)


def not_printed(code, text, output):
    """Return what an example's comments and its text block show, and its output lacks."""
    lacking = []
    for expected, same in (
        (_COMMENT.findall(code), _same_numbers),
        ([line for line in text.splitlines() if line.strip() not in ("", "...")], _same_line),
    ):
        lines = iter(output.splitlines())
        lacking += [shown for shown in expected if not any(same(shown, line) for line in lines)]
    return lacking
