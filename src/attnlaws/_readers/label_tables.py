"""Reads the sequences' labels from a table: by their ids, or else in their order."""

import json
import unicodedata
from pathlib import Path

import numpy as np

from attnlaws._readers.embedding_roles import ROLES
from attnlaws._readers.errors import InputError, check_size, parsing
from attnlaws._readers.records import Row, cell_text, folded
from attnlaws._readers.sheets import HEADER_ROWS, MAX_BYTES, read_sheets
from attnlaws._readers.text import decode

_LABEL_COLUMNS = (*ROLES["labels"], "class", "category", "target")


def _text(cell: object) -> str:
    return unicodedata.normalize("NFKC", cell_text(cell))


def _one_spelling(path: Path, labels: list[str]) -> np.ndarray:
    """Single letters may well be classes in both cases, but words hardly are."""
    spellings: dict[str, str] = {}
    for label in labels:
        if (first := spellings.setdefault(label.casefold(), label)) != label and len(label) > 1:
            raise InputError(f"{path} has the labels {first!r} and {label!r}; are they one class?")
    return np.array(labels)


def _rows(path: Path) -> list[Row]:
    """Return the file's one table. JSON may also be a list of labels, or map ids to labels."""
    if path.suffix.lower() == ".json":
        with parsing(path, "JSON"):
            check_size(path, path.stat().st_size, MAX_BYTES)
            content = json.loads(decode(path.read_bytes()))
            pairs = list(content.items() if isinstance(content, dict) else zip(content))
        if not any(isinstance(pair[-1], dict | list) for pair in pairs):
            return [(f"entry {number}", list(pair)) for number, pair in enumerate(pairs, 1)]
    if len(sheets := [rows for _, rows in read_sheets(path) if rows]) != 1:
        raise InputError(f"{path} should hold one table of labels, but has {len(sheets)}")
    return sheets[0]


def _table(path: Path) -> tuple[list[str], list[tuple[str, list[str]]]]:
    """Return the header, if a row names the labels' column, and the rows below it."""
    rows = [(place, list(map(_text, cells))) for place, cells in _rows(path)]
    for index, (_, cells) in enumerate(rows[:HEADER_ROWS]):
        # A label may itself be called "target", but then it comes more than once.
        names = set(map(folded, cells)) & set(_LABEL_COLUMNS)
        if names and not any(names & set(map(folded, later)) for _, later in rows[index + 1 :]):
            return list(map(folded, cells)), rows[index + 1 :]
    return [], rows


def _label(path: Path, place: str, cells: list[str], header: list[str], skip: int | None) -> str:
    if header:
        column = next(header.index(name) for name in _LABEL_COLUMNS if name in header)
        others = cells[column : column + 1]
    else:
        others = [cell for index, cell in enumerate(cells) if cell and index != skip]
    if len(others) > 1:
        raise InputError(f"{path}, {place} has several cells; name the labels' column `label`")
    if not any(others):
        raise InputError(f"{path}, {place} has no label")
    return others[0]


def read_labels(path: Path, count: int, ids: list[str] | None) -> tuple[np.ndarray, bool]:
    """Return the labels of `count` sequences, and whether they were found by their ids."""
    header, rows = _table(path)
    ids = list(map(_text, ids or ()))
    known = set(ids)
    width = max((len(cells) for _, cells in rows), default=0)
    matches = [len(known & {c[i] for _, c in rows if i < len(c)}) for i in range(width)]
    # Labels such as 0 and 1 may happen to be ids too, but they are few.
    if not ids or 2 * max(matches, default=0) <= count:
        if ids and set(header) & set(ROLES["ids"]):
            raise InputError(f"{path}: its ids are not those of the sequences, such as {ids[0]!r}")
        rows = rows[1:] if not header and len(rows) == count + 1 else rows
        if len(rows) != count:
            raise InputError(f"{path} has {len(rows)} labels, but there are {count} sequences")
        return _one_spelling(path, [_label(path, *row, header, None) for row in rows]), False
    column, found = int(np.argmax(matches)), dict[str, str]()
    for place, cells in rows:
        if column < len(cells) and (key := cells[column]) in known:
            label = _label(path, place, cells, header, column)
            if found.setdefault(key, label) != label:
                raise InputError(
                    f"{path}, {place}: {key!r} has the labels {found[key]!r} and {label!r}"
                )
    if missing := [key for key in ids if key not in found]:
        raise InputError(f"{path} has no label for {missing[0]!r} ({len(missing)} lack one)")
    return _one_spelling(path, [found[key] for key in ids]), True
