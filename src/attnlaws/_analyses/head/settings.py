"""What names a real head, and what its analysis takes."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from attnlaws._analyses.checkpoint.settings import CheckpointSettings
from attnlaws._analyses.settings import AnalysisSettings, Name
from attnlaws._core.matrices import MOST_ROWS
from attnlaws._core.settings import AnyCase, Count, Integer, NonNegative, OneOrMore, Positive
from attnlaws._core.sizes import at_most

_MOST_SEQUENCES = 10**6
_Number = Annotated[Integer, Field(ge=0), at_most(10**6)]
_Sizes = tuple[Annotated[Count, at_most(_MOST_SEQUENCES)], ...]


class HeadChoice(AnalysisSettings):
    """One head of the model at `path`, on runs of `tokens` tokens of a text. Both count from 0."""

    path: Name
    layer: _Number
    head: _Number
    text: Name
    tokens: Annotated[Integer, Field(ge=2), at_most(120)] = 8
    dim: Annotated[Integer, Field(ge=2), at_most(MOST_ROWS)] | None = None
    folder: Name | None = None

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if not self.text.strip():
            raise ValueError("text is empty; give a file or a string with some 30,000 tokens")
        return self

    @property
    def checkpoint(self) -> CheckpointSettings:
        return CheckpointSettings(path=self.path, text=self.text)

    def inputs(self) -> list[Path]:
        return self.checkpoint.inputs()


class HeadSettings(HeadChoice):
    """`sequences` lists the sizes of the training sets. The rest are fields of the problem."""

    sequences: Annotated[_Sizes, Field(min_length=1, max_length=100), OneOrMore] | None = None
    mask: Annotated[Name, AnyCase] | None = None
    loss: Annotated[Name, AnyCase] | None = None
    noise: NonNegative | None = None
    weight_decay: Positive | None = None
    width_ratio: Positive | None = None

    def problem_fields(self) -> dict[str, Any]:
        """Return those that were given."""
        return self.model_dump(exclude={*HeadChoice.model_fields, "sequences"}, exclude_none=True)
