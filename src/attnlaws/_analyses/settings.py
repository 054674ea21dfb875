"""What each analysis takes, as a command or as a study. Planning imports only this."""

import json
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from attnlaws._core.settings import AnyCase, Count, OneOrMore, Positive, Settings
from attnlaws._readers.numbers import parse_number
from attnlaws._readers.results import Stored
from attnlaws._scaling.shapes import SHAPES

TWO_VARIABLES = "two_variable"
SHAPE_NAMES = (*SHAPES, TWO_VARIABLES)

_Name = Annotated[str, Field(min_length=1)]
_Names = Annotated[tuple[_Name, ...], Field(min_length=1, max_length=10_000)]


def _suffixed(value: Any) -> Any:
    """Read `20k` as a table's cell would be. A comma stays an error, as it has two meanings."""
    return (isinstance(value, str) and "," not in value and parse_number(value, ".")) or value


_Place = Annotated[Positive, BeforeValidator(_suffixed)]


class AnalysisSettings(Settings, ABC):
    """An analysis of the file or folder at `path`."""

    path: Any
    #: Raise this when a change alters the results, so that stored ones are computed again.
    numerics: ClassVar[int] = 1

    @abstractmethod
    def analyse(self) -> Stored:
        """Return the results and the settings to store with them."""

    def inputs(self) -> list[Path]:
        """Return the local files that the result depends on."""
        return [Path(self.path).expanduser()]


def _typed(config: dict[str, Any]) -> dict[str, Any]:
    """A config file or a flag gives numbers as text."""
    found = dict(config)
    for key, value in config.items():
        with suppress(ValueError, TypeError):
            found[key] = json.loads(value.lower() if value in ("True", "False") else value)
    return found


def _local_files(name: str, subfolder: str | None = None, with_base: bool = True) -> list[Path]:
    path = Path(name).expanduser()
    if not path.exists():
        return [path] if path.is_absolute() or name.startswith(".") else []
    if path.suffix == ".nc":
        return [path]
    folder = (path if path.is_dir() else path.parent) / (subfolder or "")
    # A file that is named stands alone, unless it is a shard.
    whole = path.is_dir() or "-of-" in path.name
    kinds = (".json", *(".safetensors", ".bin", ".pt", ".pth") * whole)
    files = sorted(file for file in folder.glob("*") if file.suffix in kinds or file == path)
    with suppress(
        OSError, ValueError, LookupError, TypeError
    ):  # An adapter depends on its base too.
        base = json.loads((folder / "adapter_config.json").read_bytes())["base_model_name_or_path"]
        for place in (Path(base), folder / base) * with_base:
            files += _local_files(str(place), None, False) if place.exists() else []
    return files


class CheckpointSettings(AnalysisSettings):
    """`path` may also be a model id on the hub. Several paths or revisions are a series."""

    path: _Name | _Names
    circuit: Annotated[Literal["qk", "ov"], AnyCase] = "qk"
    fold_norm: bool = False
    baseline: _Name | None = None
    revision: _Name | _Names | None = None
    subfolder: _Name | None = None
    model_type: Annotated[_Name, AnyCase] | None = None
    heads: Count | None = None
    config: Annotated[dict[str, Any], AfterValidator(_typed)] = {}
    numerics: ClassVar[int] = 2

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,) if isinstance(self.path, str) else self.path

    def analyse(self) -> Stored:
        from attnlaws._analyses.checkpoint import analysis

        return analysis.analyse(self)

    def inputs(self) -> list[Path]:
        files = [file for name in self.paths for file in _local_files(name, self.subfolder)]
        for name in filter(None, (self.baseline, self.config.get("base_model_name_or_path"))):
            files += _local_files(str(name))
        return list(dict.fromkeys(files))


class CurveSettings(AnalysisSettings):
    """Columns of a table, and the law to fit to them. `size` and `compute` ask for `allocate`."""

    path: _Name
    x: Annotated[tuple[str, ...], Field(max_length=2), OneOrMore] = ()
    y: str
    by: str | None = None
    where: dict[str, str] = {}
    shape: Annotated[Literal[*SHAPE_NAMES], AnyCase] | None = None  # type: ignore[valid-type]
    extrapolate_to: Annotated[tuple[_Place, ...], OneOrMore] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    runs: str | None = None
    best: bool = False
    size: str | None = None
    compute: str | None = None
    numerics: ClassVar[int] = 2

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

    path: _Name
    mask: str | None = None
    labels: str | None = None
    numerics: ClassVar[int] = 2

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
