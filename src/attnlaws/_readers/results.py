"""Reads the files that attnlaws writes, and never takes a damaged one for good.

A file is netCDF4, followed by a seal: a mark and the CRC-32 of all bytes before it. netCDF's
libraries ignore the seal. A file without one, such as a copy saved by xarray, is checked against
the checksum of its numbers if it has that.

The bytes are read first and parsed from memory. So HDF5 never sees a file whose seal is broken,
and never locks one, which fails on many network file systems.
"""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from attnlaws._core.datasets import FIRST_INDEX, FORMAT_VERSION, Provenance
from attnlaws._core.machine import check_room
from attnlaws._core.results import Arrays, Table, Variable, values_of
from attnlaws._readers.upgrade import missing_variables, upgraded_settings

if TYPE_CHECKING:
    import xarray as xr

_MARK = b"attnlaws-crc32:"


class DamagedFileError(ValueError):
    """A result file that cannot be read."""


class Stored(NamedTuple):
    """A file's variables, without its index coordinates, and what produced them."""

    table: Table
    settings: Provenance

    @property
    def arrays(self) -> Arrays:
        return values_of(self.table)


def seal(content: bytes) -> bytes:
    """Return what follows a file's content."""
    return _MARK + b"%08x" % zlib.crc32(content)


def is_sealed(path: Path, content: bytes) -> bool:
    """Tell whether a file's bytes end in a seal. Raise DamagedFileError if that is broken."""
    start = content.rfind(_MARK, -len(seal(b"")))
    if start >= 0 and content[start:] != seal(content[:start]):
        raise DamagedFileError(f"{path} is damaged or cut short: it does not match its checksum")
    return start >= 0


def bears_checksum(path: Path) -> bool:
    """Tell whether a file is a result as attnlaws wrote it, and not one saved from `load`."""
    try:
        if is_sealed(path, path.read_bytes()):
            return True
        with _opened(path) as file:  # The first release had no seal.
            unsealed = hasattr(file, "checksum")
        return unsealed and bool(read(path))
    except ValueError:
        return False


def checksum(variables: Mapping[Any, Any]) -> int:
    """Return the CRC-32 of the numbers alone, which survives a copy through another program."""
    total = 0
    for name in sorted(set(variables) - set(FIRST_INDEX)):
        if (values := np.asarray(variables[name])).dtype.kind not in "UO":
            total = zlib.crc32(values.tobytes(), total)
    return total


class _UnusableError(ValueError):
    """A sound file that is not for this release."""


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import netCDF4

    content = path.read_bytes()
    is_sealed(path, content)
    try:
        with netCDF4.Dataset("result", memory=content) as file:
            if (version := getattr(file, "format_version", None)) is None:
                raise _UnusableError(
                    f"{path} was not written by attnlaws: it has no format_version"
                )
            if version > FORMAT_VERSION:
                raise _UnusableError(
                    f"{path} has format version {version}; update attnlaws to read it"
                )
            yield file
    except (_UnusableError, MemoryError):
        raise
    except Exception as error:  # The bytes are in memory, so only they can be at fault.
        cause = getattr(error, "strerror", None) or error
        raise DamagedFileError(f"{path} is damaged, cut short, or not netCDF4: {cause}") from None


def _verify(variables: Mapping[Any, Any], expected: Any) -> None:
    if expected is not None and expected != checksum(variables):
        raise ValueError("its values do not match their checksum")


def read(path: Path) -> Stored:
    """Return a file's content. Jobs do without xarray, whose import costs more than most reads."""
    with _opened(path) as file:
        file.set_auto_maskandscale(False)
        table = {}
        for name, variable in file.variables.items():
            if name not in FIRST_INDEX or variable.dtype is str:  # `head` may be a swept axis.
                values = np.asarray(variable[...])
                values = values.astype(bool) if values.dtype == np.int8 else values
                table[name] = Variable(
                    variable.dimensions, values, getattr(variable, "long_name", "")
                )
        _verify(values_of(table), getattr(file, "checksum", None))
        settings = upgraded_settings(json.loads(file.settings))
    return Stored(table | missing_variables(table, settings), settings)


def load(path: str | os.PathLike[str]) -> "xr.Dataset":
    """Read any netCDF file that attnlaws wrote into memory, and close it.

    The settings that produced it are in `attrs["settings"]`, as JSON.
    """
    check_room(f"reading {path}", 2 * os.path.getsize(path))
    import xarray as xr

    with _opened(Path(path)) as file:
        dataset = xr.open_dataset(xr.backends.NetCDF4DataStore(file)).load()
        dataset.set_close(None)
        # The checksum is dropped, as it would not hold for a changed copy.
        _verify(dataset.variables, dataset.attrs.pop("checksum", None))
        settings = upgraded_settings(json.loads(dataset.attrs["settings"]))
    table = {str(k): Variable((), v.values) for k, v in dataset.variables.items()}
    dataset.attrs["settings"] = json.dumps(settings)
    for name, (dims, values, meaning) in missing_variables(table, settings).items():
        dataset[name] = dims, values, {"long_name": meaning}
    # Encodings remembered from one file silently truncate values after a concat and a save.
    return dataset.drop_encoding()
