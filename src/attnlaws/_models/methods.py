"""The ways to get a problem's numbers. Each answers for its stages, cost, settings and key."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from attnlaws._core.arrays import Real
from attnlaws._core.datasets import Provenance
from attnlaws._core.results import Result
from attnlaws._core.settings import Count, Settings, digest
from attnlaws._core.sizes import at_most
from attnlaws._models.file_settings import WITHOUT_PATHS, files_named
from attnlaws._models.problems import ProblemSettings

#: Called during training with the step, the stationarity residual and its tolerance.
Progress = Callable[[int, float, float], None]
#: A study or a sweep keeps this many of the predicted eigenvalues; one prediction has all d.
STORED_MODES = 4096
MOST_TEST_SAMPLES = 10**9
#: Whether a method predicts its numbers or measures them.
Role = Literal["theory", "simulation"]

Problem = TypeVar("Problem", bound=ProblemSettings)
Options = TypeVar("Options", bound=Settings)
Found = TypeVar("Found", bound=Result)
Drawn = TypeVar("Drawn", bound=Result)
Fitted = TypeVar("Fitted", bound=Result)


class Cost(NamedTuple):
    """Rough needs of one run on one core. They size batches and requests; no result uses them."""

    seconds: float
    memory: float  # bytes at the peak, without the libraries
    data: float  # bytes of temporary files
    stored: float  # bytes kept
    device: str = "cpu"
    shared: float = 0.0  # the part of `seconds` that a job pays once for all seeds of a problem


@lru_cache(maxsize=64)
def _identity(settings: Settings) -> str:
    """Defaults are left out, so that a new field keeps the old keys.

    Where a run trains changes nothing, and the size of its test set changes only the measurement.
    """
    apart = {"device", "test_samples"}
    fields = settings.model_dump(
        mode="json", exclude_defaults=True, exclude=apart, context=WITHOUT_PATHS
    )
    return digest(fields)


@dataclass(frozen=True)
class Method(ABC, Generic[Problem]):
    """One way, for one model. It imports its numerics when called, so that planning stays light."""

    model: ClassVar[str]
    #: Stored with each result, as `method`.
    kind: ClassVar[str]
    role: ClassVar[Role]
    #: The slow imports of each of its stages, in their order. A stage is a rule of the workflow.
    stages: ClassVar[dict[str, tuple[str, ...]]]
    #: Raise a stage's number when a change alters its results. That stage and the later ones are
    #: then computed again, and nothing else is.
    revisions: ClassVar[dict[str, int]]

    @abstractmethod
    def cost(self, problem: Problem) -> Cost:
        """Estimate all stages together."""

    @abstractmethod
    def key(self, problem: Problem) -> str:
        """Return the name of the result."""

    def data_key(self, problem: Problem) -> str:
        """Runs with the same data key share their data."""
        return self.key(problem)

    def input_files(self, problem: Problem) -> list[Path]:
        """Return the user's files that it reads."""
        return list(files_named(problem))

    def settings(self, problem: Problem) -> Provenance:
        """Return everything needed to repeat the run."""
        return {
            "model": self.model,
            "method": self.kind,
            "problem": problem.model_dump(mode="json"),
        }


@dataclass(frozen=True)
class Theory(Method[Problem], Generic[Problem, Options, Found]):
    """The high-dimensional limit of the end of training."""

    kind, role = "theory", "theory"
    options: Options
    #: Whether it depends on the training settings, which a point then has even without runs.
    follows_training: ClassVar[bool] = False

    @abstractmethod
    def solve(self, problem: Problem, modes: int) -> Found:
        """Predict what a simulation measures, with the top `modes` eigenvalues."""

    @abstractmethod
    def thresholds(self, problem: Problem) -> Result:
        """Return where the model's transitions lie."""

    @abstractmethod
    def choices(self, problem: Problem) -> list[Any]:
        """Return what the options contribute to the key."""

    def curve(self, problems: Sequence[Problem], positions: Real) -> Iterator[Found]:
        """Yield `solve` along one swept number. A theory may start from the earlier points."""
        return (self.solve(problem, STORED_MODES) for problem in problems)

    def revision(self, problem: Problem) -> Any:
        """Return what, besides the settings, decides the numbers."""
        return self.revisions["theory"]

    def settings(self, problem: Problem) -> Provenance:
        return super().settings(problem) | self.options.model_dump(
            mode="json", exclude_defaults=True
        )

    def key(self, problem: Problem) -> str:
        settings = [_identity(problem), *self.choices(problem)]
        return digest([self.model, settings, self.revision(problem)])


class Tested(Settings):
    """The settings that every simulation has."""

    test_samples: Annotated[Count, at_most(MOST_TEST_SAMPLES)] = 20_000


Setup = TypeVar("Setup", bound=Tested)


@dataclass(frozen=True)
class Simulation(Method[Problem], Generic[Problem, Setup, Drawn, Fitted, Found]):
    """One drawn data set, which is stored, trained on and measured."""

    kind, role = "simulation", "simulation"
    seed: int
    training: Setup
    #: The results of `generate` and of `train`.
    data: ClassVar[type[Result]]
    trained: ClassVar[type[Result]]
    #: The fields of the problem that are known to leave the training data as they are.
    not_in_data: ClassVar[frozenset[str]]
    #: Whether the result of `train` is worth keeping once it is measured.
    keeps_trained: ClassVar[bool]

    def check(self, problem: Problem) -> None:
        """Raise ValueError for a problem that cannot be simulated in this way."""

    @abstractmethod
    def generate(self, problem: Problem) -> Drawn:
        """Draw the data."""

    @abstractmethod
    def train(self, problem: Problem, data: Drawn, progress: Progress | None = None) -> Fitted:
        """Turn the data into a matrix. This may overwrite the data."""

    def remark(self, trained: Fitted) -> str:
        """Return what training chose for itself and the user should hear, or nothing."""
        return ""

    @abstractmethod
    def measure(self, problem: Problem, trained: Fitted) -> Found:
        """Measure that matrix."""

    def theory_options(self) -> dict[str, Any]:
        """Return the options that a study's theory needs, to be set beside this run."""
        return {}

    def training_revisions(self, problem: Problem) -> list[Any]:
        """Return what, besides the settings, decides the trained weights."""
        return [self.revisions["generate"], self.revisions["train"]]

    def settings(self, problem: Problem) -> Provenance:
        training = self.training.model_dump(mode="json")
        return super().settings(problem) | {"training": training, "seed": self.seed}

    def key(self, problem: Problem) -> str:
        trained = self.trained_key(problem)
        return digest([trained, self.training.test_samples, self.revisions["spectrum"]])

    def trained_key(self, problem: Problem) -> str:
        """Return the name of the trained weights."""
        settings = [_identity(problem), _identity(self.training), self.seed]
        return digest([self.model, settings, self.training_revisions(problem)])

    def data_key(self, problem: Problem) -> str:
        drawn = problem.model_dump_json(exclude=set(self.not_in_data))
        return digest([self.model, drawn, self.seed])


AnyMethod = Method[Any]
AnyTheory = Theory[Any, Any, Any]
AnySimulation = Simulation[Any, Any, Any, Any, Any]
