"""The computing in the first release's full run, then and now, from a sample of its runs.

The sample is the first seed of every point and every eighth theory point, each weighted by the
number of runs that it stands for. Where seeds share a search, the second stands for the rest.
The versions take turns. Jobs and files are not included.
"""

from collections import Counter
from typing import Any

from attnlaws._config.plan import make_plan
from attnlaws._config.reading import read_document
from benchmarks.released import released_source
from benchmarks.timing import report
from benchmarks.versions import version

_STRIDE = 8


def sample(runs: list[Any]) -> list[tuple[Any, dict[str, Any], float]]:
    """Return problems, each with its method's settings and its weight."""
    theory = [run for run in runs if run.method.kind == "theory"]
    few = theory[::_STRIDE]
    weight = len(theory) / max(len(few), 1)
    chosen = [
        (run.problem, {"amp_steps": getattr(run.method.options, "amp_steps", 0)}, weight)
        for run in few
    ]
    points: dict[Any, list[int]] = {}
    for run in runs:
        if run.method.kind == "simulation":
            points.setdefault((run.problem, run.method.training), []).append(run.method.seed)
    for (problem, training), seeds in points.items():
        method = {"seed": seeds[0], "training": training.model_dump(exclude_defaults=True)}
        if len(seeds) > 1 and getattr(problem, "weight_decay", None) == "optimal":
            chosen.append((problem, method, 1))  # The other seeds share its search.
            method, seeds = method | {"seed": seeds[1]}, seeds[1:]
        chosen.append((problem, method, len(seeds)))
    return chosen


def main() -> None:
    plan = make_plan(read_document(released_source().parent / "workflow" / "paper.yaml"))
    seen, totals = set(), (Counter(), Counter())
    with version(released=True) as released, version(released=False) as present:
        for name, study in plan.studies.items():
            runs = list({run.key: run for run in study.runs() if run.key not in seen}.values())
            seen |= {run.key for run in runs}
            spent = Counter(), Counter()
            for problem, method, weight in sample(runs):
                for compute, total in zip((released, present), spent, strict=True):
                    for stage, took in compute(problem, **method)["seconds"].items():
                        total[f"{study.study.model} {stage}"] += weight * took
            if runs:
                _report(name, spent[0].total(), spent[1].total())
            for total, part in zip(totals, spent, strict=True):
                total.update(part)
    for stage in totals[0]:
        _report(f"all studies, {stage}", totals[0][stage], totals[1][stage])
    _report("all studies", totals[0].total(), totals[1].total())


def _report(what: str, before: float, now: float) -> None:
    report(f"{what}: present / release", now / before, "", f"{now:.0f} s, {before:.0f} s")
