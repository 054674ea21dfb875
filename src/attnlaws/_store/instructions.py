"""What the jobs are told about a study. A study's study.json holds the same, as last started."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict

from attnlaws._core.datasets import Provenance
from attnlaws._models.axes import Label
from attnlaws._readers.upgrade import upgraded_study

_SHARED = {"name", "model", "description", "digest", "config"}


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    def stored(self) -> dict[str, Any]:
        """Return the JSON values. What is not in use is left out, and so changes no digest."""
        return self.model_dump(exclude_defaults=True)


class AnalysisInstructions(_Record):
    """A study of the user's own data. Its digest changes with the input files."""

    name: str
    model: str
    description: str
    config: dict[str, Any]
    digest: str
    #: Put before its name in MLflow.
    prefix: str = ""

    def summary_settings(self) -> Provenance:
        """Return what its summary is stored with."""
        return self.model_dump(include=_SHARED)


class StudyInstructions(_Record):
    """A study of a model. Keys and points are in the order of a C array over the axes."""

    name: str
    model: str
    axes: list[tuple[str, list[Label]]]
    x: str | None
    fit: dict[str, str] | None
    figures: list[str]
    #: The x, y and so on of each figure that the model does not define.
    chosen: dict[str, dict[str, Any]]
    description: str
    theory: list[str]
    simulations: list[list[str]]
    #: Finer values of x for the theory's lines, and the keys of the grid that has them.
    curve_x: list[int | float]
    curve: list[str]
    #: The same for the axes of its heat maps.
    map_axes: dict[str, list[int | float]] = {}
    map: list[str] = []
    digest: str
    config: dict[str, Any]
    #: Each point's settings, as JSON.
    points: list[str]
    #: The training settings without effect that are in the keys of some of its runs.
    retired_training: list[dict[str, Any]] = []
    prefix: str = ""

    def content(self) -> dict[str, Any]:
        """Return what the digest is of."""
        apart = {"digest", "config", "points", "retired_training", "prefix"}
        return self.model_dump(exclude_defaults=True, exclude=apart)

    def summary_settings(self) -> Provenance:
        """Return what its summary is stored with."""
        own = self.model_dump(include={"x", "fit", "figures", "chosen", *_SHARED})
        return own | {"axes": [path for path, _ in self.axes]}

    def theory_grids(self) -> Iterator[tuple[dict[str, list[Any]], list[str]]]:
        """Yield the axes and the keys of its maps, of its lines, and last of its own points."""
        axes: dict[str, list[Any]] = dict(self.axes)
        if self.map:
            yield axes | self.map_axes, self.map
        if self.curve and self.x:
            yield axes | {self.x: self.curve_x}, self.curve
        yield axes, self.theory

    def simulation_keys(self) -> Iterator[str]:
        return (key for point in self.simulations for key in point)


Instructions = StudyInstructions | AnalysisInstructions


def instructions_from(stored: Any) -> Instructions | None:
    """Invert `stored`, also for what earlier releases wrote. Return None if it is damaged."""
    if not isinstance(stored, dict):
        return None
    try:
        if "axes" in stored or "simulations" in stored:
            return StudyInstructions.model_validate(upgraded_study(stored))
        return AnalysisInstructions.model_validate(stored)
    except (LookupError, TypeError, ValueError):
        return None
