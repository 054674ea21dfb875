"""A recommendation in plain words."""

from attnlaws._models.pooling.embeddings.results import Recommendation

_WINNERS = {
    "first": "first token beats",
    "last": "last token beats",
    "from_end": "weights counted from the end beat",
    "inverse_frequency": "inverse-frequency weights beat",
    "query": "learned query beats",
}


def verdict(found: Recommendation) -> str:
    """Return the recommendation as a sentence."""
    best, measure = found.recommended, found.recommended_for
    if best == "mean":
        return (
            "Mean pooling is as good, as far as these data show: "
            f"nothing beats its {measure} by a clear margin."
        )
    return f"The {_WINNERS.get(best, f'{best} weights beat')} mean pooling in held-out {measure}."


def reading(found: Recommendation) -> list[str]:
    """Return the lines that the command prints."""
    weights, shared = found.weights, found.shared_directions
    lines = [
        f"Positions share {shared} {'direction' if shared == 1 else 'directions'} above the noise. "
        f"The largest of {weights.size} weights is {weights.max():.3g}, "
        f"at position {weights.argmax() + 1}."
    ]
    if found.smoothing is not None:
        lines.append(
            f"Of {found.token_id.size:,} different tokens, one of frequency p weighs a/(a + p), "
            f"with a = {found.smoothing:g}."
        )
    for name, values, layout in (
        ("gain", found.held_out_gain, ".3g"),
        ("accuracy", found.held_out_accuracy, ".1%"),
        ("precision", found.held_out_precision, ".1%"),
    ):
        if values is not None:
            scores = (f"{n} {v:{layout}}" for n, v in zip(found.pooling, values, strict=True))
            lines.append(f"Held-out {name}: {', '.join(scores)}.")
    return [*lines, verdict(found)]
