"""What a reader finds in MLflow."""

from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import pytest
from in_process import compute

from attnlaws import load
from attnlaws._tracking.sync import Mirror

CONFIG = """
studies:
  shown:
    description: "Why <b>*this*</b>?"
    model: attention
    problem: {dim: 16, target: {kind: power_law, exponent: 1}, noise: 0.5, weight_decay: 0.1}
    training: {test_samples: 500}
    theory: {strong_modes: 0}
    cases: {whole: {}, strong: {weight_decay: 0.3}, cut: {training.max_steps: 5}}
    sweep: {samples_per_dim: [9, 20, 40, 100]}
    repeats: 1
    fit: {shape: plain}
  pooled:
    model: pooling
    problem: {dim: 40, vocabulary: 80, samples: 160, length: 4, signal: 2,
              positions: {kind: prefix, length: 2, correlation: 1}}
    repeats: 1
"""


def test_runs_have_their_axes_theory_picture_status_and_duration(tmp_path):
    with chdir(tmp_path):
        store = compute(CONFIG, Path("logged"))
        mirror = Mirror(store)
        assert mirror.sync() == []
        client, summary, fit = mirror.client, load(store.summary("shown")), load(store.fit("shown"))
        experiment = client.get_experiment_by_name("shown")

        def search(where, *order, name="shown"):
            found = client.get_experiment_by_name(name).experiment_id
            return client.search_runs([found], where, order_by=list(order))

        runs = search(
            "tags.kind = 'simulation' and tags.attnlaws.case_name = 'whole'",
            "metrics.samples_per_dim",
        )
        assert [float(run.data.params["samples_per_dim"]) for run in runs] == [9, 20, 40, 100]
        run, there = runs[-1], summary.sel(case="whole", samples_per_dim=100, repeat=0)
        for name in ("test_error", "theory_test_error", "theory_rank_fraction"):
            assert run.data.metrics[name] == there[name]
        assert run.data.metrics["target.exponent"] == 1
        assert run.info.end_time - run.info.start_time == pytest.approx(1000 * there.seconds, abs=1)
        (picture,) = store.artifacts.glob(f"*/{run.info.run_id}/artifacts/spectrum.svg")
        assert len(ElementTree.parse(picture).find("{*}polyline").get("points").split()) > 20

        failed = search("attributes.status = 'FAILED'")
        assert [run.data.tags["attnlaws.case_name"] for run in failed] == ["cut"] * 4
        (whole,) = search("tags.kind = 'summary'")
        for case in ("whole", "strong"):
            assert whole.data.metrics[f"exponent/case {case}"] == fit.exponent.sel(case=case)
        (pooled,) = search("tags.kind = 'simulation'", name="pooled")
        assert pooled.info.end_time > pooled.info.start_time
        assert "theory_alignment" in pooled.data.metrics

        assert experiment.tags["mlflow.note.content"].startswith("Why &#60;b&#62;&#42;this")
        client.set_experiment_tag(experiment.experiment_id, "mlflow.note.content", "mine")
        mirror = Mirror(compute(CONFIG.replace("Why", "How"), Path("logged")))
        assert mirror.sync() == []
        assert client.get_experiment_by_name("shown").tags["mlflow.note.content"] == "mine"
