"""What the pipeline needs to know about a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from attnlaws._arrays import Real
from attnlaws._attention.problem import Training
from attnlaws._quantities import Record
from attnlaws._settings import Settings

#: Called during training with the step and the stationarity residual.
Progress = Callable[[int, float], None]
#: A study keeps this many of the predicted eigenvalues; `predict` returns all d.
STORED_MODES = 4096


class Cost(NamedTuple):
    """Rough needs of one run on one core. They size batches and requests; no result uses them."""

    seconds: float
    memory: float  # bytes at the peak, without the libraries
    data: float  # bytes of temporary files
    stored: float  # bytes kept


class Model(ABC):
    """The stages of one model. Each imports its numerics when called, so that planning is light."""

    name: str
    problem: type[Settings]
    #: The axes that figures prefer as x, best first.
    x_axes: tuple[str, ...]
    #: The figures that a study can ask for, the default first. Each lists what it needs: "fit",
    #: an "x" axis, an axis by name, or one of the `traits` of a problem.
    figures: dict[str, tuple[str, ...]]
    traits: dict[str, Callable[[Any], bool]] = {}
    #: Whether the output of the `train` stage is worth keeping after the `spectrum` stage.
    keeps_trained: bool
    #: Keys that a study may give in place of `sample_ratio`, with the factor that converts them.
    ratio_units: dict[str, Callable[[Any], float]] = {}

    def tuned(self, problem: Any) -> bool:
        """Tell whether the theory chooses a setting of this problem's simulation."""
        return False

    @abstractmethod
    def combine(self, simulation: Record, theory: Record) -> Record:
        """Return quantities of a simulation that are defined relative to the theory."""

    def check(self, problem: Any) -> None:  # noqa: B027
        """Raise ValueError for a problem that has a theory but cannot be simulated."""

    @abstractmethod
    def data_settings(self, problem: Any) -> str:
        """Return the settings that `generate` depends on."""

    @abstractmethod
    def simulation_cost(self, problem: Any, training: Training) -> Cost:
        """Estimate `generate`, `train` and `spectrum` together."""

    @abstractmethod
    def theory_cost(self, problem: Any) -> Cost:
        """Estimate `theory`."""

    @abstractmethod
    def generate(self, problem: Any, seed: int) -> Record:
        """Draw the data."""

    @abstractmethod
    def train(
        self, problem: Any, data: Record, seed: int, training: Training, progress: Progress | None
    ) -> Record:
        """Turn the data into a matrix. This may overwrite the data."""

    @abstractmethod
    def spectrum(self, problem: Any, trained: Record, seed: int, training: Training) -> Record:
        """Measure that matrix."""

    @abstractmethod
    def theory(self, problem: Any, modes: int, amp_steps: int) -> Record:
        """Predict the same measurements, with the top `modes` eigenvalues."""

    def curve(self, problems: Sequence[Any], positions: Real, amp_steps: int) -> Iterator[Record]:
        """Yield `theory` along one swept number. A model may start from the earlier points."""
        return (self.theory(p, min(p.dim, STORED_MODES), amp_steps) for p in problems)

    @abstractmethod
    def thresholds(self, problem: Any) -> Record:
        """Return where the model's transitions lie."""
