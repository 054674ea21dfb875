"""The settings of the theory. They are not part of the problem."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError, field_validator

from attnlaws._core.settings import Integer, Settings, fold_case
from attnlaws._core.sizes import at_most
from attnlaws._models.attention.modes import MOST_MODES, Choice

_COUNT = TypeAdapter(Annotated[Integer, Field(ge=0, le=MOST_MODES)])
MOST_AMP_STEPS = 100_000


class TheoryOptions(Settings):
    """What the theory computes. Changing these trains nothing again."""

    #: How many iterations of state evolution to give.
    amp_steps: Annotated[Integer, Field(ge=0), at_most(MOST_AMP_STEPS)] = 0
    #: How many of the target's top modes are kept exactly; 0 is the paper's Gaussian theory.
    strong_modes: Choice = "auto"

    @field_validator("strong_modes", mode="plain")
    @classmethod
    def _count_or_auto(cls, value: Any) -> Any:
        if isinstance(value, str) and fold_case(value) == "auto":
            return "auto"
        try:
            return _COUNT.validate_python(value)
        except ValidationError:
            raise ValueError(f"must be 'auto', or a whole number from 0 to {MOST_MODES}") from None
