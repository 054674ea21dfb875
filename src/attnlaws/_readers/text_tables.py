"""Tables in plain text: with a delimiter between their cells, or in Markdown."""

import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attnlaws._readers.errors import InputError
from attnlaws._readers.records import CUT_SHORT, Row, Sheet

#: The line under the header of a Markdown table.
MARKDOWN_RULE = re.compile(
    r"(?m)(?:^|(?<=\r))[ \t]*+\|?(?: *+:?-++:? *+\|)++(?: *+:?-++:?)?[ \t]*+(?:\r|$)"
)


def first_lines(text: str) -> list[str]:
    """Return the lines among which a header may stand."""
    return list(itertools.islice(filter(str.strip, io.StringIO(text[: 2**20], newline=None)), 200))


def _delimiter(text: str, wanted: Sequence[str]) -> str:
    """Judge it from the rows that follow the columns' names, as a title may hold any of them."""
    import clevercsv

    lines, words = first_lines(text), " ".join(wanted).casefold().split()
    headers = (i for i, line in enumerate(lines) if all(word in line.casefold() for word in words))
    dialect = clevercsv.Sniffer().sniff("".join(lines[next(headers, 0) :][:50]), list(",;\t|"))
    return (dialect and dialect.delimiter) or " "


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    """A log that is still being written may end within a line, which is then marked."""
    if delimiter == " ":  # NumPy puts a comment sign before its header.
        text = re.sub(r"(?m)^ *# *", "", text)
    last = text[max(map(text.rfind, "\r\n")) + 1 :].rpartition(delimiter)[2].lstrip()
    in_quotes = last.startswith('"') and last.count('"') == 1
    # Strict, because an unclosed quote would otherwise swallow the rows after it.
    lines = io.StringIO(text + '"' if in_quotes else text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    ending = deque[list[Any]](maxlen=4)
    try:
        for cells in filter(any, reader):
            ending.append(cells)
            yield f"row {reader.line_num}", cells
    except csv.Error as error:
        problem = f"{error}; check the quotes up to here"
        raise InputError(f"{path}, row {reader.line_num}: {problem}") from None
    open_ended = len(ending) > 3 and text[-1] not in "\r\n"
    if open_ended and (in_quotes or len(ending[3]) < min(map(len, [*ending][:3]))):
        ending[3][-1] = CUT_SHORT


def delimited_sheet(path: Path, text: str, wanted: Sequence[str]) -> Sheet:
    """Return the table of a CSV file or the like."""
    delimiter = _delimiter(text, wanted)
    return Sheet(_rows(path, text, delimiter), delimiter, delimiter)


def markdown_sheets(text: str) -> list[Sheet]:
    """Return each table under the heading above it. Prose and emphasis are passed over."""
    lines = re.sub(r"[*`]|\b__|__\b", "", text).splitlines()
    reader = csv.reader(lines, delimiter="|", quoting=csv.QUOTE_NONE, escapechar="\\")
    sheets, heading, rows = list[Sheet](), "", list[Row]()
    for cells in reader:
        line = lines[reader.line_num - 1].strip()
        if MARKDOWN_RULE.match(line) and rows:
            if not sheets or len(rows) > 1:
                rows = [rows.pop()]
                sheets.append(Sheet(rows, heading or f"table {len(sheets) + 1}", "|"))
            heading = ""
        elif len(cells) > 1:
            rows.append((f"row {reader.line_num}", cells[line.startswith("|") :]))
        elif line.startswith("#"):
            heading = line.strip("# ")
    return sheets
