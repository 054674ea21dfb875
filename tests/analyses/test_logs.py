"""Restarts, sweeps, forecasts and allocations, from files."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from in_process import compute

from attnlaws import load
from attnlaws._cli import main
from attnlaws._readers.tables import read_columns

STEPS = 100 * np.arange(1, 21)


def law(x):
    return 2 + 20 * x**-0.4


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setattr("attnlaws._report.figures.write_figure", lambda *_: [])

    def run(header, rows, words):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        (tmp_path / "log.csv").write_text("\n".join(lines))
        name, *options = words.split()
        options += ["--json", "--output", str(tmp_path / "out")]
        done = CliRunner().invoke(main, [name, str(tmp_path / "log.csv"), *options])
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)

    return run


def test_a_restart_replaces_the_steps_that_it_repeats(command):
    lost = [(step, law(step) + (step >= 900)) for step in STEPS[:12]]
    rows = lost + [(step, law(step)) for step in STEPS[8:]]
    found = command("step,loss", rows, "fit --x step --y loss")
    assert (found["points"], found["exponent"]) == (20, pytest.approx(0.4))
    assert "4 rows left out because a restart repeats their step" in found["reading"]
    assert command("size,loss", rows, "fit --x size --y loss")["points"] == 24
    assert command("step,loss", rows[:8] + rows[:7], "fit --x step --y loss")["points"] == 15


def test_a_rollback_gives_up_the_steps_that_it_has_not_reached_again(command):
    rows = [(step, law(step) + (step > 1000)) for step in STEPS]
    rows += [(step, law(step)) for step in STEPS[10:14]]
    found = command("step,loss", rows, "fit --x step --y loss")
    assert (found["points"], found["exponent"]) == (14, pytest.approx(0.4))
    # One row at the end is rather a correction.
    assert command("step,loss", rows[:21], "fit --x step --y loss")["points"] == 20


@pytest.mark.parametrize(
    ("name", "rows", "note"),
    [
        ("step", [(s, "a") for s in STEPS] + [(s, "b") for s in STEPS[4::5]], "'run' changes"),
        ("step", [(s, "a") for s in (0, *STEPS, 0, *STEPS[4::5])], "step goes back"),
        ("step", [(s, "a") for s in (*STEPS, *STEPS[9:] + 50)], "step goes back"),
        ("batch_size", [(s, "a") for s in (*STEPS, *STEPS[9:])], "points"),
        ("step", [(s, "a") for s in (*STEPS, *STEPS[2::5])], "step goes back"),
        ("tokens", [(2**s, "a") for s in (*range(9), *range(3, 9))], "points"),
        ("epoch", [(s, "a") for s in range(20)], "epoch counts from 0"),
    ],
)
def test_rows_of_another_curve_are_not_taken_for_a_restart(name, rows, note, command):
    rows = [(x, run, law(max(x, 1)) * (1 + 1e-5 * i)) for i, (x, run) in enumerate(rows)]
    found = command(f"{name},run,loss", rows, f"fit --x {name} --y loss")
    assert found["points"] == sum(x > 0 for x, *_ in rows)
    assert note in found["reading"]


def test_copies_from_several_ranks_count_once(command):
    rows = [(step, law(step)) for step in STEPS.repeat(8)]
    found = command("step,loss", rows, "fit --x step --y loss")
    assert found["points"] == 20
    assert "140 rows left out because they copy another" in found["reading"]


@pytest.mark.parametrize("last", [(2100, 2), ('"2100"', '"2')])
def test_a_last_line_cut_short_is_left_out(last, command):
    rows = [(step, law(step), 0.1) for step in STEPS] + [last]
    found = command("step,loss,lr", rows, "fit --x step --y loss")
    assert (found["points"], found["exponent"]) == (20, pytest.approx(0.4))
    assert "the line is cut short (row 22)" in found["reading"]


def test_a_missing_forecast_or_group_is_explained(command):
    rows = [("long", s, law(s)) for s in STEPS] + [("lost", 100, "nan")]
    rows += [("short", s, law(s)) for s in STEPS[:3]]
    text = command("run,step,loss", rows, "fit --x step --y loss --by run --extrapolate-to 1k")
    for words in (
        "already reach 1e+03",
        "needs 4 different x",
        "no row is left where run is 'lost'",
    ):
        assert words in text["reading"]


def test_the_best_of_a_rising_curve_is_the_highest(command):
    rows = [(s, lr, 0.9 - s**-0.4 - lr) for s in STEPS for lr in (0, 0.05)]
    found = command("size,lr,score", rows, "fit --x size --y score --best --extrapolate-to 4000")
    assert found["forecast"][-1] == pytest.approx(0.9 - 4000**-0.4, rel=2e-3)


def test_an_allocation_names_a_diverged_run_and_a_sweep(command):
    def runs(rate):
        for flops in 10.0 ** np.arange(18, 22):
            for size in 0.1 * flops**0.5 * np.geomspace(0.2, 5, 9):
                yield [
                    size,
                    flops,
                    rate,
                    2 + rate + 400 * (size**-0.3 + (flops / size / 100) ** -0.3),
                ]

    words, rows = "allocate --size N --compute C --y loss", list(runs(0))
    rows[-4][-1] *= 3
    found = command("N,C,lr,loss", rows, words)
    assert found["size_exponent"] == pytest.approx(0.5, abs=0.005)
    assert "1 left out as diverged" in found["reading"]
    assert "--best" in command("N,C,lr,loss", [*runs(0), *runs(0.1)], words)["reading"]


@pytest.mark.parametrize(
    "text",
    [
        "# step value\n" + "".join(f"{s}  {law(s)}\n" for s in STEPS),
        json.dumps([[1.7e9, int(s), law(s)] for s in STEPS]),
        json.dumps({f"run{s}": {"step": int(s), "value": law(s)} for s in STEPS}),
        "".join(f'{{"step": {s}, "value": {law(s)}}}\n' + '{"st\n' * int(s == 500) for s in STEPS),
    ],
    ids=["savetxt", "tensorboard", "by index", "killed and resumed"],
)
def test_other_layouts(text, tmp_path):
    (path := tmp_path / ("a.txt" if text[0] == "#" else "a.json")).write_text(text)
    found = read_columns(path, ["step", "value"])
    assert found.values.tolist() == [[s, law(s)] for s in STEPS]


def test_a_sweep_is_named_and_its_best_runs_give_the_law(command):
    rng, sizes = np.random.default_rng(0), 100 * 2 ** np.arange(9)
    rows = [
        (size, 10.0**-rate, law(size) * (1 + 0.02 * (rate - 2 - i // 3) ** 2))
        for i, size in enumerate(sizes)
        for rate in range(1, 6)
    ]
    rows = [rows[i] for i in rng.permutation(len(rows))]
    assert (
        "follows the column 'rate'"
        in command("size,rate,loss", rows, "fit --x size --y loss")["reading"]
    )
    best = command("size,rate,loss", rows, "fit --x size --y loss --best")
    assert (best["points"], best["exponent"]) == (9, pytest.approx(0.4))
    repeats = [(size, rate, law(size) * rng.normal(1, 0.02)) for size, rate, _ in rows]
    assert (
        "systematic" not in command("size,seed,loss", repeats, "fit --x size --y loss")["reading"]
    )


def test_a_rising_score_is_sent_to_its_shape(command):
    rows = [(0, 0), *((step, 0.9 - 3 * step**-0.4) for step in STEPS)]
    assert "--shape rising" in command("n,top1", rows, "fit --x n --y top1")["reading"]
    found = command("n,top1", rows, "fit --x n --y top1 --shape rising --extrapolate-to 1e4")
    assert [found[name] for name in ("exponent", "ceiling", "amplitude")] == pytest.approx(
        [0.4, 0.9, 3], rel=1e-5
    )
    assert found["forecast"][-1] == pytest.approx(0.9 - 3 * 1e4**-0.4, rel=1e-3)


def test_groups_have_their_own_runs_and_forecasts(command):
    rows = [
        (x, law(x) * (1 + seed / 50), seed, name)
        for name, last in (("a", 20), ("b", 9))
        for seed in range(3)
        for x in STEPS[:last]
    ]
    found = command("x,y,seed,m", rows, "fit --x x --y y --by m --runs seed --extrapolate-to 5000")
    assert [places[0] for places in found["at_value"]] == pytest.approx([2000, 900])
    assert [values[-1] for values in found["forecast"]] == pytest.approx(
        [1.02 * law(5000)] * 2, rel=0.01
    )
    assert len(found["widening"]) == 2


def test_allocate_as_a_command_and_as_a_study(command, tmp_path):
    rows = [
        (n, c, 1.7 + 400 * n**-0.34 + 410 * (c / 6 / n) ** -0.28)
        for c in 10.0 ** np.arange(17, 22)
        for n in np.geomspace(1e7, 1e10, 15)
    ]
    found = command("n,c,loss", rows, "allocate --size n --compute c --y loss")
    assert found["size_exponent"] == pytest.approx(0.28 / 0.62, abs=0.005)
    problem = {"path": str(tmp_path / "log.csv"), "size": "n", "compute": "c", "y": "loss"}
    store = compute(
        json.dumps({"studies": {"a": {"model": "curve", "problem": problem}}}), tmp_path
    )
    assert load(store.summary("a")).best_size.values.tolist() == found["best_size"]
    assert "size_exponent" in store.table("a").read_text(encoding="utf-8-sig")


@pytest.mark.parametrize("by", [None, "run"])
def test_a_study_s_table_has_the_forecast(by, command, tmp_path):
    command("run,step,loss", [("a", s, law(s)) for s in STEPS], "fit --x step --y loss")
    problem = {"path": str(tmp_path / "log.csv"), "x": "step", "y": "loss", "extrapolate_to": "5k"}
    study = {"model": "curve", "problem": problem | ({"by": by} if by else {})}
    store = compute(json.dumps({"studies": {"a": study}}), tmp_path)
    (row,) = pd.read_csv(store.table("a")).itertuples()
    assert (row.at, row.forecast) == pytest.approx((5000, law(5000)), rel=1e-3)
    assert row.forecast_low < row.forecast < row.forecast_high
