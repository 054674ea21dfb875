"""Releases put training settings that pooling ignored into the keys of its runs."""

import pytest
from project import upgraded

from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._schedule.unused import find_unused
from attnlaws._schedule.workload import Workload
from attnlaws._store.damage import is_misplaced
from attnlaws._store.layout import Store
from attnlaws._store.runs import run_from

RELEASED_KEY = "1dabfe493554c57f0105"


@pytest.fixture(params=["v1-project", "v1-project-with-receipts"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return upgraded(request.param, tmp_path).folder


def started(text, name="pooled"):
    """Return a study's runs, and leave its description as a run does."""
    work = Workload(make_plan(parse_document(text, "test")), Store())
    work.store.describe(work.plan.instructions(name))
    return work.plan.studies[name].simulations[0]


def test_the_run_stays_in_use_through_later_changes_of_its_study(folder):
    text = (folder / "config.yaml").read_text()
    for _ in range(2):
        (run,) = started(text)
        assert run.key == run_from(run.settings()).key == RELEASED_KEY
    assert not is_misplaced(Store(), Store().result(run))
    assert Store().result(run) not in find_unused(Store(), [folder / "config.yaml"]).paths

    more = text.replace("repeats: 1", "repeats: 2")
    fresh = make_plan(parse_document(more, "test")).studies["pooled"].simulations[0]
    assert [run.key for run in started(more)] == [RELEASED_KEY, fresh[1].key]
    assert started(text.replace("pooled:", "renamed:"), "renamed")[0].key == RELEASED_KEY


def test_another_problem_does_not_take_its_place(folder):
    text = (folder / "config.yaml").read_text().replace("signal: 2", "signal: 3")
    (expected,) = make_plan(parse_document(text, "test")).studies["pooled"].simulations[0]
    assert started(text) == [expected]
