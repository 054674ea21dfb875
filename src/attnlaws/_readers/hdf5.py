"""Reads the arrays of an HDF5 file."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from attnlaws._readers.embedding_roles import ROLES, by_name
from attnlaws._readers.errors import InputError, check_size


def _values(dataset: Any) -> Any:
    if h5py.check_string_dtype(dataset.dtype):
        return np.asarray(dataset.asstr()[()]).astype(str)
    values = np.asarray(dataset[()])
    return list(values) if values.dtype == object else values  # Rows of unequal length.


def read_hdf5(path: Path, limit: int) -> dict[str, Any]:
    """Return every dataset under its path, with any label in its attributes as "path/label".

    Links are not followed, so nothing outside the file is read.
    """
    items: dict[str, Any] = {}
    with h5py.File(path, "r", locking=False) as file:
        file.visititems(items.__setitem__)
        datasets = {
            name: item for name, item in by_name(items).items() if isinstance(item, h5py.Dataset)
        }
        for name, dataset in datasets.items():
            if dataset.external or dataset.is_virtual:
                raise InputError(f"{path}: {name} lies in other files; copy it into this one")
        check_size(path, sum(d.nbytes for d in datasets.values() if d.shape is not None), limit)
        found = {name: _values(d) for name, d in datasets.items() if d.shape is not None}
        for name, item in items.items():
            for key in filter(item.attrs.__contains__, ROLES["labels"]):
                if not np.ndim(label := item.attrs[key]):
                    found[f"{name}/{key}"] = np.asarray(label)
    return found
