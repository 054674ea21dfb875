"""Turns a text into a bounded sample of a model's inputs."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attnlaws._readers.errors import InputError, parsing
from attnlaws._readers.text import decode

#: Of a longer file, only the start is read.
MOST_BYTES = 4_000_000
#: Of a longer text, one excerpt of this many characters is tokenised for each context wanted.
_EXCERPT = 2_000
_MOST_UNKNOWN = 0.2


class Contexts(NamedTuple):
    """Token ids of shape (contexts, length), in a seeded random order."""

    ids: np.ndarray
    #: The positions that come from the text, between any that the tokenizer adds.
    own: slice


def read_text(path: Path) -> tuple[str, list[str]]:
    """Return a file's text, with a note if that is only its start."""
    with parsing(path, "text"), path.open("rb") as file:
        raw, longer = file.read(MOST_BYTES), bool(file.read(1))
    if longer:  # End before a space, at an even offset, so that no character is split.
        ending = re.match(rb"(?s)(?:..)*(?=\0?\s)", raw[-10_000:])
        raw = raw[:-10_000] + (ending[0] if ending else b"")
    if "\0" in (text := decode(raw)):
        raise InputError(f"{path} is not plain text in UTF-8, UTF-16 or Windows-1252")
    notes = [f"only the first {MOST_BYTES / 1e6:.0f} MB of the text were read"] if longer else []
    return re.sub(r"\r\n?", "\n", text).rstrip("\x1a").strip(), notes


def _excerpts(text: str, count: int) -> list[str]:
    if len(text) <= count * _EXCERPT:
        return [text]
    starts = np.linspace(0, len(text) - _EXCERPT, count).astype(int)
    return [re.sub(r"^\S{1,40}(?=\s)", "", text[start : start + _EXCERPT]) for start in starts]


def _added(tokenizer: Any) -> tuple[list[int], list[int]]:
    """Return the tokens that a tokenizer puts before and after a text."""
    bare = tokenizer("A", add_special_tokens=False)["input_ids"]
    whole = tokenizer("A")["input_ids"]
    start = next(at for at in range(len(whole) + 1) if whole[at : at + len(bare)] == bare)
    return whole[:start], whole[start + len(bare) :]


def contexts_of(text: str, tokenizer: Any, length: int, least: int, most: int) -> Contexts:
    """Draw up to `most` contexts that do not overlap, from all over the text."""
    before, after = _added(tokenizer)
    if (room := length - len(before) - len(after)) < 2:
        raise InputError(f"the model's contexts of {length} tokens have no room for text")
    rows, total, unknown = list[list[int]](), 0, 0
    for excerpt in _excerpts(text, most):
        ids = tokenizer(excerpt, add_special_tokens=False, verbose=False)["input_ids"]
        total, unknown = total + len(ids), unknown + ids.count(tokenizer.unk_token_id)
        rows += [before + ids[at : at + room] + after for at in range(0, len(ids) - room + 1, room)]
    if unknown > _MOST_UNKNOWN * total:
        raise InputError(
            f"the model's tokenizer does not know {unknown / total:.0%} of the text's tokens; "
            "give text like that which the model was trained on"
        )
    if len(rows) < least:
        raise InputError(
            f"the text is too short: it has {total:,} tokens. Give at least {least * room:,}; "
            f"more text helps up to {most * room:,} tokens"
        )
    chosen = np.random.default_rng(0).permutation(len(rows))[:most]
    return Contexts(np.array(rows)[chosen], slice(len(before), len(before) + room))
