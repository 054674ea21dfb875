"""Restarts, sweeps, forecasts and allocations, from files."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from in_process import compute

from attnlaws import load
from attnlaws._cli import main

STEPS = 100 * np.arange(1, 21)


def law(x):
    return 2 + 20 * x**-0.4


@pytest.fixture
def command(tmp_path):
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
    assert command("step,loss", rows[:8] * 2, "fit --x step --y loss")["points"] == 16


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
