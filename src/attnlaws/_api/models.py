"""The public functions of a problem."""

import operator
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from attnlaws._api import running
from attnlaws._core.datasets import Provenance, to_dataset
from attnlaws._core.machine import check_memory, process_memory
from attnlaws._core.matrices import MOST_ROWS
from attnlaws._core.results import Arrays, Table, values_of
from attnlaws._core.sizes import LARGEST, check_size
from attnlaws._core.validation import Document, brief, validate
from attnlaws._models.attention.methods import StoredSet
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.sizes import check_drawable
from attnlaws._models.attention.training.settings import Training, solver_of
from attnlaws._models.base import AnyModel
from attnlaws._models.grid import Grid
from attnlaws._models.joining import check_room, joined
from attnlaws._models.layer.problem import LayerProblem
from attnlaws._models.methods import AnyTheory, Tested
from attnlaws._models.points import validate_training
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.registry import ATTENTION, MODELS
from attnlaws._models.sweep import predictions, sweep_grid

if TYPE_CHECKING:
    import xarray as xr

Problem = AttentionProblem | PoolingProblem | LayerProblem
_OF_TRAINING = ("steps", "seconds", "device", "train_loss_curve", "matrix_error_curve")
_MOST_KEYS, _MOST_NAMED = 1000, 10
_NOT_THAT_RUN = (
    "this is the theory of the minimiser, which a run on a budget of steps need not reach; "
    "only a run with stream is predicted itself"
)
_UNSET = {"amp_steps": 0, "strong_modes": "auto", "branch": "best"}


def _model_of(problem: Problem) -> AnyModel:
    for model in MODELS.values():
        if isinstance(problem, model.problem):
            return model
    kinds = " or ".join(model.problem.__name__ for model in MODELS.values())
    raise ValueError(f"problem must be an instance of {kinds}, not {type(problem).__name__}")


