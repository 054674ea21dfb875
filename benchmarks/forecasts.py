"""Forecasts of public learning curves. docs/forecasts.md names their sources.

ATTNLAWS_CURVES is a folder of CSV files of two kinds:
    model, run, step, rate, loss    runs under schedules; a row without a loss only gives the rate
    [task,] model, n, loss, train   curves without rates; train is 0 where a point is held out
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from attnlaws import forecast
from benchmarks import made_up
from benchmarks.timing import report

#: All other runs of a model are predicted from the first of these sets that it has.
FITTED = (
    ("constant_24000", "cosine_24000", "wsdcon_9"),
    ("constant_25000", "cosine_25000", "cooldown_linear_0.2_25000"),
)


def score(found: xr.Dataset, truth: np.ndarray) -> list[float]:
    """Return the mean error, the share in the band, and the band's mean and last width."""
    value, low, high = (found[f"forecast{end}"].values for end in ("", "_low", "_high"))
    inside, width = (low <= truth) & (truth <= high), high - low
    return [np.abs(value - truth).mean(), inside.mean(), width.mean(), width[-1]]


def from_three(runs: pd.DataFrame, names: tuple[str, ...]) -> Iterator[list[float]]:
    known = runs[runs.run.isin(names)]
    for _, run in runs[~runs.run.isin(names)].groupby("run"):
        later, plan = run.dropna(), (run.step, run.rate)
        found = forecast(
            known.step, known.loss, later.step, rates=known.rate, runs=known.run, plan=plan
        )
        yield score(found, later.loss.values)


def from_first_half(runs: pd.DataFrame) -> Iterator[list[float]]:
    for _, run in runs.groupby("run"):
        first = run.step <= run.dropna().step.max() / 2
        known, later = run[first], run[~first].dropna()
        if known.loss.count() >= 4:
            found = forecast(
                known.step, known.loss, later.step, rates=known.rate, plan=(run.step, run.rate)
            )
            yield score(found, later.loss.values)


def with_rates(table: pd.DataFrame, source: str) -> None:
    for model, runs in table.groupby("model"):
        for names in [names for names in FITTED if set(names) <= set(runs.run)][:1]:
            error, inside, width, _ = np.mean(scores := [*from_three(runs, names)], axis=0)
            detail = f"{len(scores)} runs; {inside:.1%} in bands {width:.3f} wide"
            report(f"{source} {model}, from three runs: error × 1000", 1000 * error, "", detail)
    scores = [one for _, runs in table.groupby("model") for one in from_first_half(runs)]
    error, inside, _, width = np.mean(scores, axis=0)
    widest = max(one[3] for one in scores)
    detail = (
        f"{len(scores)} runs; {inside:.1%} inside; last width {width:.3f}, at most {widest:.2f}"
    )
    report(f"{source}, from the first half: error × 1000", 1000 * error, "<= 15", detail)


def without_rates(table: pd.DataFrame, source: str) -> None:
    scores = []
    for _, curve in table.groupby([name for name in ("task", "model") if name in table]):
        known, later = curve[curve.train == 1], curve[curve.train == 0]
        found, truth = (
            np.log(
                forecast(known.n, known.loss, later.n)[
                    ["forecast", "forecast_low", "forecast_high"]
                ]
            ),
            np.log(later.loss.values),
        )
        scores.append(
            [np.sqrt(np.mean((found.forecast.values - truth) ** 2)), *score(found, truth)[1:3]]
        )
    error, inside, width = np.mean(scores, axis=0)
    detail = f"{len(scores)} curves; {inside:.1%} in bands {width:.3f} wide"
    report(f"{source}: r.m.s. error of log y × 1000", 1000 * error, "", detail)


def bent_curves() -> None:
    """A constant rate must not make the band too sure of curves that the law does not describe."""
    for shape in made_up.SHAPES:
        curves = made_up.curves(shape, 3, 40)
        scores = [score(forecast(x, y, at, rates=x**0), later) for x, y, at, later in curves]
        report(
            f"made up, {shape}, at a constant rate: % in the band",
            100 * np.mean(scores, axis=0)[1],
            ">= 88",
        )


def main() -> None:
    bent_curves()
    if not (folder := os.environ.get("ATTNLAWS_CURVES")):
        print("Set ATTNLAWS_CURVES to a folder of public curves for the rest.")
        return
    for path in sorted(Path(folder).glob("*.csv")):
        table = pd.read_csv(path)
        if {"run", "rate"} <= set(table):
            with_rates(table, path.stem)
        elif "train" in table:
            without_rates(table, path.stem)
