"""Turns a file's bytes into text."""

from collections.abc import Sequence

import charset_normalizer


def decode(raw: bytes, encodings: Sequence[str]) -> str | None:
    """Return the text in the first of the encodings that fits, or None."""
    # No threshold: a table of symbols and digits is text, however little it looks like language.
    found = charset_normalizer.from_bytes(
        raw, cp_isolation=list(encodings), threshold=1e9, preemptive_behaviour=False
    )
    # The library's own favourite takes some UTF-8 tables for Windows-1252.
    fitting = {name: match for match in found for name in match.could_be_from_charset}
    return next((str(fitting[name]) for name in encodings if name in fitting), None)
