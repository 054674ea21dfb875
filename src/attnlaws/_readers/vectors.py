"""Reads a table with one vector in each row, or an array of sequences of vectors."""

from pathlib import Path

import numpy as np

from attnlaws._readers.embeddings import TENSOR_FILES, read_arrays
from attnlaws._readers.errors import InputError, check_size, parsing
from attnlaws._readers.numbers import parse_number

MAX_BYTES = 10**9


def read_vectors(path: Path, dtype: type = np.float32) -> np.ndarray:
    """Return the only matrix in a NumPy, safetensors or PyTorch file, or a sheet's numbers."""
    with parsing(path, "a table of vectors"):
        check_size(path, path.stat().st_size, MAX_BYTES)
    binary = path.suffix.lower() in (".npy", ".npz", *TENSOR_FILES)
    rows = _only_array(path, ("tokens", "d")) if binary else _sheet(path)
    return _finite(path, rows, dtype, "vector")


def read_sequences(path: Path) -> np.ndarray:
    """Return the only array of shape (sequences, T, d) in a file, in float32."""
    with parsing(path, "an array of sequences"):
        check_size(path, path.stat().st_size, MAX_BYTES)
    return _finite(path, _only_array(path, ("sequences", "T", "d")), np.float32, "sequence")


def _finite(path: Path, rows: np.ndarray, dtype: type, row: str) -> np.ndarray:
    if rows.dtype.kind not in "iuf" or not rows.size:
        raise InputError(f"{path} holds no real numbers")
    with np.errstate(over="ignore"):
        rows = np.ascontiguousarray(rows, dtype)
    if (bad := np.flatnonzero(~np.isfinite(rows).reshape(len(rows), -1).all(axis=1))).size:
        raise InputError(f"{path}: {row} {bad[0] + 1} has a value that is NaN or infinite")
    return rows


def _only_array(path: Path, axes: tuple[str, ...]) -> np.ndarray:
    arrays = read_arrays(path)
    if len(found := [a for a in arrays.values() if getattr(a, "ndim", 0) == len(axes)]) != 1:
        shapes = {
            name or "its array": getattr(array, "shape", "a list")
            for name, array in list(arrays.items())[:6]
        }
        wanted = ", ".join(axes)
        raise InputError(f"{path} should hold one array of shape ({wanted}), but has {shapes}")
    return np.asarray(found[0])


def _sheet(path: Path) -> np.ndarray:
    """Titles and a header are passed over. After the first vector, every row must be one."""
    from attnlaws._readers.sheets import read_sheets

    if len(sheets := [sheet for sheet in read_sheets(path) if sheet[1]]) != 1:
        raise InputError(f"{path} should hold one table, but has {len(sheets)}")
    vectors: list[list[float | None]] = []
    sheet, rows = sheets[0]
    mark = "," if sheet.delimiter != "," and any("," in str(cell) for cell in rows[-1][1]) else "."
    for place, cells in rows:
        while cells[-1] in (None, ""):
            cells.pop()
        cells = str(cells[0]).split() if len(cells) == 1 else cells
        numbers = [parse_number(str(cell), mark) for cell in cells]
        words = len(numbers) < 2 or 2 * numbers.count(None) > len(numbers)
        if not vectors and (words or numbers == [*range(len(numbers))]):
            continue
        if numbers[0] is None and not vectors:
            shown = f"column 1 is {str(cells[0])[:20]!r}"
            raise InputError(f"{path}, {place}: {shown}, no number; leave out any column of names")
        if None in numbers:
            raise InputError(f"{path}, {place}: column {numbers.index(None) + 1} is no number")
        if vectors and len(numbers) != len(vectors[0]):
            raise InputError(f"{path}, {place} has {len(numbers)} values, not {len(vectors[0])}")
        vectors.append(numbers)
    if not vectors:
        raise InputError(f"{path} has no row of numbers")
    return np.array(vectors)
