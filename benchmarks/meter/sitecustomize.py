"""With this folder on PYTHONPATH, each forked job adds its CPU times to the file ATTNLAWS_METER."""

import importlib._bootstrap
import json
import os
import runpy
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

SPENT = {"script": 0.0, "imports": 0.0, "solving": 0.0}
_OPEN: list[str] = []


def metered(account: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Charge a function's CPU time to an account, and not to the one that it is called under."""

    def call(*arguments: Any, **options: Any) -> Any:
        start = time.process_time()
        _OPEN.append(account)
        try:
            return function(*arguments, **options)
        finally:
            seconds = time.process_time() - start
            SPENT[_OPEN.pop()] += seconds
            with suppress(IndexError):
                SPENT[_OPEN[-1]] -= seconds

    return call


def run_job(path: str, run_path: Any = runpy.run_path, **options: Any) -> None:
    from attnlaws._models.registry import MODELS

    bootstrap = importlib._bootstrap
    bootstrap._find_and_load = metered("imports", bootstrap._find_and_load)
    for model in MODELS.values():
        theory = type(model.theory())
        theory.solve = metered("solving", theory.solve)
    metered("script", run_path)(path, **options)
    with open(os.environ["ATTNLAWS_METER"], "a") as file:
        print(json.dumps({"rule": path.split(".")[-2]} | SPENT), file=file)


runpy.run_path = run_job
