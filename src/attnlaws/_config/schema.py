"""The keys of a config file."""

import re
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from attnlaws._core.settings import AnyCase, Count, Integer, Number, OneOrMore, Positive, Settings

MAX_RUNS = 200_000
MOST_MINUTES = 720
#: Raise this when summaries, fits or figures change, to rebuild them from the stored runs.
VIEW_REVISION = 3


class Range(Settings):
    """Evenly spaced values, with both ends."""

    start: Number = Field(alias="from")
    stop: Number = Field(alias="to")
    points: Annotated[Count, Field(le=MAX_RUNS)]
    scale: Annotated[Literal["linear", "log"], AnyCase] = "linear"

    @model_validator(mode="after")
    def _positive_for_log(self) -> Self:
        if self.scale == "log" and min(self.start, self.stop) <= 0:
            raise ValueError("scale: log needs positive values of from and to")
        return self

    def values(self, multiple_of: int | None) -> list[float]:
        """Return the values, rounded so that 0.1 in a range and 0.1 in a list are the same run."""
        space = np.geomspace if self.scale == "log" else np.linspace
        values = space(self.start, self.stop, self.points).tolist()
        if multiple_of:
            return list(dict.fromkeys(multiple_of * round(value / multiple_of) for value in values))
        return [float(f"{value:.12g}") for value in values]


Axis = Annotated[
    Annotated[list[Any], Field(min_length=1), Tag("a list")] | Annotated[Range, Tag("a range")],
    Discriminator(lambda axis: "a range" if isinstance(axis, dict | Range) else "a list"),
]


class Fit(Settings):
    """A scaling law to fit along the study's x axis."""

    quantity: Annotated[
        Literal["test_error", "clean_test_error", "excess_error", "matrix_error"], AnyCase
    ] = "test_error"
    shape: Annotated[Literal["power_law", "plain"], AnyCase] = "power_law"
    window: Annotated[
        Literal["all", "balanced", "overregularised", "variance", "bias", "emerging"], AnyCase
    ] = "all"


class Chosen(Settings):
    """A figure of some quantities against an axis or another quantity."""

    x: str | None = None
    y: Annotated[list[str], Field(min_length=1, max_length=12), OneOrMore]
    by: Annotated[list[str], OneOrMore] | None = None


FigureChoice = Annotated[
    Annotated[str, AnyCase, Tag("a name")] | Annotated[Chosen, Tag("x and y")],
    Discriminator(lambda figure: "x and y" if isinstance(figure, dict | Chosen) else "a name"),
]


class Study(Settings):
    """One problem, and the axes along which it is varied."""

    model: Annotated[Literal["attention", "pooling", "checkpoint", "curve", "embeddings"], AnyCase]
    problem: dict[str, Any]
    training: dict[str, Any] = {}
    theory: dict[str, Any] = {}
    sweep: Annotated[dict[str, Axis], Field(min_length=1)] = {}
    cases: Annotated[dict[str, dict[str, Any]], Field(min_length=1)] = {}
    repeats: Annotated[Integer, Field(ge=0)] = 3
    seed: Annotated[Integer, Field(ge=0, lt=2**52)] = 0
    theory_resolution: Annotated[Integer, Field(ge=0, le=1000)] = 0
    theory_range: tuple[Positive, Positive] | None = None
    fit: Fit | None = None
    figures: list[FigureChoice] | None = None
    description: str = ""


class Config(Settings):
    """A whole config file."""

    version: Annotated[Integer, Field(ge=1, le=1)] = 1
    studies: Annotated[dict[str, Study], Field(min_length=1)]
    batch_seconds: Positive | None = None
    memory_limit_gb: Positive | None = None
    time_limit_minutes: Annotated[Integer, Field(ge=3)] = MOST_MINUTES
    experiment_prefix: Annotated[str, Field(max_length=100)] = ""

    @field_validator("studies")
    @classmethod
    def _folder_names(cls, studies: dict[str, Study]) -> dict[str, Study]:
        seen: dict[str, str] = {}
        for name in studies:
            if not re.fullmatch(r"\w([\w .=+-]{0,58}[\w=+-])?", name):
                raise ValueError(
                    f"the name {name!r} cannot be a folder; use up to 60 letters, digits, inner "
                    "spaces and _ . = + -, starting with a letter or a digit"
                )
            if (other := seen.setdefault(name.casefold(), name)) != name:
                raise ValueError(f"the names {other!r} and {name!r} differ only in letter case")
        return studies
