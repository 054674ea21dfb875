"""Blames an arithmetic failure on the setting that is too large or too small for the numerics."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from attnlaws._models.attention.problem import AttentionProblem, magnitudes


@contextmanager
def naming_extremes(*problems: AttentionProblem) -> Iterator[None]:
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
