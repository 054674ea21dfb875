"""What the analysis of a table of learning curves takes."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from attnlaws._analyses.curves.plans import NamedPlan, Place, named_plan
from attnlaws._analyses.settings import AnalysisSettings, Name
from attnlaws._core.settings import AnyCase, OneOrMore, may_be_empty
from attnlaws._core.validation import Document, validate
from attnlaws._readers.conditions import by_column
from attnlaws._readers.events import event_files
from attnlaws._readers.records import ANY_RATE
from attnlaws._scaling.shapes import SHAPES

TWO_VARIABLES = "two_variable"
SHAPE_NAMES = (*SHAPES, TWO_VARIABLES)


def _checked_plan(given: Any) -> Any:
    """A fault in a schedule's settings is named as such, not as a text that is no path either."""
    if isinstance(given := named_plan(given), dict):
        return validate(NamedPlan, given, Document("the plan", given))
    return given


def _conditions(given: Any) -> Any:
    listed = [given] if isinstance(given, str) else given
    return by_column(map(str, listed)) if isinstance(listed, list | tuple) else given


class CurveSettings(AnalysisSettings):
    """Columns of a table, and the law to fit to them. `size` and `compute` ask for `allocate`."""

    path: Name
    x: Annotated[tuple[str, ...], Field(max_length=2), OneOrMore] = ()
    y: str
    by: str | None = None
    where: Annotated[dict[str, str], BeforeValidator(_conditions)] = {}
    shape: Annotated[Literal[*SHAPE_NAMES], AnyCase] | None = None  # type: ignore[valid-type]
    extrapolate_to: Annotated[tuple[Place, ...], Field(max_length=2), OneOrMore] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    runs: str | None = None
    best: bool = False
    size: str | None = None
    compute: str | None = None
    tokens: str | None = None
    at: Annotated[tuple[Place, ...], Field(max_length=1000), OneOrMore] | None = None
    rate: Name | None = None
    #: Text that names no schedule is the path of a file.
    plan: Annotated[NamedPlan | Name | None, BeforeValidator(_checked_plan)] = None
    _empty = may_be_empty("x", "where")
    numerics: ClassVar[int] = 3

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.size or self.compute or self.tokens:
            if not self.size or bool(self.compute) == bool(self.tokens):
                raise ValueError("size and compute go together, or size and tokens")
            if self.x or self.shape or self.extrapolate_to or self.plan:
                raise ValueError(
                    "size and compute go together, without x, shape, plan or extrapolate_to; "
                    "at names further budgets"
                )
        elif not self.x:
            raise ValueError("x is missing; name a column, or give size and compute")
        elif self.at:
            raise ValueError("at goes with size and compute; for a curve, use extrapolate_to")
        if self.shape and (self.shape == TWO_VARIABLES) != (len(self.x) == 2):
            raise ValueError(
                "two x columns go with the shape two_variable, and one with the others"
            )
        if len(self.x) == 1 and len(self.extrapolate_to or ()) > 1:
            raise ValueError("extrapolate_to needs 1 value, one for each x")
        if (self.plan or self.rate_column()) and not self._follows_runs():
            raise ValueError("rate and plan go with one x, and without best")
        return self

    def _follows_runs(self) -> bool:
        return bool(self.size) or (len(self.x) == 1 and not self.best)

    def y_is_perplexity(self) -> bool:
        """Tell it by its name."""
        return bool(re.search(r"(?<![a-z])ppl|perplexity", self.y.lower()))

    def rate_column(self) -> str | None:
        """Return the column of the learning rate, `ANY_RATE`, or None if no rate is to be read."""
        if self.rate is None:
            return ANY_RATE if self._follows_runs() else None
        return None if self.rate.strip().lower() == "none" else self.rate

    def inputs(self) -> list[Path]:
        plan = [Path(self.plan).expanduser()] if isinstance(self.plan, str) else []
        return [*(event_files(path := Path(self.path).expanduser()) or [path]), *plan]
