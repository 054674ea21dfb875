import numpy as np
import pytest
from layers import layer
from problems import attention, pooling
from project import SMALL

from attnlaws import AttentionProblem
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._core.results import values_of
from attnlaws._models.attention.methods import StaticTheory, StoredSet
from attnlaws._models.registry import MODELS
from attnlaws._schedule.batches import pack
from attnlaws._store.runs import run_from


def plan(text):
    return make_plan(parse_document(text, "test"))


def keys(text=SMALL):
    runs = plan(text).runs.values()
    simulations = [run for run in runs if run.method.kind == "simulation"]
    return {
        "theory": {run.key for run in runs if run.method.kind == "theory"},
        "weights": {run.method.trained_key(run.problem) for run in simulations},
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
        ("repeats: 2", "repeats: 2\n    theory: {strong_modes: 4}", {"theory"}),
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
        ("theory", "optimal", {"theory"}),
        ("tuning", "1e-2", set()),
        ("tuning", "optimal", {"weights", "runs"}),
    ],
)
def test_a_revision_changes_exactly_the_keys_it_affects(stage, decay, affected, monkeypatch):
    text = SMALL.replace("1e-2", decay)
    before = keys(text)
    monkeypatch.setitem((StaticTheory if stage == "theory" else StoredSet).revisions, stage, 99)
    assert changed(before, keys(text)) == affected


def test_a_job_rebuilds_the_same_keys_from_its_manifest():
    for key, run in plan(SMALL).runs.items():
        assert run_from(run.settings()).key == key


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
    large = plan(
        SMALL.replace("dim: 16", "dim: 200").replace("repeats: 2", "repeats: 40")
        + "batch_seconds: 1e6"
    )
    runs, batches = large.runs, pack(large)
    assert sorted(run.key for batch in batches for run in batch.runs) == sorted(runs)
    training = [batch for batch in batches if batch.role == "simulation"]
    assert max(batch.data for batch in training) < 1.2e9
    assert max(batch.seconds for batch in training) < 1.2 * min(batch.seconds for batch in training)


def test_the_seeds_of_a_tuned_problem_share_a_job_and_so_one_search():
    tuned = plan(
        """
        batch_seconds: 10
        studies:
          tuned:
            model: attention
            problem: {dim: 60, target: {kind: power_law, exponent: 1}, weight_decay: optimal}
            sweep: {sample_ratio: [0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45]}
            repeats: 8
        """
    )
    batches = [batch for batch in pack(tuned) if batch.role == "simulation"]
    assert len(batches) > 1
    assert sum(len({run.problem for run in batch.runs}) for batch in batches) == 8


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
    assert (
        first.problem.sample_ratio,
        first.method.training.solver,
        first.method.training.test_samples,
    ) == (
        1,
        "lbfgs",
        2000,
    )
    assert study.curve_x[0] == 1e-3  # Too few samples to train on, but the theory has an answer.


def test_a_study_needs_all_of_a_batch_or_none_of_it():
    other = SMALL.split("studies:\n")[1].replace("small", "other").replace("0.2, 0.5", "0.5, 0.7")
    both = plan(SMALL + other)
    for name, study in both.studies.items():
        own = [run.key for batch in pack(both) if name in batch.studies for run in batch.runs]
        assert sorted(own) == sorted(run.key for run in study.runs())


def test_a_new_field_of_a_problem_gets_data_of_its_own():
    class Extended(AttentionProblem):
        novelty: int = 0

    model, base = MODELS["attention"], dict(attention(0.1, 0.01))
    method = model.simulation(0, model.training())
    first, second = (method.data_key(Extended(**base, novelty=n)) for n in (0, 1))
    assert first != second


OTHER_VALUES = {
    "attention": (
        attention(0.5, 0.01, dim=8),
        {"weight_decay": 1, "weight_decay_exponent": 1, "parametrization": "direct"}
        | {"width_ratio": 2, "inverse_temperature": 3, "task": "seq2seq"},
    ),
    "layer": (
        layer(dim=8),
        {"weight_decay": 1, "heads": 3, "value_decay": 1, "values": "shared"},
    ),
    "pooling": (pooling(8), {"pooling": "optimal", "subtract_mean": True, "ridge": 3}),
}


@pytest.mark.parametrize("name", MODELS)
def test_fields_that_share_data_really_leave_them_alone(name):
    model, (problem, changes) = MODELS[name], OTHER_VALUES[name]
    method = model.simulation(0, model.training())
    assert set(changes) == method.not_in_data
    for field, value in changes.items():
        first, second = (method.generate(p) for p in (problem, problem.replace(**{field: value})))
        np.testing.assert_equal(values_of(first.table()), values_of(second.table()))
