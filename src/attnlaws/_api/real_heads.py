"""The public function that leads from a checkpoint to the theory."""

import os
import warnings
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from attnlaws._core.validation import Document, validate
from attnlaws._models.attention.problem import AttentionProblem

#: The training sequences that are read, unless the problem has more.
_SAMPLES = 4000


def head_problem(
    source: str | os.PathLike[str],
    layer: int,
    head: int,
    text: str | os.PathLike[str],
    *,
    tokens: int = 8,
    dim: int | None = None,
    folder: str | os.PathLike[str] | None = None,
    **fields: Any,
) -> AttentionProblem:
    """Return the problem of learning one head of a model again, from its real tokens.

    The target is the head's query–key map, without biases. The inputs are runs of the layer's
    normalised tokens, less their mean and scaled to a mean variance of 1. This needs
    `attnlaws[models]`. No code that comes with a model is run.

    Args:
        source: a model's folder or weight file, or a model id on the Hugging Face hub.
        layer, head: which head; both count from 0.
        text: a text, or the path of one. It gives up to 4,000 sequences to train on, or as many as
            `fields` ask for. Other contexts give the test set.
        tokens: the length of a sequence.
        dim: how many of the tokens' principal axes to keep; by default all coordinates.
        folder: where the target and the sequences are saved, under names that follow from their
            content; by default in the user's cache.
        fields: whatever `replace` takes. By default there are 1,000 sequences, the cross-entropy
            loss, a noise of 0.2, an untied student as wide as the head, and a weight decay of
            0.02/√κ for that width. A causal model gets the strict mask, and any other none.
    """
    from attnlaws._analyses.head.settings import HeadChoice

    given = {"path": source, "layer": layer, "head": head, "text": text, "folder": folder}
    given = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in given.items()}
    choice = validate(
        HeadChoice, given | {"tokens": tokens, "dim": dim}, Document("arguments", None)
    )

    from attnlaws._analyses.head.choice import posed_head
    from attnlaws._analyses.head.posing import problem_of

    posed, notes = posed_head(choice, fields, _SAMPLES)
    home = Path(choice.folder or user_cache_path("attnlaws") / "heads").expanduser()
    problem = problem_of(posed, home, fields)
    for note in notes:
        warnings.warn(f"the target is only an approximation of this head: {note}", stacklevel=2)
    return problem
