"""Reads embeddings, with their mask, labels and token ids, from a file or a folder of files."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attnlaws._readers.embedding_roles import ROLES, Sorted, by_name, natural, sort_arrays
from attnlaws._readers.errors import InputError, check_size, parsing

MAX_BYTES = 8 * 10**9
TENSOR_FILES = (".safetensors", ".pt", ".pth", ".bin")
_HDF5_FILES, _PARQUET_FILES = (".h5", ".hdf5", ".hdf"), (".parquet", ".pq")
_ARRAY_FILES = (".npy", ".npz", *TENSOR_FILES, *_HDF5_FILES, *_PARQUET_FILES)
_TABLE_FILES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx")


class Embeddings(NamedTuple):
    """What the files hold."""

    #: By role: "embeddings", and any of "mask", "labels" and "token_ids".
    arrays: dict[str, Any]
    #: The sequences' ids, if the files have any.
    ids: list[str] | None
    #: Whether the mask's name says which way round it is.
    trusted_mask: bool
    notes: list[str]


def read_arrays(path: Path, nested: bool = False) -> dict[str, Any]:
    """Return all arrays of a file by their names. `nested` is as for `tensors.read_all`."""
    with parsing(path, "a NumPy, safetensors, PyTorch, HDF5 or Parquet file of plain arrays"):
        check_size(path, path.stat().st_size, MAX_BYTES)
        if (suffix := path.suffix.lower()) in TENSOR_FILES:
            from attnlaws._readers.tensors import read_all

            found = read_all(path, nested)
            return by_name(found) if suffix == ".safetensors" else found
        if suffix in _HDF5_FILES:
            from attnlaws._readers.hdf5 import read_hdf5

            return read_hdf5(path, MAX_BYTES)
        if suffix in _PARQUET_FILES:
            from attnlaws._readers.parquet_arrays import read_parquet

            return read_parquet(path, MAX_BYTES)
        if not zipfile.is_zipfile(path):
            return {"": np.lib.format.open_memmap(path, mode="r")}
        with np.load(path, allow_pickle=False) as archive:
            check_size(path, sum(part.file_size for part in archive.zip.infolist()), MAX_BYTES)
            return {name: np.asarray(archive[name]) for name in archive.files}


def _is_label_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_FILES and path.stem.casefold() in ROLES["labels"]


def files_in(path: Path) -> list[Path]:
    """Return those files of a folder that are read, in the order of their names."""
    files = [
        file
        for file in (path.iterdir() if path.is_dir() else ())
        if file.suffix.lower() in _ARRAY_FILES or _is_label_table(file)
        if not file.name.startswith(".") and file.is_file()
    ]
    return sorted(files, key=lambda file: natural(file.name))


def _read(path: Path) -> dict[str, Any]:
    """A folder is read like one file, with each file's name in front of those of its arrays."""
    if not path.is_dir():
        return read_arrays(path, nested=True)
    if not (files := [file for file in files_in(path) if not _is_label_table(file)]):
        raise InputError(f"{path} has no file that ends in {', '.join(_ARRAY_FILES)}")
    check_size(path, sum(file.stat().st_size for file in files), MAX_BYTES)
    found: dict[str, Any] = {}
    stems: dict[str, Path] = {}
    for file in files:
        if stems.setdefault(file.stem, file) != file:
            raise InputError(f"{path} has both {stems[file.stem].name} and {file.name}; keep one")
        for name, array in read_arrays(file, nested=True).items():
            # A mapped file stays open, and only so many can be.
            own = np.array(array) if isinstance(array, np.memmap) and array.ndim < 3 else array
            found[f"{file.stem}/{name}".removesuffix("/arr_0").removesuffix("/")] = own
    return found


def _take_from(path: Path, role: str, found: Sorted) -> None:
    """Replace one role by the content of a file of its own."""
    if role == "labels" and path.suffix.lower() in _TABLE_FILES:
        from attnlaws._readers.label_tables import read_labels

        labels, matched = read_labels(path, found.count, found.ids)
        found.put(role, labels, by_order=not matched)
    else:
        found.take(path, _read(path), role)


def read_embeddings(
    path: Path,
    mask: Path | None = None,
    labels: Path | None = None,
    token_ids: Path | None = None,
    *,
    with_labels: bool = True,
) -> Embeddings:
    """Return the arrays by role, with notes on what was assumed or not used."""
    own = {"mask": mask, "token_ids": token_ids}
    if with_labels:
        own["labels"] = labels or next(filter(_is_label_table, files_in(path)), None)
    found = sort_arrays(path, _read(path), [role for role, file in own.items() if file is None])
    for role, file in own.items():
        if file is not None:
            _take_from(file, role, found)
    return Embeddings(found.arrays, found.ids, found.trusted_mask, found.notes)
