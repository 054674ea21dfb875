import fcntl

import netCDF4
import numpy as np
import pytest
import xarray as xr

from attnlaws import load
from attnlaws._core.datasets import to_dataset
from attnlaws._core.results import Variable, values_of
from attnlaws._readers.results import read
from attnlaws._store import files

RECORD = {
    "converged": True,
    "steps": 2**53 + 1,
    "regime": "größe",
    "susceptibility": np.inf,
    "eigenvalues": np.array([1e-60, 0.0]),
    "edges": np.array([]),
}
DIMS = {"eigenvalues": ("mode",), "edges": ("edge",)}
TABLE = {k: Variable(DIMS.get(k, ()), np.asarray(v), f"about {k}") for k, v in RECORD.items()}


@pytest.fixture
def path(tmp_path):
    files.write(tmp_path / "result.nc", TABLE, {"seed": 1})
    return tmp_path / "result.nc"


def test_values_come_back_unchanged_through_both_readers(path):
    table, settings = read(path)
    np.testing.assert_equal(values_of(table), values_of(TABLE))
    assert settings == {"seed": 1}
    assert load(path).identical(to_dataset(TABLE, settings))
    assert load(path).converged.dtype == bool


def test_loaded_files_can_be_joined_and_saved_without_loss(path, tmp_path):
    longer = load(path).assign(regime="a much longer name", steps=1.5)
    xr.concat([load(path), longer], "run", data_vars="all").to_netcdf(tmp_path / "both.nc")
    both = load(tmp_path / "both.nc")
    assert (both.regime[1], both.steps[1]) == ("a much longer name", 1.5)


def test_a_file_that_is_open_elsewhere_can_be_replaced(path):
    with xr.open_dataset(path) as reader:
        files.write(path, {"steps": Variable((), np.asarray(7))}, {})
        assert reader.steps == 2**53 + 1
    assert load(path).steps == 7


def test_a_failed_write_leaves_the_old_file_alone(path):
    with pytest.raises(OSError, match="full"), files.replacing(path) as temporary:
        temporary.write_text("half")
        raise OSError("full")
    assert list(path.parent.iterdir()) == [path]
    assert load(path).converged


@pytest.mark.parametrize("kept", [0, 20, 1000, -1])
def test_truncation_is_noticed(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match="cut short"):
        load(path)


@pytest.mark.parametrize(
    ("attrs", "cause"), [({}, "not written by attnlaws"), ({"format_version": 99}, "update")]
)
def test_foreign_and_future_files_are_refused(tmp_path, attrs, cause):
    xr.Dataset({"a": 1}, attrs=attrs).to_netcdf(tmp_path / "other.nc")
    with pytest.raises(ValueError, match=cause):
        load(tmp_path / "other.nc")


@pytest.mark.parametrize("reader", [load, read])
def test_a_changed_number_is_noticed(path, reader):
    path.write_bytes(path.read_bytes().replace(np.float64(1e-60).tobytes(), bytes(8)))
    with pytest.raises(ValueError, match="checksum"):
        reader(path)


@pytest.mark.parametrize("reader", [read, load])
def test_no_flipped_byte_is_read_as_good(path, reader):
    content, rng = path.read_bytes(), np.random.default_rng(0)
    for place in [0, len(content) - 1, *rng.integers(len(content), size=200)]:
        flipped = bytearray(content)
        flipped[place] ^= 1 << rng.integers(8)
        path.write_bytes(flipped)
        with pytest.raises(ValueError, match=r"result\.nc is damaged"):
            reader(path)


@pytest.mark.parametrize("reader", [read, load])
def test_reading_takes_no_lock_so_a_refused_lock_is_not_taken_for_damage(path, reader):
    with path.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        reader(path)
        with pytest.raises(OSError, match="HDF"):  # What HDF5 itself makes of that file.
            netCDF4.Dataset(path)
