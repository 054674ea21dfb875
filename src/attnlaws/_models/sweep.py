"""The theory along one swept setting."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from attnlaws._core.results import Result, Table, Variable
from attnlaws._core.settings import Settings, assign
from attnlaws._core.stacking import Stack, aligned
from attnlaws._core.validation import Document, validate
from attnlaws._models.base import Model

MAX_POINTS = 200_000
_SOURCE = Document("sweep", None)


def theory_curve(
    model: Model,
    problem: Settings,
    options: Settings,
    sweep: Any,
    watch: Callable[[Iterable[Result], int], Iterable[Result]],
) -> Table:
    """Return the theory at each value of `sweep`, which is {path: numbers}.

    `watch` gets the points as they are solved, and their number.
    """
    if not isinstance(sweep, Mapping) or len(sweep) != 1:
        raise ValueError("sweep must name one setting, as in {'sample_ratio': [0.1, 0.2]}")
    ((path, listed),) = sweep.items()
    values = np.asarray(listed)
    if values.ndim != 1 or not 0 < values.size <= MAX_POINTS:
        raise ValueError(f"sweep: {path} needs a list of 1 to {MAX_POINTS:,} numbers")
    if values.dtype.kind not in "iuf":
        raise ValueError(f"sweep: {path}: only numbers can be swept; call predict for each choice")
    if np.unique(values).size < values.size:
        raise ValueError(f"sweep: {path} lists a value twice")
    base, ordered = problem.model_dump(), np.sort(values)
    problems = [
        validate(model.problem, assign(base, str(path), value), _SOURCE)
        for value in ordered.tolist()
    ]
    found = list(watch(model.curve(problems, options, ordered.astype(float)), len(problems)))
    stack = Stack({path: values.size})
    for index in ordered.searchsorted(values):
        stack.add(found[index].table())
    return aligned({path: Variable((path,), values)} | stack.table())
