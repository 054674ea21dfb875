"""Quantities that both models have, so that each has one name and one meaning."""

from typing import Annotated

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Result

#: Below this dimension, either theory carries a caveat.
LEAST_DIM = 30
Eigenvalues = Annotated[Real, Quantity("eigenvalues, largest first", ("mode",))]


class Bulk(Result):
    """A predicted spectrum, as a density and outliers."""

    density_at: Annotated[Real, Quantity("eigenvalue at which the density is given", ("point",))]
    density: Annotated[Real, Quantity("density of the bulk of non-zero eigenvalues", ("point",))]
    edges: Annotated[Real, Quantity("ends of the bulk's intervals, from left to right", ("edge",))]
    outliers: Annotated[
        Real, Quantity("eigenvalues detached from the bulk, largest first", ("outlier",))
    ]


class Caveat(Result):
    """Whether a result is inexact, and why."""

    inexact: Annotated[bool, Quantity("whether there is a caveat")]
    caveat: Annotated[str, Quantity("why the result may be off here")]

    @classmethod
    def because(cls, reasons: list[str]) -> "Caveat":
        return cls(inexact=bool(reasons), caveat="; ".join(reasons))
