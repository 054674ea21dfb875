"""The present code and the first release, each in a process of its own, ready to compute runs."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.released import released_source
from tests.problems import attention, pooling

Compute = Callable[..., dict[str, Any]]


@contextmanager
def version(released: bool) -> Iterator[Compute]:
    """Yield a function of a problem and the method's settings. Imports are done before."""
    source = released_source() if released else Path(__file__).parents[1] / "src"
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("worker.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(source)},
    ) as worker:

        def compute(problem: Any, **method: Any) -> dict[str, Any]:
            settings = problem.model_dump(mode="json", exclude_defaults=True)
            print(json.dumps(method | {"problem": settings}), file=worker.stdin, flush=True)
            return json.loads(worker.stdout.readline())

        for small in (attention(0.3, 0.1, dim=20), pooling(20)):
            compute(small)
            compute(small, seed=0, training={"solver": "lbfgs"})
        yield compute
