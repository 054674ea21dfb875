"""A figure tells results that it cannot show from a fault in its own code."""

import pytest
import yaml
from in_process import compute
from shrunk import one_study_per_figure

from attnlaws import load
from attnlaws._models.registry import MODELS
from attnlaws._report import figures


def draw_all(store):
    troubles = []
    for study in store.descriptions():
        name = study.name
        fit = load(store.fit(name)) if study.fit else None
        for figure in study.figures:
            stem = store.figure(name, figure)
            troubles += figures.write_figure(figure, load(store.summary(name)), fit, stem)
            assert stem.with_suffix(".png").stat().st_size > 1000
    return troubles


@pytest.mark.parametrize(
    ("stage", "every"),
    [
        pytest.param("train", 1, marks=pytest.mark.slow),
        ("theory", 1),
        pytest.param("theory", 2, marks=pytest.mark.slow),
    ],
)
def test_every_figure_copes_with_failed_runs(stage, every, tmp_path, monkeypatch):
    calls = iter(range(10**6))

    def failing(work):
        return lambda *arguments: work(*arguments) if next(calls) % every else 1 / 0

    for model in MODELS.values():
        method = type(
            model.theory() if stage == "theory" else model.simulation(0, model.training())
        )
        name = {"theory": "solve", "spectrum": "measure"}.get(stage, stage)
        monkeypatch.setattr(method, name, failing(getattr(method, name)))
    troubles = draw_all(compute(yaml.safe_dump({"studies": one_study_per_figure()}), tmp_path))
    causes = {trouble.partition(", as ")[2] for trouble in troubles}
    if stage == "train":
        assert causes == {"no run has converged", "no run has snapshots"}
    else:
        assert causes
        assert all(cause.startswith("the theory failed") for cause in causes)


@pytest.mark.parametrize(
    "fault",
    [
        lambda view: view.curves()[0].theory("test_eror"),
        lambda view: view.curves()[0].runs("test_eror"),
        lambda view: view.curves()[99],
        lambda view: view.curves(3, 4),
    ],
)
def test_a_programming_error_is_raised(fault, tmp_path, monkeypatch):
    study = one_study_per_figure()["paper_learning_curve"] | {"repeats": 0}
    store = compute(yaml.safe_dump({"studies": {"one": study}}), tmp_path)
    monkeypatch.setattr("attnlaws._report.attention.errors.learning_curve", fault)
    with pytest.raises((LookupError, TypeError)):
        draw_all(store)
