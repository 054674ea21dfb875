import pytest
from project import SMALL

from attnlaws._studies.batches import pack
from attnlaws._studies.document import parse_document
from attnlaws._studies.plan import make_plan
from attnlaws._studies.runs import REVISIONS, Run


def plan(text):
    return make_plan(parse_document(text, "test"))


def keys(text=SMALL):
    runs = plan(text).runs.values()
    simulations = [run for run in runs if run.seed is not None]
    return {
        "theory": {run.key for run in runs if run.seed is None},
        "weights": {run.trained_key for run in simulations},
        "runs": {run.key for run in simulations},
        "data": {run.data_key for run in simulations},
    }


def changed(before, after):
    assert all(before[kind] == after[kind] or not before[kind] & after[kind] for kind in before)
    return {kind for kind in before if before[kind] != after[kind]}


@pytest.mark.parametrize(
    ("old", "new", "affected"),
    [
        ("small:", "renamed:", set()),
        ("[learning_curve]", "[errors]", set()),
        ("1e-2", "2e-2", {"theory", "weights", "runs"}),
        ("noise: 0.5", "noise: 0.4", {"theory", "weights", "runs", "data"}),
        ("2000}", "2000, solver: lbfgs}", {"weights", "runs"}),
        ("2000}", "3000}", {"runs"}),
        ("repeats: 2", "repeats: 2\n    seed: 10", {"weights", "runs", "data"}),
    ],
)
def test_a_setting_changes_exactly_the_keys_it_affects(old, new, affected):
    assert changed(keys(), keys(SMALL.replace(old, new))) == affected


@pytest.mark.parametrize(
    ("stage", "decay", "affected"),
    [
        ("generate", "1e-2", {"weights", "runs"}),
        ("train", "1e-2", {"weights", "runs"}),
        ("spectrum", "1e-2", {"runs"}),
        ("theory", "1e-2", {"theory"}),
        ("theory", "optimal", {"theory", "weights", "runs"}),
    ],
)
def test_a_revision_changes_exactly_the_keys_it_affects(stage, decay, affected, monkeypatch):
    text = SMALL.replace("1e-2", decay)
    before = keys(text)
    monkeypatch.setitem(REVISIONS["attention"], stage, 99)
    assert changed(before, keys(text)) == affected


def test_a_job_rebuilds_the_same_keys_from_its_manifest():
    for key, run in plan(SMALL).runs.items():
        assert Run.from_settings(run.settings()).key == key


def test_studies_share_equal_runs():
    twice = plan(SMALL + SMALL.split("studies:\n")[1].replace("small", "again"))
    assert len(twice.runs) == len(plan(SMALL).runs)


def test_a_wider_sweep_keeps_the_points_of_its_theory_line():
    text = SMALL + "    theory_resolution: 8\n"
    assert keys(text)["theory"] < keys(text.replace("0.5, 1]", "0.5, 1, 3]"))["theory"]


def test_axes_cases_and_other_units_of_samples():
    text = SMALL.replace(
        "sample_ratio: [0.2, 0.5, 1]",
        "tokens: [2, 3], scaled_sample_ratio: {from: 1, to: 100, points: 3, scale: log}",
    )
    study = plan(text + "    cases: {a: {}, b: {target.rank_ratio: 1, repeats: 0}}").studies[
        "small"
    ]
    assert study.axes == {"case": ["a", "b"], "tokens": [2, 3], "scaled_sample_ratio": [1, 10, 100]}
    assert study.x == "scaled_sample_ratio"
    assert [run.problem.sample_ratio for run in study.theory[:6]] == [0.5, 5, 50, 0.2, 2, 20]
    assert [run.problem.target.rank_ratio for run in study.theory] == [0.5] * 6 + [1] * 6
    assert list(map(len, study.simulations)) == [2] * 6 + [0] * 6


def test_batches_hold_each_run_once_evenly_and_with_bounded_data():
    runs = plan(SMALL.replace("dim: 16", "dim: 200").replace("repeats: 2", "repeats: 40")).runs
    batches = pack(runs.values(), seconds=1e6, cores=2)
    assert sorted(run.key for batch in batches for run in batch.runs) == sorted(runs)
    training = [batch for batch in batches if not batch.is_theory]
    assert max(batch.data for batch in training) < 1.2e9
    assert max(batch.seconds for batch in training) < 1.2 * min(batch.seconds for batch in training)


def test_higher_layers_change_only_what_they_name():
    text = SMALL.replace("dim: 16", "sample_ratio: 9").replace(
        "sample_ratio: [0.2, 0.5, 1]",
        "samples_per_dim: [10], dim: {from: 10, to: 40, points: 4, scale: log}",
    )
    extra = "    cases: {quick: {training: {solver: lbfgs}}}\n"
    extra += "    theory_resolution: 1\n    theory_range: [1e-3, 10]"
    study = plan(text + extra).studies["small"]
    first = study.simulations[0][0]
    assert study.axes["dim"] == [10, 16, 25, 40]
    assert (first.problem.sample_ratio, first.training.solver, first.training.test_samples) == (
        1,
        "lbfgs",
        2000,
    )
    assert study.curve_x[0] == 1e-3  # Too few samples to train on, but the theory has an answer.
