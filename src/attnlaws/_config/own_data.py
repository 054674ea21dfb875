"""Studies that analyse a user's own file instead of simulating."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from attnlaws._analyses.registry import ANALYSES
from attnlaws._analyses.settings import AnalysisSettings
from attnlaws._config.fingerprints import fingerprint
from attnlaws._config.schema import VIEW_REVISION, Study
from attnlaws._core.settings import digest
from attnlaws._core.validation import Document, validate
from attnlaws._report.registry import REPORTS
from attnlaws._store.instructions import AnalysisInstructions
from attnlaws._store.runs import AnyRun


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
        return REPORTS[self.study.model].figures_for(self.study.problem)

    @cached_property
    def instructions(self) -> AnalysisInstructions:
        """The counterpart of `StudyPlan.instructions`. Its digest changes with the input files."""
        config = self.study.model_dump(mode="json", exclude_unset=True)
        content = {
            "name": self.name,
            "model": self.study.model,
            "description": self.study.description,
        }
        inputs = [fingerprint(path) for path in self.settings.inputs()]
        identity = [
            content,
            self.settings.model_dump(mode="json"),
            inputs,
            {"analyse": self.settings.numerics},
        ]
        return AnalysisInstructions(
            **content, config=config, digest=digest([identity, VIEW_REVISION])
        )


def plan_analysis(document: Document, name: str, study: Study) -> AnalysisPlan:
    """Validate an analysis."""
    place = ("studies", name)
    for key in sorted(study.model_fields_set - {"model", "problem", "description"}):
        raise document.error((*place, key), f"does not apply to the model {study.model}")
    settings = validate(
        ANALYSES[study.model].settings, study.problem, document, lambda at: (*place, "problem", *at)
    )
    return AnalysisPlan(name, study, settings)
