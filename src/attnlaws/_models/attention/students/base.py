"""A form of the learned matrix. Its two sides are in theory/students/ and training/students/."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from attnlaws._rmt.null import Kind


@dataclass(frozen=True)
class Student(ABC):
    """One form of S, in d dimensions and at the inverse temperature β."""

    dim: int
    width_ratio: float
    beta: float
    #: Whether the penalty sets part of the spectrum to zero, and the rest is positive. Only then are
    #: there recovered modes, scaling regimes and a split of the error.
    low_rank: ClassVar[bool]
    #: c, the number of entries of S that each of its free values fills.
    copies: ClassVar[int] = 2

    @property
    def width(self) -> int:
        """The number of columns of the trained variable."""
        return round(self.width_ratio * self.dim)

    def check(self) -> None:  # noqa: B027
        """Raise ValueError for settings that this student does not have."""

    @abstractmethod
    def strength(self, decay: float) -> float:
        """Return the factor of d times the student's norm of S in the objective."""

    @abstractmethod
    def null(self) -> "Kind":
        """Return the kind of random matrix that a trained S is compared with."""
