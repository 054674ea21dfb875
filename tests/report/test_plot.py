"""`plot`, chosen figures, and the numbers that a reader takes away."""

import csv
import os

import numpy as np
import pytest
from in_process import compute
from problems import attention, pooling, power_law, untied

import attnlaws
from attnlaws import load, measure, plot, predict, simulate
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._report.figures import write_figure
from attnlaws._report.numbers import numbers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore:did not converge")
CONFIG = """
studies:
  odd:
    model: attention
    problem: {dim: 16, target: {kind: power_law, exponent: 1}, weight_decay: 0.1}
    training: {solver: lbfgs, test_samples: 500}
    cases: {"=1+1": {}, "λ, $a$": {weight_decay: 0.3}, theory: {dim: 1000, repeats: 0}}
    sweep: {noise: [0.1, 0.5, 1], samples_per_dim: [10, 30, 100]}
    repeats: 2
    seed: 7
    theory: {strong_modes: 0}
    fit: {quantity: excess_error, shape: plain}
    figures: [{x: noise, y: [test_error, overlap], by: case}]
"""
MODES, X = attention(0.5, 0.1, dim=30, target=power_law(1)), np.geomspace(1, 1e4, 12)
GRID = np.exp(np.random.default_rng(0).uniform(0, 9, (40, 2)))
QUICK = {"solver": "lbfgs", "test_samples": 500}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return compute(CONFIG, tmp_path_factory.mktemp("plot"))


def drawn(figure):
    header, *rows = numbers(figure)
    return [dict(zip(header, row, strict=True)) for row in rows]


def first(store, folder):
    return min(store.root.glob(f"{folder}/*.nc"))


#: A result, and a label that its figure must have.
RESULTS = {
    "predict": (lambda _: predict(MODES), "predicted outliers"),
    "predict, swept": (
        lambda _: predict(untied(1), sweep={"sample_ratio": [0.1, 0.3, 1]}),
        "Bayes limit",
    ),
    "predict, pooling": (lambda _: predict(pooling()), "bulk law"),
    "predict, pooling swept": (
        lambda _: predict(pooling(), sweep={"signal": [0.1, 1, 2]}),
        "alignment",
    ),
    "simulate": (lambda _: simulate(MODES, 0, QUICK), "predicted density"),
    "simulate, snapshots": (lambda _: simulate(MODES, 0, QUICK | {"snapshots": 9}), "step"),
    "simulate, anisotropic": (
        lambda _: simulate(untied(0.5, dim=20, inputs=power_law(1)), 0, QUICK),
        "training",
    ),
    "simulate, pooling": (lambda _: simulate(pooling(100)), "simulation"),
    "draw": (lambda _: attnlaws.draw(untied(0.5, dim=20)), "key b"),
    "measure": (lambda _: attnlaws.measure(MODES, attnlaws.draw(MODES).target), "training"),
    "thresholds": (lambda _: attnlaws.thresholds(MODES, strong_modes=0), "sample ratio"),
    "thresholds, pooling": (lambda _: attnlaws.thresholds(pooling()), "signal"),
    "forecast": (lambda _: attnlaws.forecast(X, 1 + X**-0.3, [2e4, 1e5]), "forecast"),
    "allocate": (
        lambda _: attnlaws.allocate(GRID[:, 0], GRID.prod(1), 1 + (GRID**-0.3).sum(1)),
        "best size",
    ),
    "fit_scaling": (lambda _: attnlaws.fit_scaling(X, 1 + X**-0.3), "data"),
    "fit_scaling, two": (
        lambda _: attnlaws.fit_scaling(GRID, 1 + (GRID**-0.3).sum(1), "two_variable"),
        "equality",
    ),
    "analyze_checkpoint": (lambda s: attnlaws.analyze_checkpoint(first(s, "runs")), "mode i"),
    "analyze_embeddings": (
        lambda _: attnlaws.analyze_embeddings(np.random.default_rng(0).normal(size=(80, 5, 9))),
        "estimated",
    ),
    "load, summary": (lambda s: load(s.summary("odd")), "label noise"),
    "load, a selection": (lambda s: load(s.summary("odd")).isel(case=0, noise=1), "samples per"),
    "load, fit": (lambda s: load(s.fit("odd")), "fit to training"),
    "load, run": (lambda s: load(first(s, "runs")), "training"),
    "load, theory": (lambda s: load(first(s, "theory")), "predicted density"),
    "load, weights": (lambda s: load(first(s, "weights")), "singular value"),
}


