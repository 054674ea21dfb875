"""The theory along one swept setting, in this process and without stored files."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from tqdm import tqdm

from attnlaws._files import Table
from attnlaws._settings import assign
from attnlaws._studies.config import MAX_RUNS
from attnlaws._studies.document import Document
from attnlaws._studies.runs import Run
from attnlaws._studies.stacking import Stack, aligned
from attnlaws._studies.validation import validate

_SOURCE = Document("sweep", None)


def theory_curve(run: Run, sweep: Any) -> Table:
    """Return the theory of a run's problem at each value of `sweep`, which is {path: numbers}."""
    if not isinstance(sweep, Mapping) or len(sweep) != 1:
        raise ValueError("sweep must name one setting, as in {'sample_ratio': [0.1, 0.2]}")
    ((path, listed),) = sweep.items()
    values = np.asarray(listed)
    if values.ndim != 1 or not 0 < values.size <= MAX_RUNS:
        raise ValueError(f"sweep: {path} needs a list of 1 to {MAX_RUNS:,} numbers")
    if values.dtype.kind not in "iuf":
        raise ValueError(f"sweep: {path}: only numbers can be swept; call predict for each choice")
    if np.unique(values).size < values.size:
        raise ValueError(f"sweep: {path} lists a value twice")
    base, ordered = run.problem.model_dump(), np.sort(values)
    problems = [
        validate(run.model.problem, assign(base, str(path), value), _SOURCE)
        for value in ordered.tolist()
    ]
    curve = run.model.curve(problems, ordered.astype(float), run.amp_steps)
    found = list(tqdm(curve, "Theory", len(problems), delay=2, disable=None, leave=False))
    stack = Stack({path: values.size})
    for index in ordered.searchsorted(values):
        stack.add(found[index])
    return aligned({path: ((path,), values)} | stack.table())
