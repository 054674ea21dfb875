"""Typed results, and the tables of named arrays that they are stored as."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Annotated, Any, NamedTuple, Self, cast, dataclass_transform, get_args

import numpy as np

BUDGET_SPENT, NO_THEORY, NOT_IDENTIFIED = "budget spent", "no theory", "not identified"
#: The statuses of results that may be drawn and tested. The second is theory that stalled on
#: competing minima, but close to a solution. The third is a run that was to end at its last step.
USABLE = ("converged", "competing minima", BUDGET_SPENT)

#: The caveat of a run that did not converge.
UNFINISHED = (
    "training stopped before it converged, so rank_fraction is only a guess at the minimiser's, "
    "and may differ widely from the rank of this matrix"
)


class Quantity(NamedTuple):
    """What a field of a result means, and the dimensions of its array."""

    meaning: str
    dims: tuple[str, ...] = ()


class Variable(NamedTuple):
    """One array of a table."""

    dims: tuple[str, ...]
    values: np.ndarray
    meaning: str = ""


Table = dict[str, Variable]
Arrays = dict[str, np.ndarray]


def values_of(table: Table) -> Arrays:
    """Return a table's bare arrays."""
    return {name: variable.values for name, variable in table.items()}


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """A frozen record. Each field is `Annotated[type, Quantity(...)]`, or another result.

    A table has one variable for each quantity, those of inner results included. A field that is
    None does not apply, and has no variable.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False)(cls)

    @classmethod
    def quantities(cls) -> dict[str, Quantity]:
        """Return every variable that this kind of result can have."""
        found: dict[str, Quantity] = {}
        for name, content in _contents(cast(Any, cls)).items():
            found |= {name: content} if isinstance(content, Quantity) else content.quantities()
        return found

    def table(self) -> Table:
        """Return the variables that apply."""
        table: Table = {}
        for name, content in _contents(cast(Any, type(self))).items():
            if (value := getattr(self, name)) is None:
                continue
            if isinstance(content, Quantity):
                table[name] = Variable(content.dims, np.asarray(value), content.meaning)
            else:
                table |= value.table()
        return table

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Rebuild a result from the arrays of its table."""
        values = {}
        for name, content in _contents(cast(Any, cls)).items():
            if not isinstance(content, Quantity):
                if any(inner in arrays for inner in content.quantities()):
                    values[name] = content.of(arrays)
            elif name in arrays:
                array = arrays[name]
                values[name] = array if array.ndim else array.item()
        return cls(**values)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return replace(self, **changes)


@cache
def _contents(kind: Any) -> dict[str, Any]:
    """Return the Quantity of each field, or the class of the result that it holds."""

    def content(hint: Any) -> Any:
        if hasattr(hint, "__metadata__"):
            return hint.__metadata__[-1]
        return content(get_args(hint)[0]) if get_args(hint) else hint

    return {field.name: content(field.type) for field in fields(kind)}


Converged = Annotated[bool, Quantity("whether the computation reached its tolerance")]
Residual = Annotated[float, Quantity("what was compared with the tolerance")]
Reading = Annotated[str, Quantity("the result in plain words")]
