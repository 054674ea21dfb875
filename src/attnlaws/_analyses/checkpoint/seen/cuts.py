"""Measures what cutting heads does: to their own attention, and to the model's loss."""

from collections.abc import Sequence

import torch
from torch import Tensor

from attnlaws._analyses.checkpoint.seen.modes import Modes
from attnlaws._analyses.checkpoint.seen.tap import Attention, Tapped

#: A masked model predicts one token in this many, about as in its training.
_MASK_EVERY = 7


def divergences(attention: Attention, modes: Modes) -> Tensor:
    """Return the mean KL(whole ‖ cut) of a row, summed over contexts, as (heads, ranks from 0).

    Modes leave the scores one by one, so no rank needs another pass through the model.
    """
    (left, right), all_scores = modes.coordinates(attention), attention.scores()
    contexts, heads, length, count = left.shape
    offsets, found = attention.offset.expand(contexts, -1, -1, -1), torch.zeros(heads, count + 1)
    for at, scores in enumerate(all_scores):  # One context fits the processor's cache.
        one = attention._replace(offset=offsets[at])
        whole = one.logits(scores).log_softmax(-1)
        shares = whole.exp()
        rows, columns = (side[at].permute(2, 0, 1).contiguous() for side in (left, right))
        for rank in reversed(range(count)):
            scores.addcmul_(rows[rank, :, :, None], columns[rank, :, None, :], value=-1)
            gaps = one.logits(scores).log_softmax(-1).sub_(whole).mul_(shares)
            found[:, rank] -= gaps.sum((1, 2)) / length
    return found.clamp(min=0)


def cut_scores(attention: Attention, modes: Modes, ranks: Tensor) -> Tensor:
    """Return the scores of a layer in which each head keeps its own number of modes."""
    left, right = modes.coordinates(attention)
    dropped = torch.arange(left.shape[-1]) >= ranks[:, None, None]
    return attention.scores() - (left * dropped) @ right.mT


class Task:
    """What a model was trained to predict, on the text's own positions."""

    def __init__(self, model: Tapped, own: slice, mask_id: int | None) -> None:
        self._model, self._own, self._mask_id = model, own, mask_id

    def losses(self, ids: Tensor, modes: Sequence[Modes], ranks: Tensor | None) -> Tensor:
        """Return each context's cross-entropy, with the heads cut to ranks (layers, heads)."""

        def cut(attention: Attention) -> Tensor | None:
            layer = attention.layer
            return None if ranks is None else cut_scores(attention, modes[layer], ranks[layer])

        given, asked = ids.clone(), torch.arange(ids.shape[1])[self._own]
        if self._model.objective == "masked token":
            asked = sources = asked[len(asked) // 2 % _MASK_EVERY :: _MASK_EVERY]
            given[:, asked] = torch.tensor(self._mask_id)
        else:
            asked = asked[asked > 0]
            sources = asked - 1
        logits = self._model.run(given, cut, to_the_end=True).logits
        pairs = zip(logits, ids, strict=True)
        loss = torch.nn.functional.cross_entropy
        return torch.stack([loss(own[sources], right[asked]) for own, right in pairs])
