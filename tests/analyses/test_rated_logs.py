"""Logs with a learning rate, early rows and checkpoints, through the command and a study."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from in_process import compute

from attnlaws import load, plot
from attnlaws._analyses.curves.logs import analyse
from attnlaws._analyses.curves.settings import CurveSettings
from attnlaws._cli import main
from attnlaws._core.datasets import to_dataset
from attnlaws._core.results import values_of

STEPS = np.arange(200, 18_001, 200)


def rate(step):
    return 3e-4 * np.interp(step, [16_000, 20_000], [1, 0])


def law(step):
    return 2.3 + 6 * step**-0.4 + 0.12 * rate(step) / 3e-4


LOG = pd.DataFrame({"step": STEPS, "lr": rate(STEPS), "loss": law(STEPS)})
LOG["loss"] += 1e-3 * np.random.default_rng(0).standard_normal(len(LOG))


@pytest.fixture
def result(tmp_path):
    def analysed(table, **options):
        table.to_csv(tmp_path / "log.csv", index=False)
        options = ({} if "size" in options else {"x": "step"}) | {"y": "loss"} | options
        found = analyse(CurveSettings(path=str(tmp_path / "log.csv"), **options))
        return {name: values.tolist() for name, values in values_of(found[0]).items()}

    return analysed


def test_a_rate_column_is_used_unasked_however_it_is_logged(result):
    found = result(LOG, extrapolate_to=19_600)
    assert found["forecast"][-1] == pytest.approx(law(19_600), abs=0.015)
    assert "linear decay" in found["reading"]
    assert (found["points"], found["exponent"]) == (80, pytest.approx(0.4, abs=0.01))
    apart = pd.concat(
        [LOG[["step", "loss"]], LOG[["step", "lr"]].rename(columns={"lr": "train/Learning_Rate"})]
    )
    restarted = pd.concat([LOG[:70].assign(lr=LOG.lr.where(LOG.step < 12_000, 1e-5)), LOG[55:]])
    stray = LOG.assign(lr=LOG.lr.astype(object).where(LOG.step != 600, "unknown"))
    for table in (apart, restarted, stray):
        assert result(table, extrapolate_to=19_600)["forecast"] == pytest.approx(found["forecast"])
    ignored = result(LOG, extrapolate_to=19_600, rate="none")
    assert ignored["forecast"][-1] > law(19_600) + 0.03
    assert "assumes no decay" in ignored["reading"]


def test_a_perplexity_is_forecast_by_its_loss(result):
    found = result(LOG.assign(val_ppl=np.exp(LOG.loss)), y="val_ppl", extrapolate_to=19_600)
    assert np.log(found["forecast"]) == pytest.approx(
        result(LOG, extrapolate_to=19_600)["forecast"]
    )


def test_the_rates_of_finished_runs_are_no_schedule(result):
    sizes = 1e6 * 2 ** np.arange(8)
    table = pd.DataFrame({"params": sizes, "lr": sizes**-0.5, "loss": 2 + 90 * sizes**-0.3})
    found = result(table, x="params", extrapolate_to=5e8)
    assert found["forecast"][-1] == pytest.approx(2 + 90 * 5e8**-0.3, rel=2e-3)
    assert "does not seem to count the steps" in found["reading"]


def test_mixed_runs_are_named_and_can_be_told_apart(result):
    both = pd.concat(
        [LOG.assign(run="a"), LOG.assign(run="b", loss=LOG.loss + 0.01, lr=LOG.lr[::-1].values / 2)]
    )
    assert "--runs or --by" in result(both, extrapolate_to=2e4)["reading"]
    with pytest.raises(ValueError, match="no schedule of rates"):
        result(both, plan="wsd steps=20k")
    assert "continues the run 'a'" in result(both, runs="run", plan="wsd steps=20k")["reading"]
    assert len(result(both, by="run", extrapolate_to=2e4)["best_cooldown"]) == 2


@pytest.mark.parametrize(
    "text", ["Step;LR\n0;0,0003\n16000;0,0003\n20000;0\n", "16000 3e-4\n20000 0\n"]
)
def test_a_plan_in_a_file_is_its_named_twin(result, tmp_path, text):
    (tmp_path / "plan.txt").write_text(text)
    found, named = (
        result(LOG[:60], plan=plan) for plan in (str(tmp_path / "plan.txt"), "wsd steps=20k")
    )
    assert found["forecast"] == pytest.approx(named["forecast"], abs=1e-3)
    assert found["forecast_low"][-1] < law(20_000) < found["forecast_high"][-1]


def test_a_warm_up_is_found_and_can_be_left_out(result):
    step = np.arange(10, 2001, 10)
    table = pd.DataFrame(
        {"step": step, "loss": 2 + 20 * step**-0.4 + 5e-5 * np.maximum(300 - step, 0) ** 2}
    )
    assert 240 <= result(table)["holds_from"] <= 300
    found = result(table, where=["step>=300"])
    assert (found["exponent"], "holds_from" in found) == (pytest.approx(0.4), False)


def test_a_count_from_zero_gives_both_exponents(result):
    found = result(pd.DataFrame({"step": range(15), "loss": 1 + 5 * np.arange(1, 16) ** -0.4}))
    assert found["exponent_from_one"] == pytest.approx(0.4)
    assert "counts from 0" in found["reading"]
    assert "p = 0.4 " in found["reading"]


def test_allocate_keeps_the_runs_whose_rate_has_ended(result):
    rows = [
        (
            f"{size}-{budget}",
            size,
            budget / 6 / size * done,
            1 - done,
            0.2 * (1 - done) + least + 0.05 * np.log(ratio) ** 2,
        )
        for budget, least in ((1e18, 3.5), (1e19, 3.0), (1e20, 2.7))
        for ratio in (0.25, 0.5, 1, 2, 4)
        for size in [ratio * budget**0.5 / 10]
        for done in np.arange(1, 7) / 6
    ]
    table = pd.DataFrame(rows[:-2], columns=["name", "N", "D", "lr", "loss"])
    found = result(table.sample(frac=1, random_state=0), size="N", tokens="D", at="1e22")
    assert (sum(found["finished"]), found["size_exponent"]) == (14, pytest.approx(0.5))
    assert (found["best_size"][-1], found["best_tokens"][-1]) == pytest.approx((1e10, 1e12 / 6))


def test_the_command_and_a_study_agree_and_a_changed_plan_is_seen(tmp_path):
    LOG.to_csv(log := tmp_path / "log.csv", index=False)
    (plan := tmp_path / "plan.csv").write_text("step,lr\n0,3e-4\n16000,3e-4\n20000,0\n")
    words = [
        "fit",
        str(log),
        "--x",
        "step",
        "--y",
        "loss",
        "--plan",
        str(plan),
        "--where",
        "step>200",
    ]
    done = CliRunner().invoke(main, [*words, "--json", "--output", str(tmp_path / "out")])
    assert (tmp_path / "out/fit.png").stat().st_size > 10_000
    problem = {"path": str(log), "x": "step", "y": "loss", "where": {"step": ">200"}}
    plans = {"file": str(plan), "named": {"kind": "wsd", "steps": "20k"}}
    studies = {k: {"model": "curve", "problem": problem | {"plan": v}} for k, v in plans.items()}
    store = compute(json.dumps({"studies": studies}), tmp_path)
    for name in plans:
        assert load(store.summary(name)).forecast.values == pytest.approx(
            json.loads(done.stdout)["forecast"], abs=1e-3
        )
    unrated = analyse(CurveSettings(**problem, rate="none", plan=str(plan)))
    assert "taken to have followed the plan" in (found := to_dataset(*unrated)).reading.item()
    assert len(plot(found).axes) == 3
    assert "loss_if_cooled_now" in store.table("file").read_text(encoding="utf-8-sig")
    assert plan in CurveSettings(**problem, plan=str(plan)).inputs()
