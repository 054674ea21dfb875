"""What a reader finds in MLflow."""

import itertools
import re
from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from in_process import compute

from attnlaws import load
from attnlaws._tracking import naming
from attnlaws._tracking.picture import spectrum_picture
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


def law_of(picture):
    """Return the heights on the page of the predicted law's points, counted from the top."""
    paths = ElementTree.fromstring(picture).iterfind(".//{*}path")
    (law,) = (path for path in paths if "stroke: #d55e00" in path.get("style", ""))
    assert law.get("clip-path")
    return np.array(law.get("d").split()[2::3], float)


def words_of(picture):
    return " ".join(ElementTree.fromstring(picture).itertext())


def test_a_peak_leaves_the_picture_instead_of_becoming_a_plateau():
    x = np.geomspace(1e-4, 1, 100)
    theory = {"converged": np.array(True), "outliers": np.zeros(0), "density_at": x}
    picture = spectrum_picture({}, theory | {"density": 0.5 / np.sqrt(x)})
    assert "off the scale up to 50" in words_of(picture)
    assert len(heights := law_of(picture)) > 20
    assert (np.diff(heights) > 0).all()
    zeros = [
        text for text in ElementTree.fromstring(picture).iterfind(".//{*}text") if text.text == "0"
    ]
    assert len(zeros) == 2
    assert all(float(zero.get("y")) > heights.max() for zero in zeros)  # Both are below the curve.
    assert picture == spectrum_picture({}, theory | {"density": 0.5 / np.sqrt(x)})


def test_a_spectrum_of_zeros_says_so():
    run = {"eigenvalues": np.zeros(16), "rank_fraction": np.array(0.0)}
    assert "All eigenvalues of this run are zero" in words_of(spectrum_picture(run, {}))


def test_names_differ_within_their_first_letters():
    axes = {
        "case": ["untied_head_with_weak_decay", "untied_head_with_strong_decay"],
        "target_inverse_temperature": [1.0, 1.00001],
        "dim": [100],
    }
    places = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    marks, texts = ("#0", "#1"), naming.labels(axes)
    assert (
        len({naming.run_name(place, mark, texts)[:22] for place in places for mark in marks}) == 8
    )
    assert naming.run_name({}, "theory", {}) == "theory"


def test_a_download_s_name_is_one_short_file_name():
    name = naming.download_name("theory", {"inputs.path": "../é" * 100}, None, "0123456789")
    assert re.fullmatch(r"theory_inputs\.path=[.-]{1,120}_01234567\.nc", name)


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
        assert len(law_of(picture.read_bytes())) > 20

        assert run.info.run_name == "100 #0 whole (case=whole samples_per_dim=100)"
        (download,) = picture.parent.glob("*.nc")
        assert download.name == f"simulation_samples_per_dim=100_seed=0_{there.key.item()[:8]}.nc"
        metrics = list(client.get_run(run.info.run_id).data.metrics)
        assert metrics[:2] == ["test_error", "theory_test_error"]
        shown = {tag for tag in run.data.tags if not tag.startswith("mlflow.")}
        assert shown == {"kind", "attnlaws.status", "attnlaws.case_name"}

        failed = search("attributes.status = 'FAILED'")
        assert [run.data.tags["attnlaws.case_name"] for run in failed] == ["cut"] * 4
        (whole,) = search("tags.kind = 'summary'")
        known = fit.exponent.to_series().dropna()  # One that is not identified has no metric.
        logged = {k: v for k, v in whole.data.metrics.items() if k.startswith("exponent/")}
        assert logged == {f"exponent/case {case}": value for case, value in known.items()} != {}
        (pooled,) = search("tags.kind = 'simulation'", name="pooled")
        assert pooled.info.end_time > pooled.info.start_time
        assert "theory_alignment" in pooled.data.metrics

        assert experiment.tags["mlflow.note.content"].startswith("Why &#60;b&#62;&#42;this")
        client.set_experiment_tag(experiment.experiment_id, "mlflow.note.content", "mine")
        mirror = Mirror(compute(CONFIG.replace("Why", "How"), Path("logged")))
        assert mirror.sync() == []
        assert client.get_experiment_by_name("shown").tags["mlflow.note.content"] == "mine"
