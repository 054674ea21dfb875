"""Turns a config into validated runs."""

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from attnlaws._config.figures import FIGURE_KINDS
from attnlaws._config.own_data import AnalysisPlan, plan_analysis
from attnlaws._config.schema import MAX_RUNS, VIEW_REVISION, Config, Range, Study
from attnlaws._config.views import Swept, plan_figures
from attnlaws._core.settings import Integer, Positive, Settings, assign, digest
from attnlaws._core.validation import Document, Place, validate
from attnlaws._models.methods import Simulation, Theory
from attnlaws._models.registry import MODELS
from attnlaws._store.runs import AnyRun, Run

#: Settings whose ranges are rounded, each to a multiple of this.
_WHOLE_NUMBERS = {
    "theory.strong_modes": 1,
    "dim": 1,
    "tokens": 1,
    "training.max_steps": 1,
    "training.batch_size": 1,
    "positions.start": 1,
    "samples": 1,
    "length": 1,
    "vocabulary": 2,
}
_UNLABELLED = ("kind", "shape", "content")
_METHODS = ("training", "theory")


@dataclass(frozen=True)
class StudyPlan:
    """One study's runs. Points are listed in the order of a C array over the axes."""

    name: str
    study: Study
    axes: dict[str, list[Any]]
    x: str | None
    theory: list[Run[Theory]]
    simulations: list[list[Run[Simulation]]]
    #: Finer values of x for the theory's lines, and their points with x in its usual position.
    curve_x: list[float]
    curve: list[Run[Theory]]
    #: Each figure by its name, with its x, y and by unless the model defines it.
    figures: dict[str, dict[str, Any] | None]

    def runs(self) -> Iterator[AnyRun]:
        """Yield every run, some more than once."""
        return itertools.chain(self.theory, self.curve, *self.simulations)

    def inputs(self) -> list[Path]:
        """A simulated study reads none of the user's files."""
        return []

    named_inputs = inputs

    @cached_property
    def instructions(self) -> dict[str, Any]:
        """All that the later stages need, as JSON values, with a digest that changes with it."""
        content = {
            "name": self.name,
            "model": self.study.model,
            "axes": list(self.axes.items()),
            "x": self.x,
            "fit": self.study.fit and self.study.fit.model_dump(),
            "figures": list(self.figures),
            "chosen": {name: chosen for name, chosen in self.figures.items() if chosen},
            "description": self.study.description,
            "theory": [run.key for run in self.theory],
            "simulations": [[run.key for run in point] for point in self.simulations],
            "curve_x": self.curve_x,
            "curve": [run.key for run in self.curve],
        }
        config = self.study.model_dump(mode="json", by_alias=True, exclude_unset=True)
        identity = digest([content, VIEW_REVISION])
        return content | {"digest": identity, "config": config, "points": self._point_settings()}

    def _point_settings(self) -> list[str]:
        """Return each point's settings as JSON, without long lists of numbers."""
        long = {"target": {"eigenvalues", "values"}, "inputs": {"values"}}
        return [
            json.dumps(
                {
                    "problem": point.problem.model_dump(mode="json", exclude=long),
                    "training": (
                        runs[0].method.training if runs else point.model.training()
                    ).model_dump(),
                    "theory": point.method.options.model_dump(exclude_defaults=True),
                }
            )
            for point, runs in zip(self.theory, self.simulations, strict=True)
        ]


@dataclass(frozen=True)
class Plan:
    """A validated config and its studies."""

    config: Config
    studies: dict[str, StudyPlan | AnalysisPlan]

    def instructions(self, name: str) -> dict[str, Any]:
        """Return a study's instructions, with the prefix of its experiment in MLflow."""
        prefix = self.config.experiment_prefix
        return self.studies[name].instructions | ({"prefix": prefix} if prefix else {})

    @cached_property
    def runs(self) -> dict[str, AnyRun]:
        """Every distinct run by its key; studies share equal runs."""
        return {run.key: run for study in self.studies.values() for run in study.runs()}


