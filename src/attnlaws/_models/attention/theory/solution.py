"""What the rest of the theory knows of a fixed point, whether closed forms or numerics found it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from attnlaws._core.arrays import Real
from attnlaws._models.attention.modes import Choice
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.results import Bayes, Errors, FixedPoint, Minimiser, Spectrum, Split


class Observed(NamedTuple):
    """What is read off a fixed point. The last three exist only for some problems."""

    errors: Errors
    minimiser: Minimiser
    matrix_error_uncertainty: float
    spectrum: Spectrum
    point: FixedPoint
    #: The least value that is not 0 times the density there, if the width cuts the spectrum off.
    step_at_cut: float
    recovered_modes: float | None
    split: Split | None
    bayes: Bayes | None


class Solution(ABC):
    """The fixed point of one problem, whose settings are all numbers."""

    problem: AttentionProblem
    converged: bool
    residual: float
    #: The concentration Σs⁴/(Σs²)² of the modes whose logits it takes as Gaussian.
    neglected: float

    @abstractmethod
    def errors(self) -> Real:
        """Return the test error and the matrix error."""

    @abstractmethod
    def errors_at(self, sample_ratio: float, decay: float) -> Real:
        """Return the same at a nearby α and λ; NaN if that does not converge."""

    @abstractmethod
    def observe(self, modes: int) -> Observed:
        """Return everything, with the top `modes` eigenvalues."""

    @abstractmethod
    def needed_strengths(self, count: int) -> Real:
        """Return the strength from which each of the top modes would be recovered."""


class Solver(ABC):
    """Solves problems that differ in one number, their `position`, each from those before it."""

    def __init__(self, choice: Choice) -> None:
        self.choice = choice

    @abstractmethod
    def solve(self, problem: AttentionProblem, position: float) -> Solution:
        """Return the fixed point that a first call would find."""

    @abstractmethod
    def sketch(self, problem: AttentionProblem, position: float) -> Solution:
        """Return a fixed point for a search, which needs a smooth function more than a precise one."""

    @abstractmethod
    def state_evolution(self, problem: AttentionProblem, steps: int) -> Real:
        """Return the matrix error of undamped message passing at S = 0 and after each iteration."""