def test_every_public_function_is_drawn():
    others = {"plot", "pool", "head_problem"}  # These return no dataset.
    functions = {name for name in attnlaws.__all__ if name.islower()} - others
    assert {name.partition(",")[0] for name in RESULTS} == functions


@pytest.mark.parametrize("name", RESULTS)
def test_default_figure(name, store, shots):
    make, label = RESULTS[name]
    rows = drawn(figure := plot(make(store)))
    assert any(label in f"{row['series']} {row['x_label']} {row['y_label']}" for row in rows)
    assert len({(row["x"], row["y"]) for row in rows}) > 1
    if "ATTNLAWS_SCREENSHOTS" in os.environ:
        figure.savefig(shots / f"plot {name}.png", dpi=70)


def test_a_chosen_figure_and_its_csv_hold_the_summary_s_numbers(store):
    summary, name = load(store.summary("odd")), "test_error_and_overlap_vs_noise_by_case"
    stem = store.figure("odd", name)
    assert write_figure(name, summary, None, stem) == []
    with stem.with_suffix(".csv").open(encoding="utf-8-sig") as file:
        rows = [
            r for r in csv.DictReader(file) if (r["series"], r["title"]) == ("'=1+1", "n/d = 30")
        ]
    there = summary.sel(case="=1+1", samples_per_dim=30)
    for kind, expected in (
        ("line", there.theory_overlap),
        ("points", there.overlap.mean("repeat")),
    ):
        own = [row for row in rows if (row["y_label"], row["shown_as"]) == ("overlap", kind)]
        assert [float(row["y"]) for row in own] == pytest.approx(expected.values)
    errors = there.overlap.std("repeat", ddof=1).values / 2**0.5
    assert [float(row["error"]) for row in own] == pytest.approx(errors)


@pytest.mark.parametrize(
    ("choice", "panels"),
    [
        ({"y": "matrix_error"}, 1),
        ({"x": "case", "y": "test_error", "by": "noise"}, 3),
        ({"x": "rank_fraction", "y": "test_error", "by": "case"}, 3),
        ({"x": "mode", "y": "eigenvalues", "by": "samples_per_dim"}, 9),
        ({"y": "train_loss_curve", "by": ["case", "noise"]}, 3),
        ({"y": "gain", "by": "noise"}, 3),
        ({"figure": "Scaling"}, 1),
    ],
)
def test_choices(choice, panels, store):
    rows = drawn(plot(load(store.summary("odd")), **choice))
    assert rows[-1]["panel"] == panels
    assert len(rows) > 8


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"y": "test_eror"}, "no 'test_eror' for y; did you mean .*test_error"),
        ({"x": "nois", "y": "test_error"}, "no 'nois' for x; did you mean noise"),
        ({"by": "colour"}, "not 'colour'; there are case"),
        ({"x": "mode", "y": "test_error"}, "does not vary with mode"),
        ({"y": "status"}, "is text"),
        ({"figure": "pie"}, "no figure 'pie'; choose from learning_curve"),
        ({"figure": "finite_size"}, "needs its own axis of numbers for dim"),
        ({"figure": "snapshots"}, "needs training.snapshots"),
        ({"figure": "errors", "x": "noise"}, "either a figure"),
    ],
)
def test_what_the_result_lacks_is_named(choice, cause, store):
    with pytest.raises(ValueError, match=cause):
        plot(load(store.summary("odd")), **choice)


