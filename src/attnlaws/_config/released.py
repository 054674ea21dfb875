"""Lets a study go on using the runs that a release keyed by training settings without effect.

Only a study's stored description tells which those settings were, so no run's file is opened.
"""

from dataclasses import replace
from typing import Any

from attnlaws._config.plan import Plan
from attnlaws._config.simulated import StudyPlan
from attnlaws._models.methods import AnySimulation
from attnlaws._readers.upgrade import RETIRED_TRAINING
from attnlaws._store.instructions import StudyInstructions
from attnlaws._store.layout import Store
from attnlaws._store.runs import Run, with_retired_training


def with_released_runs(plan: Plan, store: Store) -> Plan:
    """Return the plan in which such runs have the keys that they are stored under."""
    affected = {
        name: study
        for name, study in plan.studies.items()
        if isinstance(study, StudyPlan) and study.study.model in RETIRED_TRAINING
    }
    described = store.descriptions() if affected else []
    earlier = [s for s in described if isinstance(s, StudyInstructions) and s.retired_training]
    if not earlier:
        return plan
    reusing = {name: _reusing(study, earlier, store) for name, study in affected.items()}
    return replace(plan, studies=plan.studies | reusing)


def _reusing(study: StudyPlan, earlier: list[StudyInstructions], store: Store) -> StudyPlan:
    """Other studies' settings are tried too, as this one may have been renamed or copied."""
    choices: list[dict[str, Any]] = [keys for other in earlier for keys in other.retired_training]
    own = {key for other in earlier if other.name == study.name for key in other.simulation_keys()}

    def stored(run: Run[AnySimulation]) -> Run[AnySimulation]:
        runs = [run, *(with_retired_training(run, keys) for keys in choices)]
        return max(runs, key=lambda found: (found.key in own, store.result(found).exists()))

    return replace(study, simulations=[[*map(stored, point)] for point in study.simulations])
