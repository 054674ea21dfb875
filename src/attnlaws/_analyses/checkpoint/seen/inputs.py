"""A user's text, as the tokens of each model that is to read it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attnlaws._readers.checkpoints import Checkpoint
from attnlaws._readers.contexts import Contexts, contexts_of, read_text
from attnlaws._readers.errors import InputError
from attnlaws._readers.runnable import limits_of, load_tokenizer, transformers_library

CONTEXT_LENGTH = 128


class Reader:
    """`text` is a file, or the text itself."""

    def __init__(self, text: Path | str) -> None:
        transformers_library()
        if isinstance(text, Path) and not text.exists():
            raise InputError(
                f"cannot read {text}: no such file. As a text it would be too short; "
                "give a file or a string with some 10,000 tokens"
            )
        self._text, self.notes = read_text(text) if isinstance(text, Path) else (text.strip(), [])
        self.tokenizer: Any = None

    def contexts(self, models: Sequence[Checkpoint], least: int, most: int) -> Contexts:
        """Return inputs for the first model. It may borrow another's tokenizer, or the last used."""
        found = (each for each in map(load_tokenizer, models) if each is not None)
        self.tokenizer = next(found, self.tokenizer)
        if self.tokenizer is None:
            raise InputError(
                f"{models[0].source} has no tokenizer; save it there with tokenizer.save_pretrained()"
            )
        positions, vocabulary = limits_of(models[0])
        contexts = contexts_of(
            self._text, self.tokenizer, min(CONTEXT_LENGTH, positions), least, most
        )
        if contexts.ids.max() >= vocabulary:
            raise InputError(
                f"the tokenizer gives the token {contexts.ids.max():,}, but {models[0].source} has "
                f"only {vocabulary:,}; save its own tokenizer with it"
            )
        return contexts
