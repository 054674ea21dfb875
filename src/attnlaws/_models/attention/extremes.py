"""Finds the settings that are too large or too small for the numerics."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from attnlaws._core.settings import Settings


def magnitudes(problem: Settings) -> dict[str, float]:
    """Return each real-valued setting by its dotted name; for a list, its largest size."""
    parts = {
        f"{part}.{name}": _largest(value) if isinstance(value, tuple) else value
        for part in ("target", "inputs")
        for name, value in getattr(problem, part)
    }
    both = {**dict(problem), **parts, "weight_decay_exponent": None, "inputs.exponent": None}
    return {name: value for name, value in both.items() if isinstance(value, float)}


def _largest(values: tuple[Any, ...]) -> float:
    return float(np.abs(values).max(initial=0))


def check_magnitudes(problem: Settings) -> None:
    """Refuse a setting whose square would leave the range of a float."""
    for name, value in magnitudes(problem).items():
        # Noise and decay may be 0, so any tiny value of theirs is fine too.
        if value > 1e100 or (0 < value < 1e-100 and name not in ("noise", "weight_decay")):
            raise ValueError(f"{name} is {value:g}; it must lie between 1e-100 and 1e100")


@contextmanager
def naming_extremes(*problems: Settings) -> Iterator[None]:
    """With no extreme setting, a failure is a fault of the code and is left as it is."""
    extreme = {
        f"{name} {value:g}"
        for problem in problems
        for name, value in magnitudes(problem).items()
        if value and not 1e-12 < value < 1e12
    }
    if not extreme:
        yield
        return
    try:
        with np.errstate(over="raise", divide="raise", invalid="raise"):
            yield
    except (ArithmeticError, ValueError):
        names = " or ".join(sorted(extreme))
        raise ValueError(f"{names} is too extreme for the theory to be solved") from None
