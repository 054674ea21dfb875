"""The claims of the theory in time."""

from collections.abc import Iterator

import numpy as np

from attnlaws._report.attention.symbols import WORDS
from attnlaws._report.claims.checks import Check, near
from attnlaws._report.claims.claim import Claim, Tolerance
from attnlaws._report.claims.evidence import Found, Point
from attnlaws._report.claims.scope import Scope, any_value, one_of

_FIRST_STEP, _SLACK, _TOP = 50, 0.05, 3
_FREE = (
    *("sample_ratio", "weight_decay", "noise", "tokens", "width_ratio", "parametrization"),
    *("head", "mask", "activation", "inputs.exponent"),
    *("target.rank_ratio", "target.exponent", "target.symmetry"),
    *("training.solver", "training.learning_rate", "training.batch_size", "training.schedule"),
    *("training.warmup", "training.start_scale", "training.snapshots"),
    *("training.test_samples", "training.device"),
)
_STREAMS = Scope(
    "attention",
    48,
    dict.fromkeys(_FREE, any_value)
    | {
        "training.stream": one_of(True),
        "loss": one_of("squared", "cross_entropy"),
        "target.kind": one_of("wishart", "product", "power_law"),
        "inputs.kind": one_of("isotropic", "power_law"),
    },
)
_TOLERANCE = Tolerance("3 s.e. + 5%", "sampling error, and corrections of order 1/d")


def _exact(found: Found) -> list[Point]:
    return [point for point in found.points if not point.theory("inexact")]


def _agreement(place: str, predicted: float, runs: np.ndarray) -> Check:
    return near(place, predicted, runs, _SLACK * abs(predicted))


def _errors(found: Found) -> Iterator[Check]:
    for point in (point for point in _exact(found) if point.settings["training"]["snapshots"]):
        predicted, runs = point.theory("test_error_snapshots"), point.runs("test_error_snapshots")
        for index, step in enumerate(point.theory("snapshot_step")):
            if step > _FIRST_STEP:
                yield _agreement(
                    f"{point.place}; step {step:.0f}", predicted[index], runs[:, index]
                )


def _eigenvalues(found: Found) -> Iterator[Check]:
    for point in _exact(found):
        predicted, runs = point.theory("eigenvalues"), point.runs("eigenvalues")
        for mode in np.flatnonzero(predicted[:_TOP]):
            yield _agreement(f"{point.place}; mode {mode + 1}", predicted[mode], runs[:, mode])


STREAM_CLAIMS = (
    Claim(
        statement=f"On a stream, the test error is the predicted one from step {_FIRST_STEP} on",
        source="derived here",
        about=_STREAMS,
        checks=_errors,
        tolerance=_TOLERANCE,
        compares=WORDS["test_error"],
        quantity="test_error",
    ),
    Claim(
        statement="A stream ends with the predicted top three eigenvalues",
        source="derived here",
        about=_STREAMS,
        checks=_eigenvalues,
        tolerance=_TOLERANCE,
        compares="eigenvalue of S",
        quantity="eigenvalues",
    ),
)
