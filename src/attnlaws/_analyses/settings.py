"""What each analysis takes, as a command or as a study. Planning imports only this."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from attnlaws._core.settings import AnyCase, OneOrMore, Positive, Settings
from attnlaws._readers.results import Stored
from attnlaws._scaling.shapes import SHAPES

TWO_VARIABLES = "two_variable"
SHAPE_NAMES = (*SHAPES, TWO_VARIABLES)


class AnalysisSettings(Settings, ABC):
    """An analysis of the file or folder at `path`."""

    path: Annotated[str, Field(min_length=1)]
    #: Raise this when a change alters the results, so that stored ones are computed again.
    revision: ClassVar[int] = 1

    @abstractmethod
    def analyse(self) -> Stored:
        """Return the results and the settings to store with them."""

    def inputs(self) -> list[Path]:
        """Return the local files that the result depends on."""
        return [Path(self.path).expanduser()]


class CheckpointSettings(AnalysisSettings):
    """`path` may also be a model id on the Hugging Face hub."""

    def analyse(self) -> Stored:
        from attnlaws._analyses import checkpoint

        return checkpoint.analyse(self.path)

    def inputs(self) -> list[Path]:
        path = Path(self.path).expanduser()
        if not path.exists():
            return [path] if path.is_absolute() or self.path.startswith(".") else []
        if path.suffix == ".nc":
            return [path]
        folder = path if path.is_dir() else path.parent
        kinds = (".json", ".safetensors", ".bin", ".pt", ".pth")
        return sorted(file for file in folder.glob("*") if file.suffix in kinds)


class CurveSettings(AnalysisSettings):
    """Columns of a table, and the law to fit to them. `size` and `compute` ask for `allocate`."""

    x: Annotated[tuple[str, ...], Field(max_length=2), OneOrMore] = ()
    y: str
    by: str | None = None
    where: dict[str, str] = {}
    shape: Annotated[Literal[*SHAPE_NAMES], AnyCase] | None = None  # type: ignore[valid-type]
    extrapolate_to: Annotated[tuple[Positive, ...], OneOrMore] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    runs: str | None = None
    best: bool = False
    size: str | None = None
    compute: str | None = None
    revision: ClassVar[int] = 2

    def analyse(self) -> Stored:
        from attnlaws._analyses import logs

        return logs.analyse(self)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.size or self.compute:
            if (
                not (self.size and self.compute)
                or self.x
                or self.shape
                or self.extrapolate_to
                or self.runs
            ):
                raise ValueError(
                    "size and compute go together, without x, shape, runs or extrapolate_to"
                )
        elif not self.x:
            raise ValueError("x is missing; name a column, or give size and compute")
        if self.shape and (self.shape == TWO_VARIABLES) != (len(self.x) == 2):
            raise ValueError(
                "two x columns go with the shape two_variable, and one with the others"
            )
        return self


class EmbeddingSettings(AnalysisSettings):
    """The mask and the labels may be in the same file, or in files of their own."""

    mask: str | None = None
    labels: str | None = None

    def analyse(self) -> Stored:
        from attnlaws._analyses import embeddings

        return embeddings.analyse(self)

    def inputs(self) -> list[Path]:
        return [Path(path).expanduser() for path in (self.path, self.mask, self.labels) if path]


ANALYSES: dict[str, type[AnalysisSettings]] = {
    "checkpoint": CheckpointSettings,
    "curve": CurveSettings,
    "embeddings": EmbeddingSettings,
}
