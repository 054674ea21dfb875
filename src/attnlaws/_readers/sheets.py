"""Turns a CSV, TSV, JSON, xlsx or netCDF file into rows of cells."""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._readers.errors import InputError, check_size, parsing
from attnlaws._readers.records import CUT_SHORT, Row, json_readings
from attnlaws._readers.results import load
from attnlaws._readers.text import decode

MAX_BYTES = 300_000_000
MAX_ROWS = 1_000_000
#: The header may be this far down. It and the titles above it do not count as rows.
HEADER_ROWS = 100
#: A workbook's cell with a formula, but without its value.
UNCOMPUTED = object()


def readings(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, list[Row]]]:
    """Yield a file's tables: a text's under its delimiter, or a workbook's under their titles."""
    with parsing(path, "a table"), path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"\x89HDF"):
        yield "", _netcdf_rows(path, columns)
        return
    check_size(path, path.stat().st_size, MAX_BYTES)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or encrypted Excel file; save it as .xlsx or .csv")
    if start.startswith(b"PK\x03\x04"):
        yield from _workbook(path)
        return
    text = _decode(path)
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(
        r'\s*(\[\s*)?\{\s*"', text
    ):
        yield from json_readings(path, text, columns, MAX_ROWS + 1)
        return
    delimiter = _delimiter(text, columns)
    yield delimiter, _text_rows(path, text, delimiter)


def _delimiter(text: str, columns: Sequence[str]) -> str:
    """Judge it from the rows that follow the columns' names, as a title may hold any of them."""
    import clevercsv

    lines = list(itertools.islice(filter(str.strip, io.StringIO(text[: 2**20], newline=None)), 200))
    words = " ".join(columns).casefold().split()
    headers = [i for i, line in enumerate(lines) if all(word in line.casefold() for word in words)]
    sample = "".join(lines[headers[0] if headers else 0 :][:50])
    dialect = clevercsv.Sniffer().sniff(sample, list(",;\t|"))
    return (dialect and dialect.delimiter) or " "


def _decode(path: Path) -> str:
    text = decode(path.read_bytes(), ("utf_8", "utf_16", "cp1252"))
    if text is not None and "\0" not in text:
        return text.rstrip("\x1a")
    raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252, nor xlsx or netCDF")


def check_rows(path: Path, count: int) -> None:
    """Refuse a table with too many rows."""
    if count > MAX_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows")


def _limited(path: Path, rows: Iterator[Row]) -> list[Row]:
    filled = (row for row in rows if any(cell is not None and str(cell).strip() for cell in row[1]))
    kept = list(itertools.islice(filled, HEADER_ROWS + MAX_ROWS + 1))
    check_rows(path, len(kept) - HEADER_ROWS)
    return kept


def _text_rows(path: Path, text: str, delimiter: str) -> list[Row]:
    if delimiter == " ":  # NumPy puts a comment sign before its header.
        text = re.sub(r"(?m)^ *# *", "", text)
    last = text[max(map(text.rfind, "\r\n")) + 1 :].rpartition(delimiter)[2].lstrip()
    in_quotes = last.startswith('"') and last.count('"') == 1
    # Strict, because an unclosed quote would otherwise swallow the rows after it.
    lines = io.StringIO(text + '"' * in_quotes, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = _limited(path, ((f"row {reader.line_num}", cells) for cells in reader))
    except csv.Error as error:
        problem = f"{error}; check the quotes up to here"
        raise InputError(f"{path}, row {reader.line_num}: {problem}") from None
    widths = [len(cells) for _, cells in rows[-4:]]
    if len(rows) > 3 and text[-1] not in "\r\n" and (in_quotes or widths[3] < min(widths[:3])):
        rows[-1][1][-1] = CUT_SHORT
    return rows


def _workbook(path: Path) -> list[tuple[str, list[Row]]]:
    import openpyxl

    with parsing(path, "an xlsx workbook"), path.open("rb") as file:
        check_size(
            path, sum(part.file_size for part in zipfile.ZipFile(file).infolist()), MAX_BYTES
        )
        sheets = []
        books = (
            openpyxl.load_workbook(file, read_only=True, data_only=only) for only in (True, False)
        )
        for values, formulas in zip(*(book.worksheets for book in books), strict=True):
            for sheet in (values, formulas):
                sheet.reset_dimensions()  # Some programs write wrong ones, which would hide rows.
            both = itertools.islice(
                zip(values.iter_rows(), formulas.iter_rows(), strict=True), 2**20
            )
            rows = ((f"row {i}", [*map(_cell, *pair)]) for i, pair in enumerate(both, 1))
            sheets.append((values.title, _limited(path, rows)))
        return sheets


def _cell(stored: Any, written: Any) -> Any:
    """A formula that gave empty text has the type of text, and is just blank."""
    lacking = written.data_type == "f" and stored.value is None and stored.data_type == "n"
    return UNCOMPUTED if lacking else stored.value


def _netcdf_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    """Flatten the named variables over their dimensions, with `status` if the file has one."""
    check_size(path, path.stat().st_size, 7 * MAX_BYTES)
    data = load(path)
    by_case = {str(name).casefold(): str(name) for name in data.variables}
    names = [by_case.get(column.strip().casefold()) for column in columns]
    if None in names:
        return [("header", list(by_case.values()))]
    dims = list(dict.fromkeys(str(dim) for name in names for dim in data[name].dims))
    if loose := [
        dim for dim in dims if dim not in names and dim != "repeat" and data.sizes[dim] > 1
    ]:
        raise InputError(
            f"{path}: the curve also varies with {loose[0]}; use it in `by` or `where`"
        )
    prefix = next((p for p in ("theory_", "curve_") if str(names[-1]).startswith(p)), "")
    names += (
        [f"{prefix}status"] if f"{prefix}status" in data and f"{prefix}status" not in names else []
    )
    sizes = {dim: data.sizes[dim] for dim in dims}
    arrays = [
        data[name].variable.set_dims(sizes).values
        for name in names
        if set(data[name].dims) <= set(dims)
    ]
    rows = (
        (
            ", ".join(f"{d}[{i}]" for d, i in zip(dims, at, strict=True)),
            [np.asarray(a[at]).item() for a in arrays],
        )
        for at in np.ndindex(*sizes.values())
    )
    return [
        (
            "header",
            [
                str(name).removeprefix(prefix) if name == f"{prefix}status" else name
                for name in names
            ],
        ),
        *_limited(path, rows),
    ]
