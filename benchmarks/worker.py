"""Computes runs with whichever version is on the path: a line of JSON in, CPU times out."""

import importlib
import json
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import attnlaws

_RELEASED = not hasattr(attnlaws, "SNAKEFILE")
_model_of = importlib.import_module(
    "attnlaws._api" if _RELEASED else "attnlaws._api.models"
)._model_of


def _stages(settings: dict[str, Any]) -> dict[str, Callable[[Any], Any]]:
    """Return a run's stages, each a function of the result of the one before."""
    kind = attnlaws.AttentionProblem if "target" in settings["problem"] else attnlaws.PoolingProblem
    model = _model_of(problem := kind(**settings["problem"]))
    if "seed" not in settings:
        modes, steps = min(problem.dim, 4096), settings.get("amp_steps", 0)
        if _RELEASED:
            return {"theory": lambda _: model.theory(problem, modes, steps)}
        theory = model.theory(**{"amp_steps": steps} if steps else {})
        return {"theory": lambda _: theory.solve(problem, modes)}
    seed = settings["seed"]
    if not _RELEASED:
        method = model.simulation(seed, model.training_from(settings))
        return {
            "generate": lambda _: method.generate(problem),
            "train": lambda data: method.train(problem, data),
            "spectrum": lambda trained: method.measure(problem, trained),
        }
    training = importlib.import_module("attnlaws._attention.problem").Training(
        **settings["training"]
    )
    return {
        "generate": lambda _: model.generate(problem, seed),
        "train": lambda data: model.train(problem, data, seed, training, None),
        "spectrum": lambda trained: model.spectrum(problem, trained, seed, training),
    }


def main() -> None:
    for line in sys.stdin:
        seconds, result = {}, None
        for name, stage in _stages(json.loads(line)).items():
            start = time.process_time()
            result = stage(result)
            seconds[name] = time.process_time() - start
        record = result if _RELEASED else {k: v.values for k, v in result.table().items()}
        names = ("train_loss", "converged", "residual", "steps", "rank_fraction", "test_error")
        found = {name: float(record[name]) for name in names if name in record}
        peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(json.dumps(found | {"seconds": seconds, "peak": peak}), flush=True)


if __name__ == "__main__":
    main()
