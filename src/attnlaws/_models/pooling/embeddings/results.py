"""What an analysis of embeddings finds, and the rules that it stands for."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Result
from attnlaws._models.pooling.embeddings import rules

_AGAINST_MEAN = Quantity("standard error of the difference from mean pooling", ("pooling",))


class Recommendation(Result):
    """Estimated poolings, and how they compare with others on held-out sequences."""

    weights: Annotated[
        Real, Quantity("estimated pooling weights; their sizes sum to 1", ("position",))
    ]
    correlation: Annotated[
        Real, Quantity("between positions, in the shared directions", ("position", "other"))
    ]
    weights_from_end: Annotated[
        Real | None, Quantity("the same, with position 1 as each sequence's last", ("position",))
    ] = None
    shared_directions: Annotated[int, Quantity("directions that positions share above the noise")]
    token_id: Annotated[Any, Quantity("the tokens that occur", ("token_id",))] = None
    token_frequency: Annotated[
        Real | None, Quantity("p, a token's share of all", ("token_id",))
    ] = None
    smoothing: Annotated[float | None, Quantity("a of the weights a/(a + p)")] = None
    query: Annotated[Real | None, Quantity("q of the weights sigmoid(q·x + b)", ("row",))] = None
    query_offset: Annotated[float | None, Quantity("b of the same")] = None
    pooling: Annotated[tuple[str, ...], Quantity("the poolings that are compared", ("pooling",))]
    held_out_gain: Annotated[
        Real, Quantity("pooled variance over that of independent positions", ("pooling",))
    ]
    gain_uncertainty: Annotated[Real, _AGAINST_MEAN]
    held_out_accuracy: Annotated[Real | None, Quantity("of a ridge classifier", ("pooling",))] = (
        None
    )
    accuracy_uncertainty: Annotated[Real | None, _AGAINST_MEAN] = None
    held_out_precision: Annotated[
        Real | None,
        Quantity("share of the ten nearest sequences with the same label", ("pooling",)),
    ] = None
    precision_uncertainty: Annotated[Real | None, _AGAINST_MEAN] = None
    recommended: Annotated[str, Quantity("mean, unless another pooling beats it clearly")]
    recommended_for: Annotated[
        str, Quantity("the measure that decided: gain, accuracy or precision")
    ]


def rules_of(found: Mapping[str, Any]) -> dict[str, rules.Rule]:
    """Return the poolings that the variables of a recommendation hold, by name."""
    weights = found["weights"]
    named: dict[str, rules.Rule] = {
        "estimated": rules.ByPosition(weights),
        "mean": rules.Mean(),
        "harmonic": rules.Harmonic(),
        "first": rules.First(),
        "last": rules.FromEnd(rules.First()),
        "from_end": rules.FromEnd(rules.ByPosition(found.get("weights_from_end", weights[::-1]))),
    }
    if "smoothing" in found:
        named["inverse_frequency"] = rules.ByFrequency(
            found["token_id"], found["token_frequency"], float(found["smoothing"])
        )
    if "query" in found:
        named["query"] = rules.ByQuery(found["query"], float(found["query_offset"]))
    return named


def recommended_in(found: Mapping[str, Any]) -> str:
    """Return the name of the pooling for new sequences.

    Sequences of one length cannot tell which end positions count from. Weights that lie mostly in
    the last quarter then stay with the end.
    """
    name, sizes = str(found["recommended"]), np.abs(found["weights"])
    late = sizes[-max(sizes.size // 4, 1) :].sum() > sizes.sum() / 2
    return "from_end" if name == "estimated" and late and "weights_from_end" not in found else name
