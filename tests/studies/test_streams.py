"""Streams in a study: their keys, their summary, what MLflow gets, and what figures work out."""

import numpy as np
import pytest
from in_process import compute

from attnlaws import load, plot
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._report.attention.compute import WidthCurve, frontier
from attnlaws._report.attention.courses import first_passage
from attnlaws._report.attention.in_time import critical_batch
from attnlaws._store.runs import run_from
from attnlaws._tracking.entries import content, run_entries

CONFIG = """
studies:
  both:
    model: attention
    problem: {dim: 20, sample_ratio: 2, weight_decay: 0.01, target: {kind: power_law, exponent: 1}}
    training: {stream: true, batch_size: 20, snapshots: 4, test_samples: 200, max_steps: 50}
    cases:
      muon: {training.solver: muon}
      stored: {training.solver: muon, training.stream: false}
      too fast: {training.solver: sgd, training.learning_rate: 1e4}
    repeats: 1
"""


def plan(text):
    return make_plan(parse_document(text, "test"))


def test_a_stored_run_gives_back_its_method_and_its_key():
    runs = plan(CONFIG).runs
    kinds = {run.method.kind for run in runs.values()}
    assert kinds == {"theory", "theory_in_time", "simulation", "stream"}
    for key, run in runs.items():
        again = run_from(run.settings())
        assert (again.key, again.method.kind) == (key, run.method.kind)


def test_the_theory_is_keyed_by_just_the_settings_that_change_it():
    def key(old="", new=""):
        return plan(CONFIG.replace(old, new)).studies["both"].theory[0].key

    assert key("test_samples: 200", "test_samples: 300") == key()
    assert key("test_samples: 200", "warmup: 0.1") != key()


def test_a_stream_without_steps_is_refused_even_if_nothing_is_trained():
    with pytest.raises(ValueError, match="no step"):
        plan(CONFIG.replace("repeats: 1", "repeats: 0").replace("size: 20", "size: 900"))


def test_streams_and_stored_sets_share_a_summary_its_figures_and_mlflow(tmp_path):
    store = compute(CONFIG, tmp_path)
    summary, (study,) = load(store.summary("both")), store.descriptions()
    assert summary.theory_status.values.tolist() == ["converged", "converged", "diverges"]
    muon, stored, fast = summary.status.values[:, 0]
    assert (muon, stored, "diverged" in fast) == ("converged", "budget spent", True)
    for name in [*study.figures, "mode_order"]:
        assert plot(summary, name).axes[0].has_data()
    entries = run_entries(store, study)
    logged = content(entries[study.simulations[0][0]]).points
    for name in ("test_error_snapshots", "theory_test_error_snapshots"):
        steps, values = zip(*((step, v) for own, v, step in logged if own == name), strict=True)
        assert list(steps) == summary.theory_snapshot_step[0].values.tolist()
        assert list(values) == summary[name][0].values.ravel().tolist()
    assert content(entries[study.theory[2]]).status == "diverges"


def test_the_frontier_of_a_known_law_has_its_exponents():
    samples = 4.0 ** np.arange(3, 13)
    curves = [WidthCurve(p, p * samples, 1 / p + 50 * p / samples) for p in 2.0 ** np.arange(8)]
    budgets, widths, errors = frontier(curves)
    assert 1 < widths.min() < widths.max() < 128
    # To a tenth of the grid's spacing.
    assert np.log2(widths) == pytest.approx(np.log2(budgets / 100) / 3, abs=0.1)
    assert np.polyfit(np.log(budgets), np.log(errors), 1)[0] == pytest.approx(-1 / 3, abs=0.005)
    assert not frontier(curves[:2])[0].size


def test_a_critical_batch_is_found_only_among_the_batches():
    batches = 4.0 ** np.arange(1, 7)
    assert critical_batch(batches, 20 * (1 + 300 / batches)) == pytest.approx((20, 300), rel=0.01)
    assert np.isnan(critical_batch(batches, 1e5 / batches)).all()


def test_a_passage_lies_between_its_snapshots():
    steps, values = np.array([1, 10, 1000]), np.array([3.0, 2.0, 1.0])
    assert first_passage(steps, values, 1.5) == pytest.approx(100)
    assert first_passage(steps, values, 0.5) == np.inf
