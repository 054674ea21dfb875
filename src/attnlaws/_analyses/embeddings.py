"""How to pool a set of embeddings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws import _files as files
from attnlaws._analyses.settings import EmbeddingSettings
from attnlaws._pooling.estimate import METHODS, estimate_pooling
from attnlaws._quantities import Record
from attnlaws._readers.embeddings import read_embeddings


def _as_array(value: Any, name: str) -> Any:
    if hasattr(value, "detach"):  # A torch tensor, perhaps in half precision or on a GPU.
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
    try:
        return None if value is None else np.asarray(value)
    except ValueError:
        raise ValueError(
            f"{name} is ragged; pad the sequences to one length and give a mask"
        ) from None


def analyse_arrays(
    embeddings: Any, mask: Any = None, labels: Any = None, notes: Sequence[str] = ()
) -> files.Table:
    """Return the weights and the comparison."""
    if embeddings is None:
        raise ValueError("embeddings must be an array, not None")
    arrays = {"embeddings": embeddings, "mask": mask, "labels": labels}
    record = estimate_pooling(*(_as_array(value, name) for name, value in arrays.items()))
    record["reading"] = "\n".join([*_reading(record), *(f"Note: {note}." for note in notes)])
    return files.as_table(record, "embeddings")


def analyse(settings: EmbeddingSettings) -> tuple[files.Table, dict[str, Any]]:
    """Do the same for files."""
    mask, labels = (
        Path(path).expanduser() if path else None for path in (settings.mask, settings.labels)
    )
    arrays, notes = read_embeddings(Path(settings.path).expanduser(), mask, labels)
    return analyse_arrays(**arrays, notes=notes), {"model": "embeddings", **settings.model_dump()}


def _reading(record: Record) -> list[str]:
    weights, best = record["weights"], record["recommended"]
    shared = record["shared_directions"]
    lines = [
        f"Positions share {shared} direction{'s' * int(shared != 1)} above the noise. The largest of "
        f"{weights.size} weights is {weights.max():.3g}, at position {weights.argmax() + 1}."
    ]
    for name, layout in (("gain", ".3g"), ("accuracy", ".1%")):
        if f"held_out_{name}" in record:
            scores = zip(METHODS, record[f"held_out_{name}"], strict=True)
            lines.append(
                f"Held-out {name}: " + ", ".join(f"{m} {v:{layout}}" for m, v in scores) + "."
            )
    measure = "accuracy" if "held_out_accuracy" in record else "gain"
    if best == "mean":
        verdict = f"nothing beats its {measure} by a clear margin"
        return [*lines, f"Mean pooling is as good, as far as these data show: {verdict}."]
    return [*lines, f"The {best} weights beat mean pooling in held-out {measure}."]
