"""Runs a model on as much of a text as the problem of one of its heads needs."""

import math
from collections.abc import Mapping
from typing import Any

from attnlaws._analyses.checkpoint.seen.one_head import chosen_head, real_head
from attnlaws._analyses.checkpoint.sources import sources
from attnlaws._analyses.head.posing import Posed, pose, with_fields
from attnlaws._analyses.head.settings import HeadChoice
from attnlaws._core.machine import check_room
from attnlaws._core.matrices import MOST_ROWS
from attnlaws._models.attention.inputs.sequences import HELD_OUT
from attnlaws._models.attention.sizes import sample_count
from attnlaws._readers.vectors import MAX_BYTES

# The least number of sequences to read, and what rounding to whole contexts may take of them.
_LEAST, _ROUNDING = 1000, 100
_ROTARY = (
    "with rotary positions the head's matrix depends on the distance between two tokens, and the "
    "target is that of the distance 0"
)


def posed_head(
    choice: HeadChoice, fields: Mapping[str, Any], samples: int
) -> tuple[Posed, list[str]]:
    """Return a head with up to `samples` training sequences, or as many as `fields` ask for.

    The notes say what the model has and the target lacks, beside biases.
    """
    source = next(sources(choice.path, choice.checkpoint))
    head_size, size = chosen_head(source, choice.layer, choice.head).left.shape
    if (dim := choice.dim or size) > min(size, MOST_ROWS):
        raise ValueError(
            f"the tokens of {source.name} have {size:,} values, "
            f"so give a dim of at most {min(size, MOST_ROWS):,}"
        )
    # Running the model is slow, so the fields are first tried on a target of the same form.
    stand_in = {"tokens": choice.tokens, "sample_ratio": samples / dim**2, "mask": "causal"}
    stand_in["target"] = {"kind": "product", "rank_ratio": 1}
    samples = max(samples, sample_count(with_fields(dim, head_size, stand_in, fields)))
    count = max(math.ceil(samples / (1 - HELD_OUT)) + _ROUNDING, _LEAST)
    count = min(count, int(0.99 * MAX_BYTES) // (4 * choice.tokens * dim))
    check_room(f"{count:,} sequences of {source.name}", 20.0 * count * choice.tokens * size)
    text = choice.checkpoint.text_file or choice.text
    real = real_head(source, choice.layer, choice.head, text, choice.tokens, count)
    notes = source.runnable().caveats("qk", fold_norm=False) + ([_ROTARY] if real.is_rotary else [])
    return pose(real, dim), notes
