"""Reads the scalars of TensorBoard's event files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attnlaws._readers.errors import InputError, check_size, parsing
from attnlaws._readers.records import Record, Sheet, folded, rows_of

#: Images and histograms may share the files, and are passed over.
MAX_BYTES = 2_000_000_000
# A record stands between its length and two checksums.
_FRAME_BYTES = 16


def event_files(path: Path) -> list[Path]:
    """Return a file, or the event files under a folder. Their names put them in order of time."""
    return sorted(p for p in path.rglob("*tfevents*") if p.is_file()) if path.is_dir() else [path]


def _scalars(file: Path, notes: list[str]) -> Iterator[tuple[Any, str, float]]:
    from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
    from tensorboard.compat.proto import types_pb2 as types
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.util.tensor_util import make_ndarray

    numbers = (types.DT_HALF, types.DT_FLOAT, types.DT_DOUBLE, types.DT_INT32, types.DT_INT64)
    left = file.stat().st_size
    with parsing(file, "a TensorBoard event file"):
        for raw in RawEventFileLoader(str(file)).Load():
            left -= len(raw) + _FRAME_BYTES
            event = Event.FromString(raw)
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    yield event, value.tag, value.simple_value
                elif value.tensor.dtype in numbers and not value.tensor.tensor_shape.dim:
                    yield event, value.tag, float(make_ndarray(value.tensor))
    if left > 0:
        notes.append(f"the last {left:,} bytes of {file.name} are cut short or damaged, and unread")


def _records(path: Path, wanted: Sequence[str], notes: list[str]) -> Iterator[Record]:
    """The scalars that one file has for one step make a row. A subfolder is a `run`."""
    files = event_files(path)
    if not files:
        raise InputError(f"{path} is a folder without TensorBoard's event files; name a file")
    check_size(path, sum(file.stat().st_size for file in files), MAX_BYTES)
    timed = "wall_time" in map(folded, wanted)
    for file in files:
        run = file.parent.relative_to(path).as_posix() if path.is_dir() else "."
        place, record = "", dict[str, Any]()
        for event, tag, value in _scalars(file, notes):
            if not record or event.step != record["step"] or tag in record:
                yield from [(place, record)] if record else ()
                place = f"step {event.step}" if run == "." else f"step {event.step} of {run}"
                record = {"step": event.step, "run": run}
                record |= {"wall_time": event.wall_time} if timed else {}
            if tag != "step":
                record[tag] = value
        yield from [(place, record)] if record else ()


def event_sheet(path: Path, wanted: Sequence[str]) -> Sheet:
    """Return the columns `step`, `run`, `wall_time`, and one for each tag."""
    notes: list[str] = []
    return Sheet(rows_of(_records(path, wanted, notes), wanted), "events", notes=notes)
