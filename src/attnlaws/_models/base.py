"""What the layers above need to know about a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from attnlaws._core.arrays import Real
from attnlaws._core.results import Result
from attnlaws._core.settings import Settings

#: Called during training with the step, the stationarity residual and its tolerance.
Progress = Callable[[int, float, float], None]
#: A study or a sweep keeps this many of the predicted eigenvalues; one prediction has all d.
STORED_MODES = 4096


class Cost(NamedTuple):
    """Rough needs of one run on one core. They size batches and requests; no result uses them."""

    seconds: float
    memory: float  # bytes at the peak, without the libraries
    data: float  # bytes of temporary files
    stored: float  # bytes kept
    device: str = "cpu"
    shared: float = 0.0  # the part of `seconds` that a job pays once for all seeds of a problem


class Model(ABC):
    """One model's settings, stages and results.

    Each stage imports its numerics when called, so that planning stays light. Where a signature
    here says Any, a model takes the class that it names below.
    """

    name: str
    problem: type[Settings]
    training: type[Settings]
    theory_options: type[Settings]
    data: type[Result]
    trained: type[Result]
    measurement: type[Result]
    prediction: type[Result]
    comparison: type[Result]
    #: Raise a stage's number when a change alters its results. That stage and the later ones are
    #: then computed again, and nothing else is.
    revisions: dict[str, int]
    #: The fields of the problem that are known to leave the training data as they are.
    not_in_data: frozenset[str]
    #: Whether the output of the `train` stage is worth keeping after the `spectrum` stage.
    keeps_trained: bool
    #: The axes that figures prefer as x, best first.
    x_axes: tuple[str, ...]
    #: Keys that a study may give in place of `sample_ratio`, with the factor that converts them.
    ratio_units: dict[str, Callable[[Any], float]] = {}

    def check(self, problem: Any, training: Any) -> None:  # noqa: B027
        """Raise ValueError for a problem that cannot be simulated in this way."""

    def why_no_theory(self, problem: Any) -> str:
        """Return what leaves a problem without a theory, or nothing. `theory` then has no numbers."""
        return ""

    def training_revisions(self, problem: Any) -> list[Any]:
        """Return what, besides its settings, decides a problem's trained weights."""
        return [self.revisions["generate"], self.revisions["train"]]

    def measuring_revision(self, problem: Any) -> Any:
        """Return the same for what is measured on them."""
        return self.revisions["spectrum"]

    @abstractmethod
    def theory_identity(self, problem: Any, options: Any) -> list[Any]:
        """Return what the options contribute to the key of a theory point."""

    def options_beside(self, trainings: Sequence[Any]) -> dict[str, Any]:
        """Return the theory options that a study with these training settings needs."""
        return {}

    @abstractmethod
    def simulation_cost(self, problem: Any, training: Any) -> Cost:
        """Estimate `generate`, `train` and `spectrum` together."""

    @abstractmethod
    def theory_cost(self, problem: Any, options: Any) -> Cost:
        """Estimate `theory`."""

    @abstractmethod
    def generate(self, problem: Any, seed: int) -> Result:
        """Draw the data."""

    @abstractmethod
    def train(
        self, problem: Any, data: Any, seed: int, training: Any, progress: Progress | None = None
    ) -> Result:
        """Turn the data into a matrix. This may overwrite the data."""

    def remark(self, trained: Any, training: Any) -> str:
        """Return what training chose for itself and the user should hear, or nothing."""
        return ""

    @abstractmethod
    def spectrum(self, problem: Any, trained: Any, seed: int, training: Any) -> Result:
        """Measure that matrix."""

    @abstractmethod
    def theory(self, problem: Any, options: Any, modes: int) -> Result:
        """Predict the same measurements, with the top `modes` eigenvalues."""

    def curve(self, problems: Sequence[Any], options: Any, positions: Real) -> Iterator[Result]:
        """Yield `theory` along one swept number. A model may start from the earlier points."""
        return (self.theory(p, options, min(p.dim, STORED_MODES)) for p in problems)

    @abstractmethod
    def compare(self, measurement: Any, prediction: Any) -> Result | None:
        """Return the quantities of a simulation that are defined relative to the theory."""

    def status(self, result: Any) -> str:
        """Say whether a measurement or a prediction can be used."""
        return "converged"

    @abstractmethod
    def thresholds(self, problem: Any, options: Any) -> Result:
        """Return where the model's transitions lie."""
