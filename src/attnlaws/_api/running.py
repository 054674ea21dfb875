"""Runs simulations in this process, one or a whole sweep."""

import math
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from tqdm import tqdm

from attnlaws._core.machine import check_memory, process_memory
from attnlaws._core.results import Result, Table, Variable
from attnlaws._core.stacking import CURVE_STEPS, thinned
from attnlaws._models.base import AnyModel
from attnlaws._models.grid import Grid
from attnlaws._models.joining import check_room, joined
from attnlaws._models.methods import AnySimulation, AnyTheory
from attnlaws._models.quantities import Caveat
from attnlaws._models.sweep import theory_at


@lru_cache(maxsize=16)
def _predicted(theory: AnyTheory, problem: Any) -> Result:
    """All seeds of a problem are compared with one prediction."""
    found: Result = theory.solve(problem, problem.dim)
    return found


def check_run(method: AnySimulation, problem: Any) -> None:
    """Refuse a run that its method or the memory does not allow."""
    method.check(problem)
    check_memory(problem.dim, method.cost(problem).memory, process_memory())


def train(method: AnySimulation, problem: Any) -> Result:
    """Draw the data and train on them."""
    # The bar appears only on a terminal, and only once the work has taken two seconds.
    with tqdm(desc="Training", unit=" steps", delay=2, disable=None, leave=False) as bar:

        def progress(step: int, residual: float, tolerance: float) -> None:
            if not math.isnan(tolerance):  # A stream has none.
                bar.set_postfix_str(f"residual {residual:.1e} → {tolerance:g}", False)
            bar.update(step - bar.n)

        trained: Result = method.train(problem, method.generate(problem), progress)
    return trained


def say_once(remark: str, said: set[str]) -> None:
    """Tell the user what training chose for itself."""
    if remark and remark not in said:
        said.add(remark)
        tqdm.write(remark, sys.stderr)


def measured(
    model: AnyModel, method: AnySimulation, theory: AnyTheory, problem: Any, trained: Result
) -> Table:
    """Return what is measured on a trained matrix, with that matrix."""
    found = method.measure(problem, trained)
    table: Table = found.table()
    table |= {name: v for name, v in trained.table().items() if name.startswith("matrix")}
    compares = model.compares(problem) and not theory.follows_training
    comparison = compares and model.compare(found, _predicted(theory, problem))
    if comparison:
        table |= comparison.table()
    return table


def _runs(grid: Grid) -> Iterator[Table]:
    """A run that diverges leaves the others be, unless none is left."""
    model, said, diverged = grid.baseline.model, set[str](), 0
    methods = [model.simulation(point.seed, point.training) for point in grid.points]
    for index, (point, method) in enumerate(zip(grid.points, methods, strict=True)):
        try:
            check_run(method, point.problem)
        except ValueError as error:
            raise ValueError(f"sweep: at {grid.place_in_words(index)}, {error}") from None
    for point, method in zip(grid.points, methods, strict=True):
        theory, problem = theory_at(model, point), point.problem
        try:
            trained = train(method, problem)
            say_once(method.remark(trained), said)
            table = measured(model, method, theory, problem, trained)
        except FloatingPointError as error:
            if (diverged := diverged + 1) == grid.count:
                raise
            meaning = model.measurement.quantities()["converged"].meaning
            converged = Variable((), np.array(False), meaning)
            table = Caveat.because([str(error)]).table() | {"converged": converged}
        yield table | {f"theory_{k}": v for k, v in _predicted(theory, problem).table().items()}


def simulated_sweep(grid: Grid, problem: Any, training: Any) -> Table:
    """Return the runs of a grid around a problem and its training, each beside its theory."""
    model = grid.baseline.model
    room = model.room_for_predictions(problem, grid.axes)
    room |= model.room_for_runs(problem, training, grid.axes)
    kinds = (model.measurement, model.prediction, model.simulation(0, training).trained)
    quantities = [quantity for kind in kinds for quantity in kind.quantities().values()]
    check_room(grid.count, quantities, room)
    rooms = (model.room_for_runs(p.problem, p.training, grid.axes) for p in grid.points)
    for dim, length in {item for own in rooms for item in own.items()}:  # Training may be swept.
        room[dim] = max(room[dim], length)
    check_room(grid.count, quantities, room)
    tables = (
        {name: v for name, v in thinned(table).items() if all(room.get(d, 1) for d in v.dims)}
        for table in _runs(grid)
    )
    watched = tqdm(enumerate(tables), "Runs", grid.count, delay=2, disable=None, leave=False)
    table = joined(grid, watched, room)
    return table | ({"step": Variable(("step",), CURVE_STEPS)} if "step" in table else {})
