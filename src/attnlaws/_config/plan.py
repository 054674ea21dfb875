"""Turns a config into validated studies and runs."""

from dataclasses import dataclass
from functools import cached_property

from attnlaws._config.extent import check_ranges, check_totals
from attnlaws._config.own_data import AnalysisPlan, plan_analysis
from attnlaws._config.schema import Config
from attnlaws._config.simulated import StudyPlan, grid_of, plan_study
from attnlaws._core.validation import Document, validate
from attnlaws._models.registry import MODELS
from attnlaws._store.instructions import Instructions
from attnlaws._store.runs import AnyRun


@dataclass(frozen=True)
class Plan:
    """A validated config and its studies."""

    config: Config
    studies: dict[str, StudyPlan | AnalysisPlan]

    def instructions(self, name: str) -> Instructions:
        """Return a study's instructions, with the prefix of its experiment in MLflow."""
        prefix = {"prefix": self.config.experiment_prefix}
        return self.studies[name].instructions.model_copy(update=prefix)

    @cached_property
    def runs(self) -> dict[str, AnyRun]:
        """Every distinct run by its key; studies share equal runs."""
        return {run.key: run for study in self.studies.values() for run in study.runs()}


def make_plan(document: Document) -> Plan:
    """Validate a config and every run in it."""
    if document.content is None:
        raise document.error((), "is empty; `attnlaws init` writes an example")
    config = validate(Config, document.content, document)
    simulated = {name: study for name, study in config.studies.items() if study.model in MODELS}
    check_ranges(document, simulated)
    grids = {name: grid_of(document, name, study) for name, study in simulated.items()}
    check_totals(document, [(simulated[name], grid) for name, grid in grids.items()])
    studies: dict[str, StudyPlan | AnalysisPlan] = {
        name: plan_study(name, study, grids[name])
        if name in grids
        else plan_analysis(document, name, study)
        for name, study in config.studies.items()
    }
    return Plan(config, studies)
