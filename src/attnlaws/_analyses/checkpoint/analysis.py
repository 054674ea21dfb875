"""Goes through the checkpoints, and through each a layer at a time."""

import itertools
from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from attnlaws._analyses.checkpoint.heads import alone, changed
from attnlaws._analyses.checkpoint.reading import reading
from attnlaws._analyses.checkpoint.sources import Source, sources
from attnlaws._analyses.settings import CheckpointSettings
from attnlaws._core.results import Table, Variable, values_of
from attnlaws._core.stacking import Stack, aligned
from attnlaws._readers.results import Stored
from attnlaws._readers.tensors import forget_files

_NORM = {
    False: "raw weights; no bias, no 1/√(head size), no norm folded in",
    True: "no bias, no 1/√(head size), the preceding norm folded in",
}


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


def _all_sources(s: CheckpointSettings) -> Iterator[Source]:
    revisions = s.revision if isinstance(s.revision, tuple) else [s.revision]
    for name, revision in itertools.product(s.paths, revisions):
        yield from sources(name, s, revision, s.subfolder)


def _series(found: list[tuple[str, int | None, Table]], told: bool) -> Table:
    names, steps, tables = zip(*found, strict=True)
    stack = Stack({"checkpoint": len(found)})
    for table in tables:
        stack.add(table)
    meaning = "step of training" if told else "place in the series, as the steps are not known"
    return stack.table() | {
        "checkpoint": Variable(("checkpoint",), np.array(names), "each checkpoint's source"),
        "checkpoint_step": Variable(
            ("checkpoint",), np.array(steps if told else range(len(steps))), meaning
        ),
    }


def analyse(s: CheckpointSettings) -> Stored:
    """Return the results and their settings."""
    found, like = [], None
    try:
        baseline = like = [*sources(s.baseline, s)][-1] if s.baseline else None
        for source in _all_sources(s):
            like = like or source
            if source.layers != like.layers or (
                (source.architecture == "attnlaws") != (like.architecture == "attnlaws")
            ):
                raise ValueError(
                    f"{source.name} ({source.architecture}, {len(source.layers)} layers) cannot be set "
                    f"beside {like.name} ({like.architecture}, {len(like.layers)} layers)"
                )
            found.append((source.name, source.step, _spectra(source, baseline)))
    finally:
        forget_files()
    listed = isinstance(s.path, tuple) or isinstance(s.revision, tuple) or len(found) > 1
    table = {
        "layer_name": Variable(
            ("layer",), np.array(source.layers), "the layer's place in the model"
        )
    }
    told = listed and len({step for _, step, _ in found} - {None}) == len(found)
    table = aligned(table | (_series(found, told) if listed else found[0][2]))
    unit = "step" if told else "place"
    notes = source.notes + ["the steps are not all known, so the order is as given"] * (
        listed and not told
    )
    lines = reading(values_of(table), source.architecture, unit) + [f"Note: {n}." for n in notes]
    table["reading"] = Variable((), np.array("\n".join(lines)), "the result in plain words")
    conventions = _NORM[s.fold_norm] + ", rotary offset 0" * (s.circuit == "qk")
    own = {"model": "checkpoint", "architecture": source.architecture, "conventions": conventions}
    return Stored(table, own | s.model_dump(mode="json"))
