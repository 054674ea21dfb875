"""Goes through the checkpoints, and through each a layer at a time."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from attnlaws._analyses.checkpoint.heads import alone, changed
from attnlaws._analyses.checkpoint.order import Order, order_of
from attnlaws._analyses.checkpoint.reading import reading
from attnlaws._analyses.checkpoint.settings import CheckpointSettings
from attnlaws._analyses.checkpoint.sources import Source, sources
from attnlaws._core.results import Table, Variable, values_of
from attnlaws._core.stacking import Stack, aligned
from attnlaws._readers.results import Stored
from attnlaws._readers.tensors import forget_files

if TYPE_CHECKING:
    from attnlaws._analyses.checkpoint.seen.analysis import OnText

_NORM = {
    False: "raw weights; no bias, no 1/√(head size), no norm folded in",
    True: "no bias, no 1/√(head size), the preceding norm folded in",
}
_UNITS = {"step": "step of training", "place": "place in the series, as the steps are not known"}


def _layer(source: Source, baseline: Source | None, name: str) -> dict[int, Table]:
    heads = source.heads(name)
    if baseline is None:
        return {number: alone(head).table() for number, head in heads.items()}
    bases = baseline.heads(name)
    for number, head in heads.items():
        if number not in bases or head.left.shape != bases[number].left.shape:
            raise ValueError(
                f"the baseline {baseline.name} has no head like {number} "
                f"in layer {name} of {source.name}"
            )
    return {number: changed(head, bases[number]).table() for number, head in heads.items()}


def _spectra(source: Source, baseline: Source | None) -> Table:
    watched = tqdm(source.layers, "Reading", unit=" layers", delay=2, disable=None, leave=False)
    layers = [_layer(source, baseline, name) for name in watched]
    if not any(layers):
        raise ValueError(f"{source.name} has no heads left")
    count = 1 + max(max(heads, default=0) for heads in layers)
    stack = Stack({"layer": len(layers), "head": count})
    for heads, number in itertools.product(layers, range(count)):
        stack.add(heads.get(number, {}))
    return stack.table()


class OnWeights:
    """Analyses each model of a series from its weights alone."""

    def __init__(self, s: CheckpointSettings, baseline: Source | None) -> None:
        self._baseline, self.notes = baseline, list[str]()
        self.conventions = _NORM[s.fold_norm] + (", rotary offset 0" if s.circuit == "qk" else "")

    def table(self, source: Source) -> Table:
        """Return the results of one model."""
        return _spectra(source, self._baseline)

    def coordinates(self, table: Table) -> Table:
        """Return what the models of a series share."""
        return {}


def _view(s: CheckpointSettings, baseline: Source | None) -> "OnWeights | OnText":
    if s.text is None:
        return OnWeights(s, baseline)
    from attnlaws._analyses.checkpoint.seen.analysis import OnText  # It imports torch.

    return OnText(s, baseline)


def _stored_settings(s: CheckpointSettings) -> dict[str, Any]:
    """A text that was given directly is named by its length and its hash, and not kept."""
    stored = s.model_dump(mode="json")
    if s.text is not None and not s.text_file:
        checksum = hashlib.sha256(s.text.encode(errors="replace")).hexdigest()
        stored["text"] = f"{len(s.text):,} characters with the SHA-256 {checksum}"
    return stored


def _all_sources(s: CheckpointSettings) -> Iterator[Source]:
    revisions = s.revision if isinstance(s.revision, tuple) else [s.revision]
    for name, revision in itertools.product(s.paths, revisions):
        yield from sources(name, s, revision, s.subfolder)


def _series(names: Sequence[str], tables: Sequence[Table], order: Order) -> Table:
    stack = Stack({"checkpoint": len(tables)})
    for table in tables:
        stack.add(table)
    return stack.table() | {
        "checkpoint": Variable(("checkpoint",), np.array(names), "each checkpoint's source"),
        "checkpoint_step": Variable(("checkpoint",), np.array(order.positions), _UNITS[order.unit]),
    }


def analyse(s: CheckpointSettings) -> Stored:
    """Return the results and their settings."""
    found, notes, like = [], [], None
    try:
        baseline = like = [*sources(s.baseline, s)][-1] if s.baseline else None
        view = _view(s, baseline)
        for source in _all_sources(s):
            like = like or source
            if source.layers != like.layers or (
                (source.architecture == "attnlaws") != (like.architecture == "attnlaws")
            ):
                raise ValueError(
                    f"{source.name} ({source.architecture}, {len(source.layers)} layers) cannot be set "
                    f"beside {like.name} ({like.architecture}, {len(like.layers)} layers)"
                )
            found.append((source.name, source.step, view.table(source)))
            notes += source.notes
    finally:
        forget_files()
    listed = isinstance(s.path, tuple) or isinstance(s.revision, tuple) or len(found) > 1
    table = {
        "layer_name": Variable(
            ("layer",), np.array(source.layers), "the layer's place in the model"
        )
    }
    names, steps, tables = zip(*found, strict=True)
    order = order_of(names, steps)
    table = aligned(table | (_series(names, tables, order) if listed else tables[0]))
    table |= view.coordinates(table)
    notes += view.notes
    if baseline:
        notes += [f"in the baseline, {note}" for note in baseline.notes if note not in notes]
    notes += order.notes if listed else []
    lines = reading(values_of(table), source.architecture, order.unit, s)
    lines += [f"Note: {note}." for note in dict.fromkeys(notes)]
    table["reading"] = Variable((), np.array("\n".join(lines)), "the result in plain words")
    own = {
        "model": "checkpoint",
        "architecture": source.architecture,
        "conventions": view.conventions,
    }
    return Stored(table, own | _stored_settings(s))
