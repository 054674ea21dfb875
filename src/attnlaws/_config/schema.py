"""The keys of a config file."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator

from attnlaws._analyses.registry import ANALYSES
from attnlaws._core.settings import (
    AnyCase,
    Integer,
    OneOrMore,
    Positive,
    Settings,
    may_be_empty,
)
from attnlaws._core.sizes import at_most
from attnlaws._models.axes import MOST_AXES, Range
from attnlaws._models.registry import MODELS

MAX_RUNS = 200_000
MOST_MINUTES = 720
MOST_STUDIES, _MOST_FIGURES = 10_000, 200
#: Raise this when summaries, fits or figures change, to rebuild them from the stored runs.
VIEW_REVISION = 4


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

    _empty = may_be_empty("window")


class Chosen(Settings):
    """A figure of some quantities against an axis or another quantity."""

    x: str | None = None
    y: Annotated[list[str], Field(min_length=1, max_length=12), OneOrMore]
    by: Annotated[list[str], Field(max_length=MOST_AXES), OneOrMore] | None = None
    #: The quantity of a heat map, whose x and y are then axes.
    color: str | None = None


FigureChoice = Annotated[
    Annotated[str, AnyCase, Tag("a name")] | Annotated[Chosen, Tag("x and y")],
    Discriminator(lambda figure: "x and y" if isinstance(figure, dict | Chosen) else "a name"),
]


_Changes = Annotated[dict[str, Any], BeforeValidator(lambda case: {} if case is None else case)]


class Study(Settings):
    """One problem, and the axes along which it is varied."""

    model: Annotated[Literal[*MODELS, *ANALYSES], AnyCase]  # type: ignore[valid-type]
    problem: dict[str, Any]
    training: dict[str, Any] = {}
    theory: dict[str, Any] = {}
    sweep: Annotated[dict[str, Axis], Field(min_length=1, max_length=MOST_AXES)] = {}
    cases: Annotated[dict[str, _Changes], Field(min_length=1)] = {}
    repeats: Annotated[Integer, Field(ge=0)] = 3
    seed: Annotated[Integer, Field(ge=0, lt=2**52)] = 0
    theory_resolution: Annotated[Integer, Field(ge=0, le=1000)] = 0
    theory_range: tuple[Positive, Positive] | None = None
    fit: Fit | None = None
    figures: Annotated[list[FigureChoice], Field(max_length=_MOST_FIGURES)] | None = None
    description: str = ""

    _empty = may_be_empty(
        *("training", "theory", "sweep", "cases", "theory_resolution", "theory_range"),
        *("fit", "figures", "description"),
    )


class Config(Settings):
    """A whole config file."""

    version: Annotated[Integer, Field(ge=1, le=1)] = 1
    studies: Annotated[dict[str, Study], Field(min_length=1, max_length=MOST_STUDIES)]
    batch_seconds: Positive | None = None
    memory_limit_gb: Positive | None = None
    time_limit_minutes: Annotated[Integer, Field(ge=3), at_most(10**9)] = MOST_MINUTES
    experiment_prefix: Annotated[str, Field(max_length=100)] = ""

    _empty = may_be_empty("time_limit_minutes", "experiment_prefix")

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
