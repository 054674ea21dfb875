"""Writes CSV that a spreadsheet opens without running any of it."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def _cell(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, str) and re.match(r"\s*[-+=@]|[\t\r]", value):
        return value if _NUMBER.fullmatch(value) else f"'{value}"
    return value


def csv_bytes(rows: Iterable[Sequence[Any]]) -> bytes:
    """Text that could be a formula gets an apostrophe. Excel needs a BOM to read more than ASCII."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_cell, row) for row in rows)
    text = buffer.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")
