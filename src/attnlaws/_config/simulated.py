"""Studies of a model: a theory point and some simulations at each point of a grid."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from attnlaws._config import refining
from attnlaws._config.schema import VIEW_REVISION, Study
from attnlaws._config.views import Swept, plan_figures
from attnlaws._core.settings import digest
from attnlaws._core.validation import Document
from attnlaws._models.axes import Axes, Label
from attnlaws._models.grid import Grid
from attnlaws._models.methods import AnySimulation, AnyTheory
from attnlaws._models.points import Baseline, Point, described
from attnlaws._models.registry import MODELS
from attnlaws._report.registry import REPORTS
from attnlaws._store.instructions import StudyInstructions
from attnlaws._store.runs import AnyRun, Run


@dataclass(frozen=True)
class StudyPlan:
    """One study's runs. Points are listed in the order of a C array over the axes."""

    name: str
    study: Study
    axes: dict[str, list[Label]]
    x: str | None
    points: list[Point]
    theory: list[Run[AnyTheory]]
    simulations: list[list[Run[AnySimulation]]]
    #: Finer values of x for the theory's lines, and their points with x in its usual position.
    curve_x: list[float]
    curve: list[Run[AnyTheory]]
    #: The same for the axes of its heat maps.
    map_axes: Axes
    map: list[Run[AnyTheory]]
    #: Each figure by its name, with its x, y and by unless the model defines it.
    figures: dict[str, dict[str, Any] | None]

    def runs(self) -> Iterator[AnyRun]:
        """Yield every run, some more than once."""
        return itertools.chain(self.theory, self.curve, self.map, *self.simulations)

    def inputs(self) -> list[Path]:
        """Return the user's files that its problems name."""
        return sorted({path for run in self.theory for path in run.method.input_files(run.problem)})

    def named_inputs(self) -> list[Path]:
        """Those files are read while planning, so no rule can make them."""
        return []

    @cached_property
    def instructions(self) -> StudyInstructions:
        """All that the later stages need, with a digest that changes with it."""
        study, runs = self.study, itertools.chain(*self.simulations)
        retired = {run.method.training: run.method.training.model_extra for run in runs}
        found = StudyInstructions(
            name=self.name,
            model=study.model,
            axes=list(self.axes.items()),
            x=self.x,
            fit=study.fit.model_dump() if study.fit else None,
            figures=list(self.figures),
            chosen={name: chosen for name, chosen in self.figures.items() if chosen},
            description=study.description,
            theory=[run.key for run in self.theory],
            simulations=[[run.key for run in point] for point in self.simulations],
            curve_x=self.curve_x,
            curve=[run.key for run in self.curve],
            map_axes=self.map_axes,
            map=[run.key for run in self.map],
            digest="",
            config=study.model_dump(mode="json", by_alias=True, exclude_unset=True),
            points=[*map(_described, self.points, self.theory)],
            retired_training=[keys for keys in retired.values() if keys],
        )
        return found.model_copy(update={"digest": digest([found.content(), VIEW_REVISION])})


def _described(point: Point, theory: Run[AnyTheory]) -> str:
    trained = point.repeats or theory.method.follows_training
    training = point.training if trained else theory.model.training()
    return described(point.problem, training, theory.method.options)


def grid_of(document: Document, name: str, study: Study) -> Grid:
    """Return a study's grid, with its ranges written out and no point validated yet."""
    place = ("studies", name)
    for path in (path for path in ("case", "repeats") if path in study.sweep):
        raise document.error((*place, "sweep", path), "cannot be swept; use cases")
    beside = {"training": study.training, "theory": study.theory, "repeats": study.repeats}
    baseline = Baseline(MODELS[study.model], study.problem, beside, document, place)
    return Grid(baseline, study.sweep, study.cases)


def plan_study(name: str, study: Study, grid: Grid) -> StudyPlan:
    """Validate a study's points and figures, and return its runs."""
    baseline, points = grid.baseline, grid.points
    model, document, place = baseline.model, baseline.document, baseline.place
    for point in (
        p for p in points if p.repeats or model.theory_beside(p.training).follows_training
    ):
        try:
            model.simulation(0, point.training).check(point.problem)
        except ValueError as error:
            raise document.error((*place, "problem"), str(error)) from None
    _check_views(study, grid)
    swept = Swept(list(grid.labels), grid.numeric, grid.x, points)
    figures = plan_figures(document, place, study, swept)
    methods = (model.simulation(0, training) for training in {point.training for point in points})
    needed = {key: value for method in methods for key, value in method.theory_options().items()}

    def solved(some: Iterable[Point]) -> list[Run[AnyTheory]]:
        options = ((p, needed | p.theory.model_dump(exclude_unset=True)) for p in some)
        return [Run(model, p.problem, model.theory_beside(p.training, **o)) for p, o in options]

    lines, maps = refining.for_lines(study, grid), refining.for_maps(study, grid)
    return StudyPlan(
        name=name,
        study=study,
        axes=grid.labels,
        x=grid.x,
        points=points,
        theory=solved(points),
        simulations=[
            [
                Run(model, point.problem, model.simulation(study.seed + i, point.training))
                for i in range(point.repeats)
            ]
            for point in points
        ],
        curve_x=next(iter(lines.values()), []),
        curve=solved(grid.points_with(lines)) if lines else [],
        map_axes=maps,
        map=solved(grid.points_with(maps)) if maps else [],
        figures=figures,
    )


def _check_views(study: Study, grid: Grid) -> None:
    document, place = grid.baseline.document, grid.baseline.place
    if study.fit and "scaling" not in REPORTS[study.model].figures:
        raise document.error((*place, "fit"), f"{study.model} has no scaling law")
    if study.theory_range and not study.theory_resolution:
        raise document.error((*place, "theory_range"), "needs a theory_resolution")
    for key in ("fit", "theory_resolution"):
        if getattr(study, key) and grid.x is None:
            raise document.error((*place, key), "needs a sweep over numbers")