def make_plan(document: Document) -> Plan:
    """Validate a config and every run in it."""
    if document.content is None:
        raise document.error((), "is empty; `attnlaws init` writes an example")
    config = validate(Config, document.content, document)
    simulated = {name: study for name, study in config.studies.items() if study.model in MODELS}
    planners = {name: _Planner(document, name, study) for name, study in simulated.items()}
    if (total := sum(planner.most_runs() for planner in planners.values())) > MAX_RUNS:
        raise document.error(("studies",), f"ask for {total:,} runs; the limit is {MAX_RUNS:,}")
    studies = {
        name: planners[name].plan() if name in planners else plan_analysis(document, name, study)
        for name, study in config.studies.items()
    }
    return Plan(config, studies)


class _Extras(Settings):
    """Keys that a case or a sweep may set besides those of the problem and of training."""

    repeats: Integer = 0
    samples_per_dim: Positive | None = None
    scaled_sample_ratio: Positive | None = None


@dataclass(frozen=True)
class _Point:
    problem: Any
    training: Any
    theory: Any
    extras: _Extras

    def value(self, path: str) -> Any:
        """Return the validated value at a dotted path."""
        head = path.partition(".")[0]
        value: Any = self if head in _METHODS else self.problem
        value = self.extras if head in _Extras.model_fields else value
        for part in path.split("."):
            value = getattr(value, part)
        return value


