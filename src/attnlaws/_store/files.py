"""Writes files, so that a crash or a full disk never leaves half of one."""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._core.datasets import attributes, indexed
from attnlaws._core.results import Table, values_of
from attnlaws._readers.results import checksum, seal


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a unique temporary name, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    """Write JSON in one step, unless the file holds it already."""
    text = json.dumps(content).encode()
    if not (path.is_file() and path.read_bytes() == text):
        with replacing(path) as temporary:
            temporary.write_bytes(text)


def read_json(path: Path) -> Any:
    """Return a JSON file's content, or None if it is missing or damaged."""
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None


def write(path: Path, table: Table, settings: Mapping[str, Any]) -> None:
    """Write a sealed netCDF4 file."""
    import netCDF4

    # HDF5 reports a full disk obscurely or crashes on it, so it only ever writes to memory.
    file = netCDF4.Dataset("result", "w", memory=1)
    file.setncatts(attributes(settings) | {"checksum": checksum(values_of(table))})
    created: list[tuple[Any, np.ndarray]] = []
    for name, (dims, values, meaning) in indexed(table).items():
        described = {"long_name": meaning} if meaning else {}
        for dim, size in zip(dims, values.shape, strict=True):
            if dim not in file.dimensions:
                file.createDimension(dim, size)
        if values.dtype == bool:
            values, described = values.astype(np.int8), described | {"dtype": "bool"}
        text = values.dtype.kind in "UO"
        variable = file.createVariable(name, str if text else values.dtype, dims)
        variable.setncatts(described)
        created.append((variable, values.astype(object) if text else values))
    for variable, values in created:  # Defining everything first spares a flush per variable.
        if values.size:
            variable[...] = values
    content = bytes(file.close())
    with replacing(path) as temporary, temporary.open("wb") as output:
        # The image is padded with zeros to a multiple of 64 kB. As a hole, they take no space.
        output.write(content.rstrip(b"\0"))
        output.seek(len(content))
        output.write(seal(content))
