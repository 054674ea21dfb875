"""Reads embeddings, with their mask and labels, from NumPy, safetensors or PyTorch files."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._readers.errors import InputError, check_size, parsing

MAX_BYTES = 8 * 10**9
TENSOR_FILES = (".safetensors", ".pt", ".pth", ".bin")
_NAMES = {
    "embeddings": ("embeddings", "hidden_states", "last_hidden_state"),
    "mask": ("mask", "attention_mask"),
    "labels": ("labels", "label"),
}


def read_arrays(path: Path) -> dict[str, Any]:
    """Return all arrays of a file by their names."""
    with parsing(path, "a NumPy, safetensors or PyTorch file of plain arrays"):
        check_size(path, path.stat().st_size, MAX_BYTES)
        if path.suffix.lower() in TENSOR_FILES:
            from attnlaws._readers.tensors import read_all

            return read_all(path)
        if not zipfile.is_zipfile(path):
            return {"": np.lib.format.open_memmap(path, mode="r")}
        with np.load(path, allow_pickle=False) as archive:
            check_size(path, sum(part.file_size for part in archive.zip.infolist()), MAX_BYTES)
            return {name: np.asarray(archive[name]) for name in archive.files}


def _pick(path: Path, arrays: dict[str, np.ndarray], role: str) -> str | None:
    found = [name for name in arrays if name.strip().casefold() in _NAMES[role]]
    if len(found) > 1:
        raise InputError(f"{path}: both {found[0]!r} and {found[1]!r} could be the {role}")
    return found[0] if found else None


def read_embeddings(
    path: Path, mask: Path | None, labels: Path | None
) -> tuple[dict[str, Any], list[str]]:
    """Return the arrays by role, and a note on each array of the file that was not used."""
    arrays = read_arrays(path)
    if (
        len(
            listed := [
                name
                for name in arrays
                if re.fullmatch(r"arr_\d+", name) and np.ndim(arrays[name]) == 2
            ]
        )
        > 2
    ):
        arrays["embeddings"] = [arrays.pop(name) for name in listed]  # As numpy.savez names a list.
    names = {role: _pick(path, arrays, role) for role in _NAMES}
    if names["embeddings"] is None:
        cubes = [
            name
            for name, array in arrays.items()
            if isinstance(array, list) or array.ndim == 3 or len(arrays) == 1
        ]
        if len(cubes) != 1:
            shapes = {
                name: getattr(array, "shape", "a list") for name, array in list(arrays.items())[:10]
            }
            raise InputError(
                f"{path}: name the (sequences, positions, d) array 'embeddings'; it has {shapes}"
            )
        names["embeddings"] = cubes[0]
    found = {role: arrays[name] for role, name in names.items() if name is not None}
    for role, own in (("mask", mask), ("labels", labels)):
        if own is not None:
            extra = read_arrays(own)
            name = next(iter(extra)) if len(extra) == 1 else _pick(own, extra, role)
            if name is None:
                raise InputError(f"{own} should hold one array, or one named {role!r}")
            found[role] = extra[name]
    notes = [f"the array {name!r} was not used" for name in arrays if name not in names.values()]
    return found, notes
