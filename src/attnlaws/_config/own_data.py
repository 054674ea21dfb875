"""Studies that analyse a user's own file instead of simulating."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from attnlaws._analyses.settings import ANALYSES, AnalysisSettings
from attnlaws._config.figures import FIGURE_KINDS
from attnlaws._config.schema import VIEW_REVISION, Study
from attnlaws._core.settings import digest
from attnlaws._core.validation import Document, validate
from attnlaws._store.runs import AnyRun

# A larger file is known by its size and time, as hashing it on each run would be slow.
_LARGEST_HASHED = 100_000_000


def _fingerprint(path: Path) -> Any:
    try:
        status = path.stat()
        if status.st_size > _LARGEST_HASHED:
            return [status.st_size, status.st_mtime_ns]
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # The study's own job says so, and the others go on.
        return None


@dataclass(frozen=True)
class AnalysisPlan:
    """One analysis. It has no runs: its summary is the result."""

    name: str
    study: Study
    settings: AnalysisSettings

    def runs(self) -> Iterator[AnyRun]:
        return iter(())

    def inputs(self) -> list[Path]:
        return self.settings.inputs()

    def named_inputs(self) -> list[Path]:
        """Return `inputs`, and what `path` names even if it is still to be made."""
        paths = [self.settings.path] if isinstance(self.settings.path, str) else self.settings.path
        return list(dict.fromkeys([*map(Path, paths), *self.inputs()]))

    @property
    def figures(self) -> list[str]:
        return list(FIGURE_KINDS[self.study.model])

    @cached_property
    def instructions(self) -> dict[str, Any]:
        """The counterpart of `StudyPlan.instructions`. Its digest changes with the input files."""
        config = self.study.model_dump(mode="json", exclude_unset=True)
        content = {
            "name": self.name,
            "model": self.study.model,
            "description": self.study.description,
        }
        inputs = [_fingerprint(path) for path in self.settings.inputs()]
        identity = [
            content,
            self.settings.model_dump(mode="json"),
            inputs,
            {"analyse": self.settings.numerics},
        ]
        return content | {"config": config, "digest": digest([identity, VIEW_REVISION])}


def plan_analysis(document: Document, name: str, study: Study) -> AnalysisPlan:
    """Validate an analysis."""
    place = ("studies", name)
    for key in sorted(study.model_fields_set - {"model", "problem", "description"}):
        raise document.error((*place, key), f"does not apply to the model {study.model}")
    settings = validate(
        ANALYSES[study.model], study.problem, document, lambda at: (*place, "problem", *at)
    )
    return AnalysisPlan(name, study, settings)
