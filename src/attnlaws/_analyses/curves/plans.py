"""A schedule that is given by its name and settings, such as `cosine steps=200k final=0.1`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from attnlaws._core.settings import AnyCase, NonNegative, Positive, Settings
from attnlaws._readers.numbers import parse_count

#: How the rate falls under each name. A cool-down does so at the end only.
DECAYS = {"constant": "linear", "cosine": "cosine", "linear": "linear"}
COOLDOWNS = {"wsd": "linear", "sqrt": "1 − square root"}
_NAMED = re.compile(
    rf"\s*({'|'.join(DECAYS | COOLDOWNS)})(?:[\s:,(]+([^=/]+=.*?))?[\s)]*", re.IGNORECASE
)


def _suffixed(value: Any) -> Any:
    """Read `20k` as a table's cell would be. A comma stays an error, as it has two meanings."""
    return (isinstance(value, str) and "," not in value and parse_count(value)) or value


Place = Annotated[Positive, BeforeValidator(_suffixed)]
_Length = Annotated[NonNegative, BeforeValidator(_suffixed)]


class NamedPlan(Settings):
    """What is left out is taken from the log. A length up to 1 is a share of `steps`."""

    kind: Annotated[Literal[*DECAYS, *COOLDOWNS], AnyCase]  # type: ignore[valid-type]
    steps: Place | None = None
    peak: Positive | None = None
    warmup: _Length | None = None
    cooldown: Place | None = None
    #: The last rate: as a share of the peak, or as a rate.
    final: Annotated[_Length, Field(le=1)] | None = None
    min_lr: NonNegative | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.cooldown is not None and self.kind not in COOLDOWNS:
            raise ValueError(f"cooldown goes with {' or '.join(COOLDOWNS)}, not with {self.kind}")
        ends = [value for value in (self.final, self.min_lr) if value is not None]
        if len(ends) > (self.kind != "constant"):
            raise ValueError("a rate that falls takes final or min_lr, and a constant one neither")
        if self.final and self.final < 1e-3:
            raise ValueError(
                f"final is a share of the peak; for the rate {self.final:g}, use min_lr"
            )
        return self


def named_plan(given: Any) -> Any:
    """Turn text that starts with a schedule's name into its settings. Other text is a path."""
    if not isinstance(given, str) or not (parts := _NAMED.fullmatch(given)):
        return given
    items = re.split(r"[\s,;:]+(?=[A-Za-z_-]+=)", re.sub(r"\s*=\s*", "=", parts[2] or ""))
    pairs = (item.partition("=") for item in items if item)
    return {key.lower().replace("-", "_"): value for key, _, value in pairs} | {"kind": parts[1]}
