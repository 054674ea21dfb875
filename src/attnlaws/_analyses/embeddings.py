"""How to pool a set of embeddings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._analyses.settings import EmbeddingSettings
from attnlaws._core.results import Reading, Result
from attnlaws._models.pooling.estimate import METHODS, Recommendation, estimate_pooling
from attnlaws._readers.embeddings import read_embeddings
from attnlaws._readers.results import Stored


class EmbeddingAnalysis(Result):
    """The recommendation, with its reading."""

    recommendation: Recommendation
    reading: Reading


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
) -> EmbeddingAnalysis:
    """Return the weights and the comparison."""
    if embeddings is None:
        raise ValueError("embeddings must be an array, not None")
    arrays = {"embeddings": embeddings, "mask": mask, "labels": labels}
    found = estimate_pooling(*(_as_array(value, name) for name, value in arrays.items()))
    reading = "\n".join([*_reading(found), *(f"Note: {note}." for note in notes)])
    return EmbeddingAnalysis(recommendation=found, reading=reading)


def analyse(settings: EmbeddingSettings) -> Stored:
    """Do the same for files."""
    mask, labels = (
        Path(path).expanduser() if path else None for path in (settings.mask, settings.labels)
    )
    arrays, notes = read_embeddings(Path(settings.path).expanduser(), mask, labels)
    table = analyse_arrays(**arrays, notes=notes).table()
    return Stored(table, {"model": "embeddings", **settings.model_dump()})


def _reading(found: Recommendation) -> list[str]:
    weights, best = found.weights, found.recommended
    shared = found.shared_directions
    lines = [
        f"Positions share {shared} direction{'s' * int(shared != 1)} above the noise. The largest of "
        f"{weights.size} weights is {weights.max():.3g}, at position {weights.argmax() + 1}."
    ]
    for name, values, layout in (
        ("gain", found.held_out_gain, ".3g"),
        ("accuracy", found.held_out_accuracy, ".1%"),
    ):
        if values is not None:
            scores = zip(METHODS, values, strict=True)
            lines.append(
                f"Held-out {name}: " + ", ".join(f"{m} {v:{layout}}" for m, v in scores) + "."
            )
    measure = "gain" if found.held_out_accuracy is None else "accuracy"
    if best == "mean":
        verdict = f"nothing beats its {measure} by a clear margin"
        return [*lines, f"Mean pooling is as good, as far as these data show: {verdict}."]
    return [*lines, f"The {best} weights beat mean pooling in held-out {measure}."]
