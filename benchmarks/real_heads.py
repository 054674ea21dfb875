"""Every head of distilgpt2 as a target: the theory, Gaussian tokens, and the real sequences."""

import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
from scipy.stats import gmean

from attnlaws import AttentionProblem, predict, simulate
from attnlaws._analyses.checkpoint.seen.one_head import RealHead, real_layers
from attnlaws._analyses.checkpoint.settings import CheckpointSettings
from attnlaws._analyses.checkpoint.sources import sources
from attnlaws._analyses.head.posing import divergences, on_gaussian_tokens, pose, problem_of
from benchmarks.timing import report

GPT = "distilbert/distilgpt2"
# Python's manual repeats whole paragraphs, which would then be both trained and tested on.
_PARAGRAPHS = (" ".join(part.split()) for topic in topics.values() for part in topic.split("\n\n"))
TEXT = " ".join(dict.fromkeys(_PARAGRAPHS))
ERRORS = ("test_error", "matrix_error")
#: Four heads of each layer are trained on real sequences too, and set the range. Two covariances
#: were chosen over one on the first six.
REAL = [(layer, (2 * layer + at) % 12) for at in (0, 5, 3, 7) for layer in range(6)]
#: The range is checked on other heads, in other settings.
OTHER = {(n, (2 * n + at) % 12): at for n in range(6) for at in (1, 10)}
OTHER_SETTINGS = {
    1: {"mask": "causal", "sample_ratio": 1000 / 256**2},
    10: {"mask": "strict", "sample_ratio": 250 / 256**2},
}

Row = dict[str, Any]


def _trained(problem: AttentionProblem, tolerance: float) -> list[float]:
    training = {"solver": "lbfgs", "tolerance": tolerance, "test_samples": 1500, "max_steps": 400}
    run = simulate(problem, 0, training)
    return [run[name].item() if run.converged else np.nan for name in ERRORS]


def measured(place: tuple[int, int], real: RealHead, folder: Path) -> Row:
    """Return one head's errors on each rung, with as many rungs as its lists ask for."""
    posed = pose(real, 256)
    problem = problem_of(posed, folder, {"mask": "strict"})
    gaussian = on_gaussian_tokens(problem, folder)
    theory = predict(gaussian)
    row: Row = {
        "theory": [theory[name].item() for name in ERRORS],
        "why": "" if theory.converged else theory.caveat.item(),
        "gaussian": _trained(gaussian, 0.25),
        "divergences": divergences(posed, problem),
    }
    if abs(row["theory"][0] / row["gaussian"][0] - 1) > 0.1:  # Is that the coarse tolerance?
        row["finer"] = _trained(gaussian, 0.02)
    if place in REAL:
        row["real"] = _trained(problem, 0.05)
        two = predict(problem)
        row["two"] = [two[name].item() for name in ERRORS]
    return row


def in_other_settings(place: tuple[int, int], real: RealHead, folder: Path) -> Row:
    """Return the low end of each range, training on the real sequences, and the high end."""
    problem = problem_of(pose(real, 256), folder, OTHER_SETTINGS[OTHER[place]])
    theory = predict(problem)
    ends = {end: [theory[name + end].item() for name in ERRORS] for end in ("", "_low", "_high")}
    return ends | {"real": _trained(problem, 0.05)}


def _spread(values: np.ndarray) -> str:
    return "{:.3g} (from {:.3g} to {:.3g})".format(*np.nanquantile(values, [0.5, 0, 1]))


def summarise(rows: Mapping[tuple[int, int], Row], others: list[Row]) -> None:
    def column(name: str, places: Any = rows) -> np.ndarray:
        return np.array([rows[place][name] for place in places])

    for place, row in rows.items():
        if row["why"]:
            print(f"  layer {place[0]}, head {place[1]}: {row['why']}")
    print(f"the theory converged on {np.sum(column('why') == '')} of {len(rows)} heads")
    ratios = column("theory") / column("gaussian")
    close = float(np.mean(np.abs(ratios[:, 0] - 1) <= 0.1))
    report("share of heads within 10% of Gaussian training", close, ">= 0.9")
    for place, row in ((place, row) for place, row in rows.items() if "finer" in row):
        coarse, finer = (row["theory"][0] / row[name][0] for name in ("gaussian", "finer"))
        print(f"  layer {place[0]}, head {place[1]}: {coarse:.3f}; trained further, {finer:.3f}")
    one, two = (column("real", REAL) / column(name, REAL) for name in ("theory", "two"))
    for index, name in enumerate(ERRORS):
        print(f"{name}, theory / Gaussian training: {_spread(ratios[:, index])}")
        for what, gaps in (("one covariance", one[:, index]), ("two", two[:, index])):
            first, rest = (gmean(np.maximum(part, 1 / part)) for part in np.split(gaps, [6]))
            print(f"  real sequences / theory with {what}: {_spread(gaps)}")
            print(f"    mean factor off: {first:.3f} on the first six, {rest:.3f} on the other 18")
    labels, uniform = column("divergences").T
    print(f"KL of real attention from the labels: {_spread(labels)}")
    print(f"  from uniform attention: {_spread(uniform)}; more in {np.sum(uniform > labels)} heads")
    inside = [np.less(r["_low"], r["real"]) & np.less(r["real"], r["_high"]) for r in others]
    print(
        f"in other settings, the two ranges hold {np.sum(inside, 0)} of {len(others)} other heads"
    )


def _heads() -> Iterator[tuple[tuple[int, int], RealHead]]:
    source = next(sources(GPT, CheckpointSettings(path=GPT, text=TEXT)))
    for layer, heads in real_layers(source, range(6), TEXT, 9, 2000).items():
        yield from (((layer, head), real) for head, real in heads.items())


def main() -> None:
    heads = dict(_heads())
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        rows = {place: measured(place, real, Path(name)) for place, real in heads.items()}
        summarise(rows, [in_other_settings(place, heads[place], Path(name)) for place in OTHER])
