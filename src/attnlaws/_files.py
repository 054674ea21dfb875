"""Reads and writes result files, so that a crash or a full disk never leaves half of one."""

import json
import os
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from attnlaws._quantities import FIRST_INDEX, QUANTITIES, SCOPED, Record

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
#: Variables by name, each with its dimensions.
Table = dict[str, tuple[tuple[str, ...], Any]]
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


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
    """Write JSON in one step."""
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content), encoding="utf-8")


def read_json(path: Path) -> Any:
    """Return a JSON file's content, or None if it is missing or damaged."""
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return None


def as_table(record: Record, scope: str = "") -> Table:
    """Give a record's variables their dimensions."""
    known = QUANTITIES | SCOPED.get(scope, {})
    return {name: (known[name].dims, np.asarray(value)) for name, value in record.items()}


def _indexed(table: Table) -> Table:
    sizes = {
        d: n for dims, data in table.values() for d, n in zip(dims, np.shape(data), strict=True)
    }
    indices: Table = {
        dim: ((dim,), np.arange(size) + FIRST_INDEX[dim])
        for dim, size in sizes.items()
        if dim in FIRST_INDEX
    }
    return indices | table


def _meaning(name: str, settings: Mapping[str, Any]) -> dict[str, str]:
    plain = name if name in QUANTITIES else name.removeprefix("theory_").removeprefix("curve_")
    found = SCOPED.get(settings.get("model", ""), {}).get(plain) or QUANTITIES.get(plain)
    return {"long_name": found.meaning} if found else {}


@cache
def _versions() -> str:
    names = ("attnlaws", "numpy", "scipy", "torch", "netCDF4")
    return json.dumps({name: metadata.version(name) for name in names})


def _attributes(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "settings": json.dumps(settings),
        "versions": _versions(),
    }


def to_dataset(table: Table, settings: Mapping[str, Any]) -> "xr.Dataset":
    """Return what `load` would give after `write`."""
    import xarray as xr

    variables = {
        name: (*entry, _meaning(name, settings)) for name, entry in _indexed(table).items()
    }
    return xr.Dataset(variables, attrs=_attributes(settings))


def _checksum(variables: Mapping[Any, Any]) -> int:
    """HDF5 checks its own structure, but not the numbers in it."""
    total = 0
    for name in sorted(set(variables) - set(FIRST_INDEX)):
        if (values := np.asarray(variables[name])).dtype.kind not in "UO":
            total = zlib.crc32(values.tobytes(), total)
    return total


def _verify(path: Path, variables: Mapping[Any, Any], checksum: Any) -> None:
    if checksum is not None and checksum != _checksum(variables):
        raise DamagedFileError(f"{path} is damaged: its values do not match their checksum")


def write(path: Path, table: Table, settings: Mapping[str, Any]) -> None:
    """Write a netCDF4 file. Jobs do without xarray, whose import costs more than most writes."""
    import netCDF4

    # HDF5 reports a full disk obscurely or crashes on it, so it only ever writes to memory.
    file = netCDF4.Dataset("result", "w", memory=1)
    file.setncatts(
        _attributes(settings) | {"checksum": _checksum({k: v for k, (_, v) in table.items()})}
    )
    created = []
    for name, (dims, values) in _indexed(table).items():
        values, attributes = np.asarray(values), _meaning(name, settings)
        for dim, size in zip(dims, values.shape, strict=True):
            if dim not in file.dimensions:
                file.createDimension(dim, size)
        if values.dtype == bool:
            values, attributes = values.astype(np.int8), attributes | {"dtype": "bool"}
        text = values.dtype.kind in "UO"
        variable = file.createVariable(name, str if text else values.dtype, dims)
        variable.setncatts(attributes)
        created.append((variable, values.astype(object) if text else values))
    for variable, values in created:  # Defining everything first spares a flush per variable.
        if values.size:
            variable[...] = values.item() if values.dtype == object and not values.ndim else values
    content = file.close()
    with replacing(path) as temporary:
        temporary.write_bytes(content[: _declared_size(bytes(content[:48]))])


def _declared_size(header: bytes) -> int | None:
    """Return the file size that an HDF5 superblock promises."""
    if len(header) < 48 or not header.startswith(_HDF5_SIGNATURE):
        return None
    first = 40 if header[8] == 0 else 28
    return int.from_bytes(header[first : first + 8], "little")


def is_whole(path: Path) -> bool:
    """Tell, from 48 bytes, whether a result file exists and has not been cut short."""
    try:
        with path.open("rb") as file:
            size = _declared_size(file.read(48))
            return size is not None and os.fstat(file.fileno()).st_size >= size
    except FileNotFoundError:
        return False


class DamagedFileError(ValueError):
    """A result file that cannot be read."""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    path.open("rb").close()  # A missing or forbidden file is not a damaged one.
    if not is_whole(path):
        raise DamagedFileError(f"{path} is cut short, or is not a netCDF4 file")
    try:
        yield
    except (OSError, RuntimeError, AttributeError) as error:
        raise DamagedFileError(f"{path} is damaged: {error}") from None


def _check_format(path: Path, version: Any) -> None:
    if version is None:
        raise ValueError(f"{path} was not written by attnlaws: it has no format_version")
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}; update attnlaws to read it")


def read(path: Path) -> tuple[Record, dict[str, Any]]:
    """Return a file's variables, without its index coordinates, and its settings."""
    import netCDF4

    with _reading(path), netCDF4.Dataset(path) as file:
        _check_format(path, getattr(file, "format_version", None))
        file.set_auto_maskandscale(False)
        record = {}
        for name, variable in file.variables.items():
            if name not in FIRST_INDEX:
                values = np.asarray(variable[...])
                values = values.astype(bool) if values.dtype == np.int8 else values
                record[name] = values
        _verify(path, record, getattr(file, "checksum", None))
        return {k: v if v.ndim else v.item() for k, v in record.items()}, json.loads(file.settings)


def load(path: str | os.PathLike[str]) -> "xr.Dataset":
    """Read any netCDF file that attnlaws wrote into memory, and close it.

    The settings that produced it are in `attrs["settings"]`, as JSON.
    """
    import xarray as xr

    path = Path(path)
    with _reading(path):
        dataset = xr.load_dataset(path, engine="netcdf4")
    _check_format(path, dataset.attrs.get("format_version"))
    # The checksum is dropped, as it would not hold for a changed copy.
    _verify(path, dataset.variables, dataset.attrs.pop("checksum", None))
    # Encodings remembered from one file silently truncate values after a concat and a save.
    return dataset.drop_encoding()
