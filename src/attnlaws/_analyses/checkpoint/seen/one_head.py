"""One real head with its real tokens, in the short sequences that the theory describes."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from attnlaws._analyses.checkpoint.heads import Head
from attnlaws._analyses.checkpoint.seen.inputs import CONTEXT_LENGTH, Reader
from attnlaws._analyses.checkpoint.seen.tap import HIDDEN, Attention, Tapped
from attnlaws._analyses.checkpoint.sources import Source
from attnlaws._core.arrays import Real

#: The first positions of a context are unlike the rest: they serve as sinks for attention.
_SKIPPED = 4
#: Whole contexts are held out, so there must be several.
_LEAST_CONTEXTS = 5
#: These scale their queries before the attention function sees them.
_SCALED_EARLY = ("opt", "esm")


class RealHead(NamedTuple):
    """Without biases, rotation or a query–key norm, the scores are scale·(X Qᵀ)(X Kᵀ)ᵀ."""

    #: X: the layer's inputs after its norm, of shape (sequences, tokens, model size).
    sequences: Real
    #: Q and K, of shape (head size, model size).
    queries: Real
    keys: Real
    scale: float
    #: What really enters the head's softmax, as (sequences, tokens, tokens); −∞ where it cannot see.
    logits: Real
    #: The context that each sequence was cut from. Those of one context follow each other.
    context: np.ndarray
    is_rotary: bool

    def attention(self) -> Real:
        """Return the head's real attention, given that it falls within the sequence."""
        return torch.from_numpy(self.logits).softmax(-1).numpy()


class _SeenAll(BaseException):
    """Ends a forward pass early. It is no error, so no handler of errors may take it."""


def real_layers(
    source: Source, layers: Sequence[int], text: Path | str, tokens: int, count: int
) -> dict[int, dict[int, RealHead]]:
    """Return the heads of some layers, with `count` runs of tokens or as many as the text has."""
    checkpoint = source.runnable()
    most = math.ceil(count / max((CONTEXT_LENGTH - _SKIPPED - 1) // tokens, 1))
    contexts = Reader(text).contexts([checkpoint], _LEAST_CONTEXTS, max(most, _LEAST_CONTEXTS))
    starts = range(_SKIPPED, contexts.own.stop - tokens + 1, tokens)
    if not starts:
        raise ValueError(f"a sequence may have at most {contexts.own.stop - _SKIPPED} tokens")
    runs = torch.tensor(starts)[:, None] + torch.arange(tokens)
    model = Tapped(checkpoint, len(source.layers))
    kept: dict[int, list[tuple[torch.Tensor, torch.Tensor, float]]] = {at: [] for at in layers}

    def keep(attention: Attention) -> None:
        if attention.layer in kept:
            whole = attention.logits(attention.scores())
            logits = whole[:, :, runs[:, :, None], runs[:, None, :]].transpose(1, 2).flatten(0, 1)
            inputs = attention.inputs[:, runs].flatten(0, 1)
            kept[attention.layer].append((inputs, logits, attention.scale))
        if attention.layer == max(layers):
            raise _SeenAll

    batches = torch.from_numpy(contexts.ids).split(4)
    for batch in tqdm(batches, "Reading the text", delay=2, disable=None, leave=False):
        with suppress(_SeenAll):
            model.run(batch, keep)

    def heads_of(layer: int) -> dict[int, RealHead]:
        inputs, parts, scales = zip(*kept.pop(layer), strict=True)
        sequences, logits = torch.cat(inputs)[:count].numpy(), torch.cat(parts)[:count]
        logits = logits.masked_fill(logits < HIDDEN / 2, -math.inf)
        return {
            number: RealHead(
                sequences,
                queries,
                keys,
                len(queries) ** -0.5 if source.architecture in _SCALED_EARLY else scales[0],
                logits[:, place].numpy(),
                np.arange(len(logits)) // len(runs),
                model.is_rotary,
            )
            for place, (number, (queries, keys, _)) in enumerate(
                source.heads(source.layers[layer]).items()
            )
        }

    return {layer: heads_of(layer) for layer in layers}


def chosen_head(source: Source, layer: int, head: int) -> Head:
    """Return the weights of one head of a model that can be run."""
    source.runnable()
    if not 0 <= layer < len(source.layers):
        raise ValueError(f"{source.name} has the layers 0 to {len(source.layers) - 1}, not {layer}")
    if head not in (heads := source.heads(source.layers[layer])):
        raise ValueError(f"{source.name} has the heads 0 to {max(heads)}, not {head}")
    return heads[head]


def real_head(
    source: Source, layer: int, head: int, text: Path | str, tokens: int, count: int
) -> RealHead:
    """Return one head with its tokens."""
    chosen_head(source, layer, head)
    return real_layers(source, [layer], text, tokens, count)[layer][head]
