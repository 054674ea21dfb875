"""Heat maps over two axes, and the bands of a theory that has a range."""

import csv

import numpy as np
import pytest
import xarray as xr
from in_process import compute
from PIL import Image
from problems import attention

from attnlaws import load, plot, predict, simulate
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._report.figures import write_figure
from attnlaws._report.numbers import numbers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MAP = "{x: sample_ratio, y: weight_decay, color: test_error}"
CONFIG = f"""
studies:
  map:
    model: attention
    problem: {{dim: 12, target: {{kind: wishart, rank_ratio: 0.5}}, noise: 0.5}}
    training: {{solver: lbfgs, test_samples: 300, snapshots: 3}}
    sweep:
      task: [seq2lab, seq2seq]
      weight_decay: [0.3, 0.02]
      sample_ratio: [0.3, 0.5, 3]
    repeats: 2
    theory_resolution: 1
    figures: [{MAP}]
"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return compute(CONFIG, tmp_path_factory.mktemp("maps"))


@pytest.fixture
def summary(store):
    return load(store.summary("map"))


def drawn(figure, **wanted):
    header, *rows = numbers(figure)
    rows = (dict(zip(header, row, strict=True)) for row in rows)
    return [row for row in rows if wanted.items() <= row.items()]


def assert_shows(rows, expected, x, y):
    assert len(rows) == expected.count()
    for row in rows:
        assert float(row["value"]) == pytest.approx(float(expected.sel({x: row["x"], y: row["y"]})))


def test_a_study_s_map_has_the_finer_theory_as_cells_and_the_runs_as_dots(store, summary, shots):
    name = "test_error_over_sample_ratio_and_weight_decay"
    stem = store.figure("map", name)
    assert write_figure(name, summary, None, stem) == []
    with Image.open(f"{stem}.png") as image:
        assert "Cells are the theory" in image.info["Description"]
        image.save(shots / "heat map.png")
    with stem.with_suffix(".csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["title"] == "seq2seq" and row["value"]]
    rows = [row | {"x": float(row["x"]), "y": float(row["y"])} for row in rows]
    there = summary.sel(task="seq2seq")
    assert there.map_test_error.shape == (3, 4)
    cells, dots = ([row for row in rows if row["source"] == s] for s in ("theory", "runs"))
    assert_shows(cells, there.map_test_error, "map_sample_ratio", "map_weight_decay")
    assert_shows(dots, there.test_error.mean("repeat"), "sample_ratio", "weight_decay")


def test_a_map_over_other_axes_keeps_to_the_study_s_own_values(summary):
    figure = plot(summary, x="task", y="weight_decay", color="theory_matrix_error")
    assert [axes.get_title() for axes in figure.axes[:3]] == ["α = 0.3", "α = 0.5", "α = 3"]
    expected = summary.map_matrix_error.sel(map_sample_ratio=0.5)
    assert_shows(drawn(figure, panel=2, shown_as="map"), expected, "task", "map_weight_decay")
    assert not drawn(figure, source="runs")


def test_what_did_not_converge_is_blank(summary):
    summary = summary.sel(task="seq2lab")
    summary["status"][0, 0] = "failed"
    rows = drawn(figure := plot(summary, y="weight_decay", color="steps"), shown_as="map")
    expected = summary.steps.where(summary.status != "failed").mean("repeat")
    assert_shows(rows, expected, "sample_ratio", "weight_decay")
    assert len(rows) == 5
    assert any("blank" in text.get_text() for text in figure.legends[0].get_texts())


def test_sweeps_and_texts_can_be_mapped():
    problem, sweep = attention(1, 0.1, dim=10), {"noise": [0, 0.5], "sample_ratio": [2, 0.5]}
    axes = {"x": "sample_ratio", "y": "noise"}
    theory = predict(problem, sweep=sweep)
    rows = drawn(plot(theory, **axes, color="test_error"), shown_as="map")
    assert_shows(rows, theory.test_error, *axes.values())
    training = {"solver": "lbfgs", "test_samples": 200}
    runs = simulate(problem, training=training, sweep=sweep | {"seed": [0, 1]})
    rows = drawn(plot(runs, **axes, color="test_error"), source="runs")
    assert_shows(rows, runs.test_error.mean("seed"), *axes.values())
    names = xr.Dataset({"phase": (("a", "b"), [["ice", "water"], ["", "ice"]])}, {"a": [1, 2]})
    rows = drawn(plot(names, x="a", y="b", color="phase"))
    assert {(r["series"], r["x"], r["y"]) for r in rows} == {
        ("ice", 1, 0),
        ("ice", 2, 1),
        ("water", 1, 1),
    }


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"x": "task", "y": "weight_decay", "color": "test_eror"}, "color.*test_error"),
        ({"x": "task", "y": "test_error", "color": "gain"}, "y.*'test_error'"),
        ({"x": "task", "y": "mode", "color": "gain"}, "y.*'mode'"),
        ({"x": "task", "y": "task", "color": "gain"}, "both x and y"),
        ({"y": ["task", "weight_decay"], "color": "gain"}, "one (y|axis)"),
        ({"y": "task", "by": "weight_decay", "color": "gain"}, "no by"),
    ],
)
def test_a_map_that_cannot_be_drawn_is_refused_by_plot_and_in_a_config(choice, cause, summary):
    with pytest.raises(ValueError, match=cause):
        plot(summary, **choice)
    with pytest.raises(ValueError, match=f"figures.*{cause}"):
        make_plan(parse_document(CONFIG.replace(MAP, str(choice)), "test"))


def with_range(summary, low, high):
    for prefix in ("theory_", "curve_"):
        error = summary[f"{prefix}test_error"]
        summary = summary.assign(
            {f"{prefix}test_error_low": low * error, f"{prefix}test_error_high": high * error}
        )
    return summary


@pytest.mark.parametrize(
    "choice",
    [
        {"figure": "learning_curve"},
        {"figure": "snapshots"},
        {"y": "test_error"},
        {"x": "task", "y": "test_error"},
    ],
)
def test_a_theory_s_range_is_a_band_if_it_is_known(choice, summary):
    figure = plot(with_range(summary, 0.9, 1.2), **choice)
    bands = drawn(figure, panel=1, shown_as="band")
    lines = {round(row["y"], 9) for row in drawn(figure, panel=1, source="theory")}
    assert len(bands) > 5
    for band in bands:
        assert round(band["low"] / 0.9, 9) in lines
        assert band["high"] / band["low"] == pytest.approx(4 / 3)
    assert "expected range at this d" in [text.get_text() for text in figure.legends[0].get_texts()]
    ends = [name for name in summary.data_vars if name.endswith(("_low", "_high"))]
    for lacking in (summary.drop_vars(ends), with_range(summary, np.nan, np.nan)):
        figure = plot(lacking, **choice)
        assert not drawn(figure, panel=1, shown_as="band")
        assert not any("range" in text.get_text() for text in figure.legends[0].get_texts())


def test_the_caption_speaks_of_a_band_only_if_there_is_one(summary, tmp_path):
    for factor, expected in ((1.0, True), (np.nan, False)):
        write_figure("learning_curve", with_range(summary, factor, 1.2), None, tmp_path / "f")
        with Image.open(tmp_path / "f.png") as image:
            assert ("light band" in image.info["Description"]) == expected
