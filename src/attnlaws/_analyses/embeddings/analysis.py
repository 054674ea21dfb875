"""How to pool a set of embeddings."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from attnlaws._analyses.embeddings.arrays import check_limits, checked, classes_of
from attnlaws._analyses.embeddings.padding import Sense, doubt, oriented
from attnlaws._analyses.embeddings.reading import reading, verdict
from attnlaws._analyses.embeddings.settings import EmbeddingSettings
from attnlaws._core.machine import check_room
from attnlaws._core.results import Quantity, Reading, Result
from attnlaws._models.pooling.embeddings.recommend import recommend
from attnlaws._models.pooling.embeddings.results import Recommendation
from attnlaws._readers.embeddings import read_embeddings
from attnlaws._readers.results import Stored

LEAST_SEQUENCES = 20


class EmbeddingAnalysis(Result):
    """The recommendation, with its reading."""

    recommendation: Recommendation
    dim: Annotated[int, Quantity("d, the size of a token's vector")]
    reading: Reading
    warning: Annotated[str | None, Quantity("why the input looks wrong")] = None


def _check_shape(count: int, length: int, dim: int) -> None:
    check_limits(positions=length, dimensions=dim, values=count * length * dim)
    if count < LEAST_SEQUENCES or length < 2:
        raise ValueError(
            f"embeddings of shape {(count, length, dim)}: "
            f"at least {LEAST_SEQUENCES} sequences of 2 positions are needed"
        )
    check_room(f"an analysis of {count:,} sequences", count * (80.0 * length + 40.0 * dim))


def analyse_arrays(
    embeddings: Any,
    mask: Any = None,
    labels: Any = None,
    token_ids: Any = None,
    *,
    trusted_mask: bool = False,
    notes: Sequence[str] = (),
) -> EmbeddingAnalysis:
    """Return the poolings and their comparison."""
    given = checked(embeddings, mask, token_ids)
    _check_shape(*(shape := given.shape))
    classes = None if labels is None else classes_of(labels, shape[0])
    padded, sense = oriented(given.padded(), trusted_mask)
    present = np.ones(shape[:2], bool) if padded.mask is None else padded.mask
    found = recommend(padded.array, present, classes, padded.ids)
    lines = [*reading(found), *(f"Note: {note}." for note in notes)]
    if warning := doubt(padded, sense):
        lines.append(f"Warning: {warning}.")
    if sense is Sense.AMBIGUOUS:
        other = recommend(padded.array, ~present, classes, padded.ids)
        lines.append(f"With the mask inverted: {verdict(other)}")
    return EmbeddingAnalysis(
        recommendation=found, dim=shape[2], reading="\n".join(lines), warning=warning or None
    )


def analyse(settings: EmbeddingSettings) -> Stored:
    """Do the same for files."""
    read = read_embeddings(**settings.paths(), with_labels=True)
    found = analyse_arrays(**read.arrays, trusted_mask=read.trusted_mask, notes=read.notes)
    return Stored(found.table(), {"model": "embeddings", **settings.model_dump()})