@pytest.mark.parametrize(
    ("figure", "cause"),
    [
        ("{y: test_eror}", "try test_error"),
        ("{x: tokens, y: gain}", "'tokens' is no axis"),
        ("{x: noise}", "y"),
    ],
)
def test_a_config_is_refused_before_any_work(figure, cause):
    text = CONFIG.replace("{x: noise, y: [test_error, overlap], by: case}", figure)
    with pytest.raises(ValueError, match=f"figures.*{cause}"):
        make_plan(parse_document(text, "test"))


def test_summary_csv_has_a_row_for_each_run(store):
    summary = load(store.summary("odd"))
    with store.table("odd").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["case"] for row in rows] == ["'=1+1"] * 18 + ["λ, $a$"] * 18 + ["theory"] * 9
    row, there = rows[23], summary.isel(case=1, noise=0, samples_per_dim=2, repeat=1)
    assert (row["seed"], row["weight_decay"], row["training.solver"]) == ("8", "0.3", "lbfgs")
    for name in ("noise", "samples_per_dim", "test_error", "theory_test_error", "steps"):
        assert float(row[name]) == there[name]
    assert (rows[-1]["status"], rows[-1]["test_error"], rows[-1]["converged"]) == (
        "not run",
        "",
        "",
    )
    assert float(rows[-1]["theory_test_error"]) == summary.theory_test_error[-1, -1, -1]


def test_parts_of_a_summary_are_drawn_right_or_refused(store):
    summary = load(store.summary("odd")).isel(case=0, noise=0)
    one = summary.isel(repeat=1)
    for part in (one, summary.mean("repeat", keep_attrs=True)):
        rows = drawn(plot(part, x="samples_per_dim", y="test_error"))
        points = [row["y"] for row in rows if row["series"] == "runs"]
        assert points == pytest.approx(part.test_error.values)
    assert one.test_error[0] in [row["y"] for row in drawn(plot(one))]
    for part, cause in (
        (summary.where(summary.converged), "after `where`"),
        (summary.mean("repeat", keep_attrs=True), "name x and y"),
        (summary[["test_error"]], "name x and y"),
    ):
        with pytest.raises(ValueError, match=cause):
            plot(part)
    with pytest.raises(ValueError, match="status is text"):
        plot(summary, x="status")


def test_a_chosen_figure_marks_an_inexact_theory_and_names_its_categories(store):
    summary = load(store.summary("odd")).isel(noise=0, samples_per_dim=0)
    rows = drawn(plot(summary, x="case", y="test_error"))
    rows = [row | {"x": row["x"].replace(r"\$", "$")} for row in rows]  # As matplotlib reads it.
    assert {row["x"] for row in rows if row["shown_as"] == "line"} == set(summary.case.values)
    marked = {row["x"] for row in rows if row["series"] == "theory inexact"}
    assert marked == set(summary.case.values[summary.theory_inexact.values]) != set()


def test_a_matrix_that_is_not_stationary_shows_its_whole_spectrum():
    for matrix, zero in ((np.eye(30), "0%"), (np.diag(np.arange(30.0) % 2), "50%")):
        assert f", {zero} trained" in plot(measure(MODES, matrix)).axes[0].get_title()


def test_a_figure_says_that_adamw_is_not_its_theory():
    run = simulate(MODES, training={"solver": "adamw", "max_steps": 20, "test_samples": 500})
    assert "adamw does not tend" in plot(run).get_suptitle()


def test_curves_share_their_bayes_limit_though_one_has_a_gap(tmp_path):
    config = """
    studies:
      two:
        model: attention
        problem: {dim: 16, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.5}
        sweep: {weight_decay: [0.1, 0.3], sample_ratio: [0.1, 0.3, 1]}
        repeats: 0
    """
    summary = load(compute(config, tmp_path).summary("two"))
    summary["theory_bayes_test_error"].loc[{"weight_decay": 0.3, "sample_ratio": 0.3}] = np.nan
    lines = plot(summary, "learning_curve").axes[0].lines
    assert sum("Bayes limit" in str(line.get_gid()) for line in lines) == 1