class _Planner:
    def __init__(self, document: Document, name: str, study: Study) -> None:
        self.document, self.name, self.study = document, name, study
        self.model, self.place = MODELS[study.model], ("studies", name)
        self.axes: dict[str, list[Any]] = {"case": list(study.cases)} if study.cases else {}
        for path, axis in study.sweep.items():
            if path in ("case", "repeats"):
                raise document.error((*self.place, "sweep", path), "cannot be swept; use cases")
            self.axes[path] = (
                axis.values(_WHOLE_NUMBERS.get(path)) if isinstance(axis, Range) else axis
            )

    def most_runs(self) -> int:
        return math.prod(map(len, self.axes.values())) * (1 + self.study.repeats)

    def _point(self, choice: dict[str, Any], simulated: bool) -> _Point:
        """Validate the base settings, overridden by one case and then by one value per axis."""
        changes: dict[str, tuple[Any, Place]] = {
            path: (value, ("cases", choice["case"], path))
            for path, value in self.study.cases.get(choice.get("case", ""), {}).items()
        }
        changes |= {
            path: (value, ("sweep", path)) for path, value in choice.items() if path != "case"
        }
        values = {
            **self.study.problem,
            "training": self.study.training,
            "theory": self.study.theory,
            "repeats": self.study.repeats,
        }
        for key in {*_METHODS, "repeats"} & set(self.study.problem):
            raise self.document.error(
                (*self.place, "problem", key), "belongs beside problem, not in it"
            )
        for path, (value, _) in changes.items():
            if path in _METHODS and isinstance(value, dict):
                value = values[path] | value
            if path in self.model.ratio_units and "sample_ratio" not in changes:
                values.pop("sample_ratio", None)
            values = assign(values, path, value)

        def origin(place: Place) -> Place:
            for path, (_, source) in reversed(changes.items()):
                parts = tuple(path.split("."))
                if (
                    place
                    and place[: len(parts)] == parts[: len(place)]
                    and len(place) >= len(parts) - 1
                ):
                    return (*self.place, *source, *place[len(parts) :])
            return (*self.place, *(() if set(place[:1]) & set(_METHODS) else ("problem",)), *place)

        def method(name: str, kind: type[Settings]) -> Settings:
            return validate(kind, values.pop(name), self.document, lambda at: origin((name, *at)))

        training = method("training", self.model.training)
        theory = method("theory", self.model.theory_options)
        units = [unit for unit in self.model.ratio_units if unit in values]
        extra = {key: values.pop(key) for key in ("repeats", *units)}
        extras = validate(_Extras, extra, self.document, origin)
        if not 0 <= extras.repeats <= self.study.repeats:
            problem = f"must lie between 0 and the study's repeats, {self.study.repeats}"
            raise self.document.error(origin(("repeats",)), problem)
        if units and (len(units) > 1 or "sample_ratio" in values):
            raise self.document.error(origin((units[0],)), "the number of samples is given twice")
        values |= {"sample_ratio": 1} if units else {}
        point = validate(self.model.problem, values, self.document, origin)
        for unit in units:
            ratio = getattr(extras, unit) / self.model.ratio_units[unit](point)
            point = point.replace(sample_ratio=float(f"{ratio:.12g}"))
        if extras.repeats and simulated:
            try:
                self.model.check(point, training)
            except ValueError as error:
                raise self.document.error((*self.place, "problem"), str(error)) from None
        return _Point(point, training, theory, extras)

    def _points(self, axes: dict[str, list[Any]], simulated: bool = True) -> list[_Point]:
        choices = itertools.product(*axes.values())
        return [self._point(dict(zip(axes, choice, strict=True)), simulated) for choice in choices]

    def _labels(self, points: list[_Point]) -> dict[str, list[Any]]:
        """Return each axis as validated numbers, or as text if any of its values is no number."""
        labels, stride = {}, len(points)
        for path, axis in self.axes.items():
            stride //= len(axis)
            values = (
                axis
                if path == "case"
                else [points[i * stride].value(path) for i in range(len(axis))]
            )
            if not all(type(value) in (int, float) for value in values):
                values = [_label(value) for value in values]
            if len(set(values)) < len(values):
                raise self.document.error((*self.place, "sweep", path), "lists a value twice")
            labels[path] = values
        return labels

    def plan(self) -> StudyPlan:
        study, model = self.study, self.model
        points = self._points(self.axes)
        axes = self._labels(points)
        numeric = [path for path, values in axes.items() if not isinstance(values[0], str)]
        x = next((path for path in (*model.x_axes, *numeric) if path in numeric), None)
        self._check_views(x)
        figures = plan_figures(
            self.document, self.place, study, Swept(list(axes), numeric, x, points)
        )
        needed = model.options_beside([point.training for point in points])
        curve_x, curve = [], []
        if x and study.theory_resolution:
            curve_x = _refine(axes[x], study.theory_resolution, study.theory_range or ())
            if len(curve_x) * len(points) / len(axes[x]) > MAX_RUNS:
                problem = f"asks for more than the limit of {MAX_RUNS:,} runs"
                raise self.document.error((*self.place, "theory_resolution"), problem)
            curve = self._points(self.axes | {x: curve_x}, simulated=False)
        simulations = [
            [
                Run(model, p.problem, Simulation(study.seed + i, p.training))
                for i in range(p.extras.repeats)
            ]
            for p in points
        ]

        def solved(point: _Point) -> Run[Theory]:
            given = point.theory.model_dump(exclude_unset=True)
            return Run(model, point.problem, Theory(model.theory_options(**needed | given)))

        theory, lines = ([*map(solved, some)] for some in (points, curve))
        return StudyPlan(self.name, study, axes, x, theory, simulations, curve_x, lines, figures)

    def _check_views(self, x: str | None) -> None:
        kinds = FIGURE_KINDS[self.study.model]
        if self.study.fit and "scaling" not in kinds:
            raise self.document.error((*self.place, "fit"), f"{self.model.name} has no scaling law")
        if self.study.theory_range and not self.study.theory_resolution:
            raise self.document.error((*self.place, "theory_range"), "needs a theory_resolution")
        for key in ("fit", "theory_resolution"):
            if getattr(self.study, key) and x is None:
                raise self.document.error((*self.place, key), "needs a sweep over numbers")


def _refine(values: list[Any], per_decade: int, reach: tuple[float, ...]) -> list[Any]:
    """Add the powers of 10^(1/per_decade) in the range: a fixed lattice, which a new value keeps."""
    logs = [math.log10(value) * per_decade for value in (*values, *reach) if value > 0] or [0.5]
    lattice = [
        10 ** (i / per_decade) for i in range(math.ceil(min(logs)), math.floor(max(logs)) + 1)
    ]
    if isinstance(values[0], int):
        return sorted({*values, *(2 * round(value / 2) for value in lattice if value >= 2)})
    return sorted({*values, *(float(f"{value:.12g}") for value in lattice)})


def _label(value: Any) -> str:
    if isinstance(value, Settings):
        fields = value.model_dump(mode="json")
        inner = ", ".join(f"{k}={_label(v)}" for k, v in fields.items() if k not in _UNLABELLED)
        return f"{fields.get('kind', '')}({inner})"
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= 40 else f"{text[:24]}… #{digest(text)[:6]}"
