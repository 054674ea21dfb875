"""Tells padding from tokens: which way round a mask is, and whether one is missing.

Hugging Face's masks are true on tokens, and torch's `key_padding_mask` is true on padding.
"""

from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np

from attnlaws._analyses.embeddings.arrays import Padded, check_no_empty_sequence

#: So many sequences are looked at.
_SAMPLE = 64
#: Rows are padding if they differ from their neighbours by less than these shares: of what the
#: other rows differ by, and of their own norm.
_MONOTONE, _ALIKE = 0.3, 0.1
_REMEDY = (
    "If it is true on padding, invert it. If it is true on tokens, cut the positions that no "
    "sequence uses, or name it attention_mask in its file"
)


class Sense(Enum):
    """What a mask is true on."""

    TOKENS = auto()
    PADDING = auto()
    AMBIGUOUS = auto()


def _sample(count: int) -> Any:
    return np.unique(np.linspace(0, count - 1, min(_SAMPLE, count // 16 + 8)).astype(int))


def _variety(array: Any, side: Any) -> tuple[float, float]:
    """Return the typical distance of neighbouring rows on one side of a mask, and their norm.

    Rows that are not finite count as zeros.
    """
    sequences, places = np.nonzero(side[:, 1:] & side[:, :-1])
    if not sequences.size:
        return np.nan, np.nan
    some = _sample(sequences.size)
    pairs = array[sequences[some], places[some] + np.arange(2)[:, None]].astype(float)
    first, second = np.where(np.abs(pairs) < 1e100, pairs, 0)
    distance, norm = np.median(np.linalg.norm([first - second, first], axis=2), axis=1)
    return distance, norm


def _sense(array: Any, mask: Any) -> Sense:
    lengths = np.count_nonzero(mask, axis=1)
    if lengths.max() == mask.shape[1]:  # The longest sequence has no padding.
        return Sense.TOKENS
    if not lengths.any():
        return Sense.PADDING
    some = slice(None, None, -(-len(mask) // _SAMPLE))
    (on_true, norm), (on_false, false_norm) = (
        _variety(array[some], s) for s in (mask[some], ~mask[some])
    )
    if on_false < _MONOTONE * on_true and on_false <= _ALIKE * false_norm:
        return Sense.TOKENS
    # Padding mostly comes last. If the true entries do, either they or the tokens are unusual.
    last = np.ptp(lengths) and (mask[:, 1:] >= mask[:, :-1]).all()
    if on_true < _MONOTONE * on_false and on_true <= (_ALIKE * norm if last else 0):
        return Sense.PADDING
    if not last:
        return Sense.TOKENS
    return Sense.AMBIGUOUS if lengths.all() else Sense.PADDING


def oriented(given: Padded, trusted: bool) -> tuple[Padded, Sense]:
    """Return the embeddings with a mask that is true on tokens. A `trusted` one is never ambiguous."""
    if given.mask is None:
        return given, Sense.TOKENS
    sense = _sense(given.array, given.mask)
    mask = ~given.mask if sense is Sense.PADDING else given.mask
    check_no_empty_sequence(mask.any(axis=1))
    return replace(
        given, mask=mask
    ), Sense.TOKENS if trusted and sense is Sense.AMBIGUOUS else sense


def _looks_padded(array: Any) -> str:
    """Return a warning if rows repeat at one end of the sequences far more than at the other."""
    if array.shape[1] < 2:
        return ""
    shares, some = {}, array[:: -(-len(array) // (2 * _SAMPLE))]
    for end, (outer, inner) in {"end": (-1, -2), "start": (0, 1)}.items():
        with np.errstate(invalid="ignore", over="ignore"):
            last = some[:, outer].astype(float)
            same = np.linalg.norm(last - some[:, inner], axis=1) <= 1e-3 * np.linalg.norm(
                last, axis=1
            )
        shares[end] = float(np.mean(same | ~last.any(axis=1)))
    end = max(shares, key=shares.__getitem__)
    if shares[end] < 0.03 + 2 * min(shares.values()) + 1 / len(some):
        return ""
    return (
        f"rows at the {end} of {shares[end]:.0%} of the sequences repeat, as padding does; "
        "give a mask, or they count as tokens"
    )


def doubt(given: Padded, sense: Sense) -> str:
    """Return what the user should know about the padding, or nothing."""
    if given.mask is None:
        return _looks_padded(given.array)
    return {
        Sense.TOKENS: "",
        Sense.PADDING: "the mask is true on padding, like a key_padding_mask, so it was inverted",
        Sense.AMBIGUOUS: "the mask is ambiguous: it was read as true on tokens, with the padding on "
        f"the left, but it may be true on padding at the end. {_REMEDY}",
    }[sense]
