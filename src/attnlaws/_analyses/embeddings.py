"""How to pool a set of embeddings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from attnlaws._analyses.settings import EmbeddingSettings
from attnlaws._core.results import Quantity, Reading, Result
from attnlaws._models.pooling.estimate import FROM_END, LIMITS, Recommendation, estimate_pooling
from attnlaws._readers.embeddings import read_embeddings
from attnlaws._readers.results import Stored


class EmbeddingAnalysis(Result):
    """The recommendation, with its reading."""

    recommendation: Recommendation
    reading: Reading
    warning: Annotated[str | None, Quantity("why the input looks wrong")] = None


def _as_array(value: Any, name: str) -> Any:
    if hasattr(value, "detach"):  # A torch tensor, perhaps in half precision or on a GPU.
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
    try:
        return None if value is None else np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} has rows of unequal length") from None


def _padded(sequences: Sequence[Any], mask: Any) -> tuple[Any, Any]:
    """Return a list of (positions, d) arrays as one array, with its mask."""
    parts = [_as_array(part, f"sequence {i}") for i, part in enumerate(sequences)]
    parts = [part[0] if part.ndim == 3 and len(part) == 1 else part for part in parts]
    for index, part in enumerate(parts):
        if part.ndim != 2 or part.shape[1] != parts[0].shape[-1] or not part.size:
            raise ValueError(
                f"embeddings: sequence {index} has the shape {part.shape}, "
                "not (positions, d) with one d for all"
            )
    if not np.ptp(lengths := np.array([len(part) for part in parts])):
        return np.array(parts), mask
    if mask is not None:
        raise ValueError("embeddings of unequal length take no mask")
    if lengths.max() > LIMITS["positions"]:
        raise ValueError(
            f"embeddings have {lengths.max():,} positions; the limit is {LIMITS['positions']:,}"
        )
    mask, tokens = np.arange(lengths.max()) < lengths[:, None], np.concatenate(parts)
    array = np.zeros((*mask.shape, tokens.shape[1]), tokens.dtype)
    array[mask] = tokens
    return array, mask


def _looks_padded(array: Any) -> str:
    """Return a warning if rows repeat at one end of the sequences far more than at the other."""
    shares = {}
    for end, (outer, inner) in {"end": (-1, -2), "start": (0, 1)}.items():
        last, gap = array[:, outer].astype(float), array[:, outer].astype(float) - array[:, inner]
        same = np.linalg.norm(gap, axis=1) <= 1e-3 * np.linalg.norm(last, axis=1)
        shares[end] = float(np.mean(same | ~last.any(axis=1)))
    if (share := shares[end := max(shares, key=shares.__getitem__)]) < 0.03 + 2 * min(
        shares.values()
    ):
        return ""
    return (
        f"rows at the {end} of {share:.0%} of the sequences repeat, as padding does; "
        "give a mask, or they count as tokens"
    )


def analyse_arrays(
    embeddings: Any, mask: Any = None, labels: Any = None, notes: Sequence[str] = ()
) -> EmbeddingAnalysis:
    """Return the weights and the comparison."""
    if embeddings is None:
        raise ValueError("embeddings must be an array, not None")
    if isinstance(embeddings, list | tuple) and embeddings:
        embeddings, mask = _padded(embeddings, mask)
    given = {"embeddings": embeddings, "mask": mask, "labels": labels}
    arrays = [_as_array(value, name) for name, value in given.items()]
    found = estimate_pooling(*arrays)
    padding = _looks_padded(arrays[0]) if mask is None else ""
    reading = "\n".join(
        [
            *_reading(found),
            *(f"Note: {note}." for note in notes),
            *[f"Warning: {padding}."] * bool(padding),
        ]
    )
    return EmbeddingAnalysis(recommendation=found, reading=reading, warning=padding or None)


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
            scores = zip(found.pooling, values, strict=True)
            lines.append(
                f"Held-out {name}: " + ", ".join(f"{m} {v:{layout}}" for m, v in scores) + "."
            )
    measure = "gain" if found.held_out_accuracy is None else "accuracy"
    if best == "mean":
        verdict = f"nothing beats its {measure} by a clear margin"
        return [*lines, f"Mean pooling is as good, as far as these data show: {verdict}."]
    own = {
        "first": "first token beats",
        "last": "last token beats",
        FROM_END: "weights counted from the end beat",
    }
    return [
        *lines,
        f"The {own.get(best, f'{best} weights beat')} mean pooling in held-out {measure}.",
    ]
