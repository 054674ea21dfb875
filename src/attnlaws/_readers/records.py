"""The rows of cells that every kind of table becomes, and how records with keys become rows."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

#: A row's place, such as "row 7", and its cells.
Row = tuple[str, list[Any]]
#: A place, and the values there by their keys. None stands for a line that is cut short.
Record = tuple[str, Mapping[str, Any] | None]
#: The last cell of a line that its writer did not finish.
CUT_SHORT = object()
#: In place of a column's name: use the column that is named like a learning rate, if there is one.
ANY_RATE = ""
# A sparse log can have hundreds of keys. All are named, but only so many others are kept.
_MOST_OTHERS = 12
_RATE = re.compile(r"(?<![a-z])lrs?(?![a-z])|learning.?rate|^rate$")
_RATE_SETTING = re.compile(
    r"(?<![a-z])(max|min|peak|base|init(ial)?|final|end|warm.?up|decay|scale|mult[a-z]*|ratio|"
    r"schedule|type|steps?|iters?)(?![a-z])"
)


class Sheet(NamedTuple):
    """One table of a file."""

    rows: Iterable[Row]
    title: str = ""
    #: What separates the cells, if the table is plain text.
    delimiter: str = ""
    #: What an empty cell may stand for.
    blank: str = "blank"
    notes: Sequence[str] = ()


def cell_text(cell: Any) -> str:
    """Return a cell as it would be typed."""
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15
    return "" if cell is None else " ".join(str(int(cell) if whole else cell).split())


def folded(cell: Any) -> str:
    """Return a name without the differences that do not matter."""
    return cell_text(cell).lstrip("#\ufeff").strip().casefold()


def names_a_rate(name: str) -> bool:
    """Tell whether a column may hold the current learning rate, rather than a setting of it."""
    return bool(_RATE.search(name := folded(name))) and not _RATE_SETTING.search(name)


def worth_keeping(name: str, wanted: Sequence[str], kept: int) -> bool:
    """Tell whether to read a further column, beside `kept` others."""
    rate = names_a_rate(name) and kept < 2 * _MOST_OTHERS
    return kept < _MOST_OTHERS or rate or folded(name) in map(folded, wanted)


def rows_of(records: Iterable[Record], wanted: Sequence[str]) -> Iterator[Row]:
    """Yield a header, which grows as new keys appear, and a row for each record."""
    header, kept, passed = list[str](), dict[str, int](), set[str]()
    yield "its keys", header
    for place, record in records:
        if record is None:
            yield place, [CUT_SHORT]
            continue
        cells: list[Any] = [None] * len(kept)
        for name, value in record.items():
            if name in kept:
                cells[kept[name]] = value
            elif name in passed:
                continue
            elif worth_keeping(name, wanted, len(kept)):
                kept[name] = len(cells)
                header.insert(len(cells), name)
                cells.append(value)
            else:
                passed.add(name)
                header.append(name)
        yield place, cells
