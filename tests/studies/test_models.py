"""What a model has to supply to each layer, and what the planner asks it."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import get_args

import pytest
from project import SMALL

import attnlaws
from attnlaws._analyses.registry import ANALYSES
from attnlaws._api.models import Problem
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._models.attention.methods import StaticTheory
from attnlaws._models.attention.model import Attention
from attnlaws._models.attention.theory.options import TheoryOptions
from attnlaws._models.registry import MODELS
from attnlaws._report.registry import REPORTS
from attnlaws._schedule.forcing import OUTPUTS


def test_the_report_knows_every_model_and_analysis():
    assert set(REPORTS) == {*MODELS, *ANALYSES}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_public_and_has_rules_for_its_stages(name):
    model = MODELS[name]
    assert getattr(attnlaws, model.problem.__name__) is model.problem
    assert model.problem in get_args(Problem)
    for method in (model.theory_beside(model.training()), model.simulation(0, model.training())):
        assert method.model == name
        assert set(method.stages) <= set(OUTPUTS)
        assert all(find_spec(module) for modules in method.stages.values() for module in modules)


@dataclass(frozen=True)
class OfTraining(StaticTheory):
    follows_training = True
    rate: float

    def choices(self, problem):
        return [self.rate]


def test_each_point_gets_the_theory_of_its_own_training(monkeypatch):
    def beside(self, training, **options):
        return OfTraining(TheoryOptions(**options), training.learning_rate)

    monkeypatch.setattr(Attention, "theory_beside", beside)
    text = SMALL.replace("repeats: 2", "repeats: 0\n    theory_resolution: 4").replace(
        "sample_ratio: [0.2, 0.5, 1]", "training.learning_rate: [0.1, 0.3], sample_ratio: [1, 10]"
    )
    study = make_plan(parse_document(text, "test")).studies["small"]
    assert [run.method.rate for run in study.theory] == [0.1] * 2 + [0.3] * 2
    assert [run.method.rate for run in study.curve] == [0.1] * 5 + [0.3] * 5
    assert '"learning_rate": 0.3' in study.instructions.points[-1]
