"""Forecasts that know the learning rate, against the law's plain sum and against simulated SGD."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attnlaws import forecast, plot
from attnlaws._scaling.schedules import law
from attnlaws._scaling.schedules.decays import carry_on
from attnlaws._scaling.schedules.rates import Rates

STEPS, PEAK = np.arange(20_001.0), 3e-4
WARM = np.minimum(STEPS / 500, 1)
U = np.clip((STEPS - 500) / 19_500, 0, 1)
SCHEDULES = {
    "constant": WARM,
    "cosine": WARM * (0.55 + 0.45 * np.cos(np.pi * U)),
    "linear": WARM * (1 - U),
    "wsd": WARM * np.interp(STEPS, [16_000, 20_000], [1, 0]),
    "sqrt": WARM * (1 - np.sqrt(np.clip(STEPS / 4000 - 4, 0, 1))),
    "drop": WARM * np.where(STEPS < 8000, 1, 0.3),
    "inverse root": WARM * np.sqrt(500 / np.maximum(STEPS, 500)),
}
LOGGED = np.arange(200, 20_001, 200)


def summed(r, at=LOGGED, b=0.2, c=60, beta=0.5, rho=0.65, nu=0.1):
    """The law as the manual writes it, step by step."""
    s, changes = np.cumsum(r) / 1e4, np.diff(r**rho, prepend=0)
    noise = [changes[: t + 1] @ (1 - (1 + c * (s[t] - s[: t + 1])) ** -beta) for t in at]
    return 2.6 + 0.3 * s[at] ** -0.5 + b * s[at] ** -nu * np.array(noise)


@cache
def exact(name):
    return summed(SCHEDULES[name])


def measured(name, seed=0):
    return exact(name) + 1e-3 * np.random.default_rng(seed).standard_normal(LOGGED.size)


def from_part(name, end, at, **options):
    seen = end >= LOGGED
    rates = PEAK * SCHEDULES[name][LOGGED[seen]]
    return forecast(LOGGED[seen], measured(name)[seen], at, rates=rates, **options)


def from_runs(losses, names, at, plan):
    rates = np.concatenate([PEAK * SCHEDULES[name][LOGGED] for name in names])
    x, runs = np.tile(LOGGED, len(names)), np.repeat(names, LOGGED.size)
    return forecast(x, np.concatenate(losses), at, rates=rates, runs=runs, plan=plan)


def holds(found, truth):
    return np.mean((found.forecast_low <= truth) & (truth <= found.forecast_high))


@pytest.mark.parametrize("name", SCHEDULES)
def test_the_integral_over_ages_is_the_sum_over_changes(name):
    rates = Rates(STEPS, SCHEDULES[name])
    b, kernel = 0.2, 1 - (1 + 60 * 0.2) ** -0.5
    theta = [2.9, 0.15, np.log(0.5), 0, np.log(b * kernel), np.log(60), np.log(0.5), 0.65, 0.1]
    value, _ = law.loss(np.array(theta), law.history(rates, LOGGED[9:] * 1.0, 1.0, 1e4))
    # The tolerance is the error of spans of ages that are a quarter wide.
    assert value == pytest.approx(exact(name)[9:], abs=1e-3)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.floats(-2, 2), min_size=9, max_size=9))
def test_the_derivatives_are_those_of_the_law(offsets):
    past = law.history(Rates(STEPS, SCHEDULES["wsd"]), LOGGED[4::5] * 1.0, 1.0, 1e4)
    theta = law.MEANS + law.SPREADS * offsets
    differences = [
        law.loss(theta + h, past)[0] - law.loss(theta - h, past)[0] for h in 1e-6 * np.eye(9)
    ]
    assert law.loss(theta, past)[1] == pytest.approx(
        np.transpose(differences) / 2e-6, rel=1e-4, abs=1e-7
    )


@pytest.mark.parametrize("name", ["constant", "cosine", "linear", "wsd"])
def test_half_a_run_and_its_plan_give_the_rest(name):
    found = from_part(name, 10_000, LOGGED[50:], plan=(STEPS, PEAK * SCHEDULES[name]))
    assert found.continues_run
    assert holds(found, exact(name)[50:]) == 1
    assert np.abs(found.forecast - exact(name)[50:]).mean() < 0.015


def test_a_constant_rate_narrows_the_band():
    known, blind = (
        from_part("constant", 10_000, 2e4),
        forecast(LOGGED[:50], measured("constant")[:50], 2e4),
    )
    widths = [(found.forecast_high - found.forecast_low).item() for found in (known, blind)]
    assert widths[0] < widths[1] / 2


def sgd(r):
    """The mean loss of SGD on a noisy quadratic with a power-law spectrum. It is not the law."""
    curvature, found = np.geomspace(1e-6, 3e-2, 60), []
    left, share = curvature**0.5 * 2.5, np.full(60, 0.2 / 60)
    for rate in r[1:].reshape(-1, 20).mean(axis=1):
        kept = np.exp(-40 * rate * curvature)
        left = kept * left + (1 - kept) * share * rate
        found.append(2.5 + left.sum())
    return np.array(found)[LOGGED // 20 - 1]


@pytest.mark.parametrize("truth", [lambda name: exact(name), lambda name: sgd(SCHEDULES[name])])
def test_three_runs_give_a_schedule_that_was_never_run(truth):
    names, rng = ["constant", "cosine", "drop"], np.random.default_rng(0)
    losses = [truth(name) + 1e-3 * rng.standard_normal(LOGGED.size) for name in names]
    for name in ("wsd", "linear"):
        found = from_runs(losses, names, LOGGED[9:], (STEPS, PEAK * SCHEDULES[name]))
        assert not found.continues_run
        assert holds(found, truth(name)[9:]) >= 0.88
        assert np.abs(found.forecast - truth(name)[9:]).mean() < 0.005
        assert (found.forecast_high - found.forecast_low).mean() < 0.05


def test_the_cooldowns_are_those_of_the_law():
    names = ["cosine", "wsd", "drop"]
    found = from_runs([measured(n, i) for i, n in enumerate(names)], names, 20_000, "constant")
    cooled = [
        WARM * np.interp(STEPS, [max(2e4 * (1 - s), 500), 2e4], [1, 0])
        for s in found.cooldown.values
    ]
    truth = np.array([summed(r, [20_000])[0] for r in cooled])
    assert truth[found.loss_after_cooldown.values.argmin()] < truth.min() + 0.002
    assert found.best_cooldown == found.cooldown[found.loss_after_cooldown.values.argmin()]
    alone = from_part("wsd", 16_000, 40_000)
    assert alone.cooled_now_at == 20_000
    assert alone.loss_if_cooled_now_low < exact("wsd")[-1] < alone.loss_if_cooled_now_high
    assert alone.loss_if_cooled_now < exact("wsd")[79] - 0.05
    assert alone.cooldown.max() == pytest.approx(0.6)
    assert len(plot(alone).axes) == 3


@pytest.mark.parametrize("digits", [2, 6])
@pytest.mark.parametrize(
    ("name", "end", "words"),
    [
        ("constant", 10_000, "no decay"),
        ("cosine", 12_000, "cosine decay, down to 10%"),
        ("linear", 10_000, "linear decay"),
        ("wsd", 17_000, "linear decay"),
        ("sqrt", 18_000, "square root"),
        ("drop", 12_000, "stay at 9e-05"),
        ("inverse root", 10_000, "1/√x"),
    ],
)
def test_a_plain_trend_is_carried_on_and_named(name, end, words, digits):
    x = LOGGED[end >= LOGGED] * 1.0
    logged = [float(f"{rate:.{digits - 1}e}") for rate in PEAK * SCHEDULES[name][x.astype(int)]]
    found = carry_on(Rates(x, np.array(logged)), 20_000)
    assert words in found.assumed
    assert found.rates(LOGGED[3:]) / PEAK == pytest.approx(
        SCHEDULES[name][LOGGED[3:]], abs=0.04 if digits == 2 else 0.015
    )


@pytest.mark.parametrize("name", ["cosine", "wsd", "linear"])
def test_a_finished_run_learns_no_more(name):
    found = from_part(name, 20_000, [20_000, 40_000, 200_000])
    assert found.forecast.values == pytest.approx([exact(name)[-1]] * 3, abs=0.003)
    assert np.ptp(found.forecast.values) < 1e-9
    assert "ended" in found.assumed.item()


def test_units_order_gaps_and_spikes_do_not_matter():
    x, y, r = LOGGED[:60] * 1.0, measured("cosine")[:60], SCHEDULES["cosine"]
    plain = forecast(x, y, 2e4, rates=r[LOGGED[:60]], plan=(STEPS, r))
    scaled = forecast(
        1e6 * x[::-1], 5 * y[::-1], 2e10, rates=7 * r[LOGGED[:60]][::-1], plan=(1e6 * STEPS, 7 * r)
    )
    assert scaled.forecast_high.item() == pytest.approx(5 * plain.forecast_high.item(), rel=1e-5)
    every = np.full(STEPS.size, np.nan)
    every[LOGGED[:60]] = y + 0.5 * (x == 11_000)
    assert forecast(STEPS, every, 2e4, rates=r).forecast.item() == pytest.approx(
        plain.forecast.item(), abs=0.005
    )
    assert forecast(x, y, 2e4, plan=(STEPS, r)).forecast.item() == pytest.approx(
        plain.forecast.item(), abs=0.005
    )


@pytest.mark.parametrize(
    ("plan", "name"),
    [
        ("cosine warmup=500", "cosine"),
        ("WSD: steps=20k, cooldown=4000, warmup=0.025", "wsd"),
        ({"kind": "sqrt", "warmup": 500}, "sqrt"),
        ("cosine(steps=2e4, min_lr=3e-5, warmup=500)", "cosine"),
        ("linear warmup=500", "linear"),
    ],
)
def test_named_plans_have_their_rates(plan, name):
    found = from_part("constant", 4000, 20_000, plan=plan)
    expected = PEAK * np.interp(found.plan_x, STEPS, SCHEDULES[name])
    assert found.plan_rate[6:].values == pytest.approx(expected[6:], abs=0.01 * PEAK)
    assert found.continues_run == (name in ("wsd", "sqrt"))


def test_what_is_assumed_without_the_law_is_said():
    assert "assumes no decay" in forecast(LOGGED, exact("constant"), 4e4).reading.item()
    found = forecast(LOGGED, 1 / exact("cosine"), [2e4, 9e4], rates=SCHEDULES["cosine"][LOGGED])
    assert "The curve rises" in found.reading.item()
    assert found.forecast[0] == found.forecast[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rates": [1, 1]}, "rates has 2"),
        ({"rates": [1, -1, 1, 1, 1, 1]}, r"rates\[1\] is -1"),
        ({"rates": [0] * 6}, "none of the rates is above 0"),
        ({"plan": ([0, 7], [1, 1])}, "the plan ends at x = 7"),
        ({"plan": ([0, 9], [100, 100])}, "one unit"),
        ({"plan": ([0, 9], [1])}, "2 values of x but 1 rates"),
        ({"plan": "cosin"}, "one of constant, cosine"),
        ({"plan": "cosine stepz=9"}, "steps"),
        ({"plan": "cosine final=3e-5"}, "use min_lr"),
        ({"plan": "cosine cooldown=0.1"}, "cooldown goes with"),
        ({"plan": "wsd warmup=20"}, "must fit"),
    ],
)
def test_bad_rates_and_plans_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        forecast(range(1, 7), [6, 5, 4.5, 4.2, 4, 3.9], 9, **{"rates": [1] * 6} | options)


def test_several_runs_need_their_labels():
    rates = np.concatenate([SCHEDULES[name][LOGGED] for name in ("cosine", "constant")])
    with pytest.raises(ValueError, match="tell the runs apart"):
        forecast(np.tile(LOGGED, 2), np.tile(exact("cosine"), 2), 3e4, rates=rates)


def test_a_spike_of_many_rows_in_a_dense_log_is_left_out():
    x, r = STEPS[200:10_001], SCHEDULES["cosine"]
    y = np.interp(x, LOGGED, exact("cosine")) + 0.02 * np.random.default_rng(0).standard_normal(
        x.size
    )
    spike = np.where(x < 9700, 0, 2 * np.exp(-np.abs(x - 9700) / 30))
    calm, spiked = (
        forecast(x, y + s, 2e4, rates=r[200:10_001], plan=(STEPS, r)) for s in (0, spike)
    )
    for name in ("forecast", "forecast_high"):  # The tolerance is half the noise of one row.
        assert spiked[name].item() == pytest.approx(calm[name].item(), abs=0.01)