def _natural(value: Any, name: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 0:
        raise ValueError(f"{name} must be a whole number from 0, not {brief(value)}")
    return operator.index(value)


def _seed(value: Any) -> int:
    if (seed := _natural(value, "seed")) > LARGEST:
        raise ValueError("seed is too large; the limit is 1e100")
    return seed


def _unconverged(arrays: Arrays, axes: tuple[str, ...]) -> str:
    """Say where a result did not converge, and why."""
    failed, message = ~arrays["converged"], "did not converge"
    if axes:
        found = np.argwhere(failed)
        columns = (arrays[axis][found[:_MOST_NAMED, i]].tolist() for i, axis in enumerate(axes))
        places = [place if len(axes) > 1 else place[0] for place in zip(*columns, strict=True)]
        message += f" at {', '.join(axes)} {places}"
        message += f" and {len(found) - len(places):,} more" if len(found) > len(places) else ""
    residuals = arrays["residual"][failed]
    reasons = [] if np.isnan(residuals).all() else [f"the residual is {np.nanmax(residuals):.2g}"]
    if "budgeted" in arrays or np.isnan(residuals).any():
        reasons += filter(None, dict.fromkeys(arrays["caveat"][failed].flat))
    return f"{message}: {'; '.join(reasons[:_MOST_NAMED])}" if reasons else message


def _result(table: Table, settings: Provenance, grid: Grid | None = None) -> "xr.Dataset":
    arrays, axes = values_of(table), table["converged"].dims
    if not (converged := arrays["converged"]).all():
        warnings.warn(_unconverged(arrays, axes), RuntimeWarning, stacklevel=3)
    caveats = arrays["caveat"][converged].flat if "caveat" in arrays else ()
    if caveat := next(filter(None, caveats), ""):
        warnings.warn(f"the theory is inexact here: {caveat}", stacklevel=3)
    return to_dataset(table, settings | ({"axes": list(axes), "x": grid.x} if grid else {}))


def _theory(model: AnyModel, training: Tested, **options: Any) -> AnyTheory:
    """Return the method with those options that differ from `predict`'s defaults."""
    given = {
        name: value
        for name, value in options.items()
        if not (type(value) is type(_UNSET[name]) and value == _UNSET[name])
    }
    for name in given.keys() - model.theory_options.model_fields.keys():
        owners = (m for m in MODELS.values() if name in m.theory_options.model_fields)
        raise ValueError(
            f"{name} applies only to {' or '.join(m.problem.__name__ for m in owners)}"
        )
    valid = validate(model.theory_options, given, Document("arguments", None))
    return model.theory_beside(training, **dict(valid))


def _training(model: AnyModel, given: Any) -> Tested:
    check_size(given, _MOST_KEYS, "training")
    return validate_training(model, {} if given is None else given, Document("training", None))


def predict(
    problem: Problem,
    *,
    amp_steps: int = 0,
    sweep: Mapping[str, Any] | None = None,
    strong_modes: int | str = "auto",
    training: Mapping[str, Any] | None = None,
    branch: str = "best",
) -> "xr.Dataset":
    """Return the high-dimensional theory of a problem. It is deterministic and needs no guess.

    Args:
        problem: what to predict.
        amp_steps: if positive, also give `matrix_error_curve`, the state evolution of undamped
            message passing over that many iterations.
        sweep: settings and their values, as in `{"sample_ratio": [0.1, 0.2], "noise": [0, 1]}`.
            It takes whatever an axis of a study does, and each becomes a dimension of the result.
            Along the last axis of numbers each point starts from its neighbours, which is faster
            than a call for each.
        strong_modes: how many of an attention target's top modes keep their non-Gaussian logits.
            "auto" takes those that carry a visible share; 0 is the paper's Gaussian theory.
        training: as for `simulate`. With `stream`, the result is the theory of that very run, with
            its snapshots, and `sweep` also takes paths such as "training.learning_rate". Without
            it, the result is still the theory of the minimiser.
        branch: for a layer, "specialised" or "mixed" heads; "best" has the lower train loss.

    A result that did not converge has `converged` false, and comes with a RuntimeWarning.
    """
    model = _model_of(problem)
    settings, amp_steps = _training(model, training), _natural(amp_steps, "amp_steps")
    method = _theory(model, settings, amp_steps=amp_steps, strong_modes=strong_modes, branch=branch)
    if isinstance(settings, Training) and solver_of(settings).budgeted and not settings.stream:
        warnings.warn(_NOT_THAT_RUN, stacklevel=2)
    if sweep is None:
        return _result(method.solve(problem, problem.dim).table(), method.settings(problem))
    beside = {"theory": method.options.model_dump(exclude_unset=True)}
    beside |= {} if training is None else {"training": dict(training)}
    grid = sweep_grid(model, problem, beside, sweep)
    room = model.room_for_predictions(problem, grid.axes)
    if method.follows_training:
        room["snapshot"] = model.room_for_runs(problem, settings, grid.axes)["snapshot"]
    check_room(grid.count, model.predicted_quantities().values(), room)
    tables = tqdm(predictions(grid), "Theory", grid.count, delay=2, disable=None, leave=False)
    return _result(joined(grid, tables, room), method.settings(problem), grid)


def simulate(
    problem: Problem,
    seed: int = 0,
    training: Mapping[str, Any] | None = None,
    *,
    sweep: Mapping[str, Any] | None = None,
) -> "xr.Dataset":
    """Draw one data set, train on it and measure the result, under the names that `predict` uses.

    Args:
        problem: what to simulate.
        seed: selects the target, the data, the start and the test set.
        training: any of `solver` ("adam", "lbfgs", "amp", "adamw", "sgd" or "muon"),
            `learning_rate`, `batch_size`, `stream`, `schedule`, `warmup`, `start_scale`,
            `max_steps`, `snapshots`, `damping`, `tolerance`, `test_samples` and `device`.
        sweep: as for `predict`, and also over "seed" and paths such as "training.solver". Each
            run then has its prediction beside it, under names that start with `theory_`.

    A result that did not converge has `converged` false, and comes with a RuntimeWarning.
    """
    model, seed = _model_of(problem), _seed(seed)
    method = model.simulation(seed, _training(model, training))
    if sweep is not None:
        beside = {"training": dict(training or {}), "theory": {}, "seed": seed}
        grid = sweep_grid(model, problem, beside, sweep)
        table = running.simulated_sweep(grid, problem, method.training)
        return _result(table, method.settings(problem), grid)
    running.check_run(method, problem)
    trained = running.train(method, problem)
    running.say_once(method.remark(trained), set())
    table = running.measured(model, method, model.theory_beside(method.training), problem, trained)
    return _result(table, method.settings(problem))


def _drawn_with(problem: AttentionProblem, seed: int) -> StoredSet:
    if not isinstance(problem, AttentionProblem):
        raise ValueError(f"problem must be an AttentionProblem, not {type(problem).__name__}")
    check_drawable(problem)
    method = StoredSet(_seed(seed), Training())
    memory = method.cost(problem.replace(weight_decay=1, weight_decay_exponent=0)).memory
    check_memory(problem.dim, memory, process_memory())
    return method


def draw(problem: AttentionProblem, seed: int = 0) -> "xr.Dataset":
    """Return the instance that `simulate` trains on with this seed.

    It has `tokens` (sample, token, row), `labels` (sample, token, other), which are 0 where the
    mask hides a token, and the `target` S₀. Inputs that are not isotropic add their `covariance`.
    """
    method = _drawn_with(problem, seed)
    seed = method.seed
    settings = {"model": ATTENTION.name, "problem": problem.model_dump(mode="json"), "seed": seed}
    return to_dataset(method.instance(problem).table(), settings)


def measure(problem: AttentionProblem, matrix: ArrayLike, seed: int = 0) -> "xr.Dataset":
    """Return what `simulate` measures, for a d × d matrix S trained on `draw(problem, seed)`.

    `residual` and `converged` say whether S is the minimiser that the theory describes.
    """
    method = _drawn_with(problem, seed)
    check_size(matrix, max(problem.dim, MOST_ROWS) ** 2, "matrix")  # Before torch is imported.
    trained = method.adopt(problem, matrix)
    table = running.measured(ATTENTION, method, ATTENTION.theory(), problem, trained)
    settings = {k: v for k, v in method.settings(problem).items() if k != "training"}
    return to_dataset({k: v for k, v in table.items() if k not in _OF_TRAINING}, settings)


def thresholds(problem: Problem, *, strong_modes: int | str = "auto") -> "xr.Dataset":
    """Return where a problem's transitions lie.

    For attention these are values of `sample_ratio`: `interpolation`; `recovery` and
    `bayes_recovery`, both for noise-free labels; and, unless the target is random, `emergence`
    for each of the top eight modes, with `strong_modes` as in `predict`.
    For pooling they are values of `signal`: `population` and
    `sample`, which are 0 where an iid table has the outlier even without a signal.
    For a layer they are values of `sample_ratio`: `specialisation`, from which the minimiser's
    heads are specialised, and `emergence`, from which each target head is half recovered.
    """
    model = _model_of(problem)
    method = _theory(model, model.training(), strong_modes=strong_modes)
    return to_dataset(method.thresholds(problem).table(), method.settings(problem))
