"""What the analysis of a checkpoint takes."""

import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from attnlaws._analyses.settings import AnalysisSettings, Name
from attnlaws._core.settings import AnyCase, Count, Positive, may_be_empty
from attnlaws._core.sizes import LARGEST, at_most

MOST_SOURCES = 10_000
_Names = Annotated[tuple[Name, ...], Field(min_length=1, max_length=MOST_SOURCES)]
_TOLERANCE = 0.05
#: A string of up to this length is too short for a text, and so names a file.
_LONGEST_NAME = 255


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty; give a file or a string with some 10,000 tokens")
    return text


def _typed(config: dict[str, Any]) -> dict[str, Any]:
    """A config file or a flag gives numbers as text."""
    found = dict(config)
    for key, value in config.items():
        with suppress(ValueError, TypeError):
            found[key] = json.loads(value.lower() if value in ("True", "False") else value)
    return found


class CheckpointSettings(AnalysisSettings):
    """`path` may also be a model id on the hub. Several paths or revisions are a series."""

    path: Name | _Names
    circuit: Annotated[Literal["qk", "ov"], AnyCase] = "qk"
    fold_norm: bool = False
    baseline: Name | None = None
    revision: Name | _Names | None = None
    subfolder: Name | None = None
    model_type: Annotated[Name, AnyCase] | None = None
    heads: Annotated[Count, at_most(LARGEST)] | None = None
    config: Annotated[dict[str, Any], AfterValidator(_typed)] = {}
    text: Annotated[str, AfterValidator(_not_blank)] | None = None
    tolerance: Positive = _TOLERANCE
    _empty = may_be_empty("config")
    numerics: ClassVar[int] = 3

    @model_validator(mode="after")
    def _fits_the_text(self) -> Self:
        if self.text is None and self.tolerance != _TOLERANCE:
            raise ValueError(
                "tolerance is for the cuts that are measured on a text; give a text too"
            )
        if self.text is not None and self.circuit != "qk":
            raise ValueError("a text shows only the circuit qk; leave out the text or the circuit")
        return self

    @property
    def text_file(self) -> Path | None:
        """Return the file that `text` names, unless it is the text itself."""
        if self.text is None:
            return None
        name = os.path.expanduser(self.text) if len(self.text) < 4096 else ""
        return Path(name) if len(self.text) <= _LONGEST_NAME or os.path.isfile(name) else None

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,) if isinstance(self.path, str) else self.path

    def inputs(self) -> list[Path]:
        from attnlaws._analyses.checkpoint.inputs import local_files  # Readers are slow to import.

        base = self.config.get("base_model_name_or_path")
        find = partial(local_files, base=base, with_tokenizer=self.text is not None)
        files = [file for name in self.paths for file in find(name, self.subfolder)]
        if self.baseline:
            files += find(self.baseline)
        return list(dict.fromkeys(filter(None, [*files, self.text_file])))
