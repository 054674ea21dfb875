"""The public functions. Each imports its numerics when called, so that `import attnlaws` is light."""

import operator
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike
from tqdm import tqdm

from attnlaws._core.datasets import Provenance, to_dataset
from attnlaws._core.machine import check_memory, machine_memory
from attnlaws._core.results import Result, Table, values_of
from attnlaws._core.settings import fold_case
from attnlaws._core.validation import Document, validate
from attnlaws._models.attention.problem import AttentionProblem, check_drawable
from attnlaws._models.base import Model
from attnlaws._models.methods import Simulation, Theory
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.registry import ATTENTION, MODELS
from attnlaws._models.sweep import theory_curve

if TYPE_CHECKING:
    import xarray as xr

Problem = AttentionProblem | PoolingProblem
Sources = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_OF_TRAINING = ("steps", "seconds", "device", "train_loss_curve", "matrix_error_curve")
_UNSET = {"amp_steps": 0, "strong_modes": "auto"}


def _model_of(problem: Problem) -> Model:
    for model in MODELS.values():
        if isinstance(problem, model.problem):
            return model
    kinds = " or ".join(model.problem.__name__ for model in MODELS.values())
    raise ValueError(f"problem must be an instance of {kinds}, not {type(problem).__name__}")


def _natural(value: Any, name: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 0:
        raise ValueError(f"{name} must be a whole number from 0, not {value!r}")
    return operator.index(value)


def _result(table: Table, settings: Provenance) -> "xr.Dataset":
    arrays, axes = values_of(table), table["converged"].dims
    if not (converged := arrays["converged"]).all():
        places = "".join(f" at {axis} {arrays[axis][~converged].tolist()}" for axis in axes)
        message = f"did not converge{places}: the residual is {arrays['residual'].max():.2g}"
        if "budgeted" in arrays:
            message += f"; {arrays['caveat']}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    caveats = arrays["caveat"][converged].flat if "caveat" in arrays else ()
    if caveat := next(filter(None, caveats), ""):
        warnings.warn(f"the theory is inexact here: {caveat}", stacklevel=3)
    return to_dataset(table, settings | ({"axes": list(axes)} if axes else {}))


def _theory(model: Model, **options: Any) -> Theory:
    """Return the method with those options that differ from `predict`'s defaults."""
    given = {
        name: value
        for name, value in options.items()
        if not (type(value) is type(_UNSET[name]) and value == _UNSET[name])
    }
    for name in given.keys() - model.theory_options.model_fields.keys():
        raise ValueError(f"{name} applies only to an AttentionProblem")
    return Theory(validate(model.theory_options, given, Document("arguments", None)))


def _need_theory(model: Model, problem: Problem) -> None:
    if reason := model.why_no_theory(problem):
        raise ValueError(reason)


def _watch(points: Iterable[Result], count: int) -> Iterable[Result]:
    return tqdm(points, "Theory", count, delay=2, disable=None, leave=False)


def predict(
    problem: Problem,
    *,
    amp_steps: int = 0,
    sweep: Mapping[str, ArrayLike] | None = None,
    strong_modes: int | str = "auto",
) -> "xr.Dataset":
    """Return the high-dimensional theory of a problem. It is deterministic and needs no guess.

    Args:
        problem: what to predict.
        amp_steps: if positive, also give `matrix_error_curve`, the state evolution of undamped
            message passing over that many iterations.
        sweep: one setting and its values, as in `{"sample_ratio": [0.1, 0.2]}`, or with a dotted
            path such as "target.rank_ratio". It becomes a dimension of the result. Each point
            starts from its neighbours, which is faster than a call for each.
        strong_modes: how many of an attention target's top modes keep their non-Gaussian logits.
            "auto" takes those that carry a visible share; 0 is the paper's Gaussian theory.

    A result that did not converge has `converged` false, and comes with a RuntimeWarning. A problem
    that has no theory raises ValueError, and can still be simulated.
    """
    model = _model_of(problem)
    method = _theory(model, amp_steps=_natural(amp_steps, "amp_steps"), strong_modes=strong_modes)
    _need_theory(model, problem)
    if sweep is None:
        table = model.theory(problem, method.options, problem.dim).table()
    else:
        table = theory_curve(model, problem, method.options, sweep, _watch)
    return _result(table, method.settings(model, problem))


@lru_cache(maxsize=16)
def _default_theory(model: Model, problem: Problem) -> Result:
    """All seeds of a problem are compared with one prediction."""
    return model.theory(problem, model.theory_options(), problem.dim)


def simulate(
    problem: Problem, seed: int = 0, training: Mapping[str, Any] | None = None
) -> "xr.Dataset":
    """Draw one data set, train on it and measure the result, under the names that `predict` uses.

    Args:
        problem: what to simulate.
        seed: selects the target, the data, the start and the test set.
        training: any of `solver` ("adam", "lbfgs", "amp", "adamw" or "sgd"), `learning_rate`,
            `batch_size`, `max_steps`, `snapshots`, `damping`, `tolerance`, `test_samples` and
            `device`.

    A result that did not converge has `converged` false, and comes with a RuntimeWarning.
    """
    model, seed = _model_of(problem), _natural(seed, "seed")
    method = Simulation(seed, model.training.model_validate({} if training is None else training))
    model.check(problem, method.training)
    check_memory(problem.dim, method.cost(model, problem).memory, machine_memory())
    # The bar appears only on a terminal, and only once the work has taken two seconds.
    with tqdm(desc="Training", unit=" steps", delay=2, disable=None, leave=False) as bar:

        def progress(step: int, residual: float, tolerance: float) -> None:
            bar.set_postfix_str(f"residual {residual:.1e} → {tolerance:g}", False)
            bar.update(step - bar.n)

        trained = model.train(
            problem, model.generate(problem, seed), seed, method.training, progress
        )
    if remark := model.remark(trained, method.training):
        tqdm.write(remark, sys.stderr)
    return _result(_measured(model, problem, trained, method), method.settings(model, problem))


def _measured(model: Model, problem: Problem, trained: Result, method: Simulation) -> Table:
    measured = model.spectrum(problem, trained, method.seed, method.training)
    table = measured.table() | {k: v for k, v in trained.table().items() if k.startswith("matrix")}
    if comparison := model.compare(measured, _default_theory(model, problem)):
        table |= comparison.table()
    return table


def _drawn_with(problem: AttentionProblem, seed: int) -> Simulation:
    if not isinstance(problem, AttentionProblem):
        raise ValueError(f"problem must be an AttentionProblem, not {type(problem).__name__}")
    check_drawable(problem)
    method = Simulation(_natural(seed, "seed"), ATTENTION.training())
    memory = method.cost(ATTENTION, problem.replace(weight_decay=1, weight_decay_exponent=0)).memory
    check_memory(problem.dim, memory, machine_memory())
    return method


def draw(problem: AttentionProblem, seed: int = 0) -> "xr.Dataset":
    """Return the instance that `simulate` trains on with this seed.

    It has `tokens` (sample, token, row), `labels` (sample, token, other), which are 0 where the
    mask hides a token, and the `target` S₀. Inputs that are not isotropic add their `covariance`.
    """
    seed = _drawn_with(problem, seed).seed
    settings = {"model": ATTENTION.name, "problem": problem.model_dump(mode="json"), "seed": seed}
    return to_dataset(ATTENTION.instance(problem, seed).table(), settings)


def measure(problem: AttentionProblem, matrix: ArrayLike, seed: int = 0) -> "xr.Dataset":
    """Return what `simulate` measures, for a d × d matrix S trained on `draw(problem, seed)`.

    `residual` and `converged` say whether S is the minimiser that the theory describes.
    """
    method = _drawn_with(problem, seed)
    table = _measured(ATTENTION, problem, ATTENTION.adopt(problem, matrix, method.seed), method)
    settings = {k: v for k, v in method.settings(ATTENTION, problem).items() if k != "training"}
    return to_dataset({k: v for k, v in table.items() if k not in _OF_TRAINING}, settings)


def thresholds(problem: Problem, *, strong_modes: int | str = "auto") -> "xr.Dataset":
    """Return where a problem's transitions lie.

    For attention these are values of `sample_ratio`: `interpolation`; `recovery` and
    `bayes_recovery`, both for noise-free labels; and, unless the target is random, `emergence`
    for each of the top eight modes, with `strong_modes` as in `predict`.
    For pooling they are values of `signal`: `population` and
    `sample`, which are 0 where an iid table has the outlier even without a signal.
    """
    model = _model_of(problem)
    method = _theory(model, strong_modes=strong_modes)
    _need_theory(model, problem)
    return to_dataset(
        model.thresholds(problem, method.options).table(), method.settings(model, problem)
    )


def fit_scaling(
    x: ArrayLike,
    y: ArrayLike,
    shape: str = "power_law",
    *,
    extrapolate_to: ArrayLike | None = None,
    runs: ArrayLike | None = None,
    best: bool = False,
) -> "xr.Dataset":
    """Fit a scaling law to log y, with 95% intervals, a prediction band and a comparison of shapes.

    Args:
        x, y: positive values, in any order and unit; x may repeat.
        shape: "power_law" is floor + amplitude·x^(−exponent), "plain" has no floor, "saturating" is
            amplitude·(1/x + C)^exponent, and "broken" changes its exponent once. "rising" is
            ceiling − amplitude·x^(−exponent). "two_variable" is
            floor + A·x₁^(−a) + B·x₂^(−b), for x of shape (points, 2).
        extrapolate_to: the last point of the band; by default ten times the largest x. If given,
            the result also has the `forecast` up to there, and whether the two `disagree`.
        runs: a label for each point; points of one training run may share their errors.
        best: keep only the best y at each x, as for a sweep of learning rates.

    Where the data do not determine the exponent, `identified` is false, `reason` says why, the
    interval is as open as the data leave it, and the fitted values are NaN.
    """
    from attnlaws._analyses.curves import fit_arrays

    shape = fold_case(shape)
    found = fit_arrays(x, y, shape, extrapolate_to, runs, best)
    return to_dataset(found.table(), {"model": "curve", "shape": shape})


def forecast(x: ArrayLike, y: ArrayLike, at: ArrayLike) -> "xr.Dataset":
    """Predict a curve of positive values at further x, with a 95% band for one new measurement.

    It needs four different x, and assumes no one shape: the curve may fall, rise, bend or be flat.
    The result has `forecast`, `forecast_low` and `forecast_high` along `at`.
    """
    from attnlaws._analyses.curves import forecast_arrays

    return to_dataset(forecast_arrays(x, y, at).table(), {"model": "curve"})


def allocate(size: ArrayLike, compute: ArrayLike, loss: ArrayLike) -> "xr.Dataset":
    """Find how the best model size grows with compute, from one value of each for every run.

    The result has `size_exponent` with `_low` and `_high`, and `best_size` along `budget`. Unless
    three budgets each have several sizes around their minimum, compute must be 6·size·tokens.
    """
    from attnlaws._analyses.allocating import allocate_arrays

    return to_dataset(allocate_arrays(size, compute, loss).table(), {"model": "curve"})


def analyze_checkpoint(
    path_or_model_id: Sources | None = None,
    *,
    source: Sources | None = None,
    circuit: str = "qk",
    fold_norm: bool = False,
    baseline: str | os.PathLike[str] | None = None,
    revision: str | Sequence[str] | None = None,
    subfolder: str | None = None,
    model_type: str | None = None,
    heads: int | None = None,
    config: Mapping[str, Any] | None = None,
) -> "xr.Dataset":
    """Return the singular values of every head's map, and their outliers. No model's code is run.

    Args:
        path_or_model_id: a model's folder or weight file, a training checkpoint, a LoRA adapter, a
            model id on the Hugging Face hub, or a run that attnlaws trained. A list of them, or a
            run with snapshots, adds the dimension `checkpoint`. `source` is another name for it.
        circuit: "qk" for W_Q W_Kᵀ, or "ov" for W_V W_O.
        fold_norm: whether to fold the preceding norm into the weights.
        baseline: another model; the spectra are then those of the difference from it.
        revision, subfolder: where on the hub. A list of revisions is a series.
        model_type, heads: for weights without a config.json.
        config: further keys, which override those of config.json and adapter_config.json.
    """
    from attnlaws._analyses.settings import CheckpointSettings

    if (path_or_model_id is None) == (source is None):
        raise ValueError("name one source: a path, a model id, or a list of them")
    given = {
        "path": _as_text(source if path_or_model_id is None else path_or_model_id),
        "baseline": _as_text(baseline),
    }
    given |= {
        "circuit": circuit,
        "fold_norm": fold_norm,
        "revision": revision,
        "subfolder": subfolder,
    }
    given |= {"model_type": model_type, "heads": heads, "config": config or {}}
    return to_dataset(*validate(CheckpointSettings, given, Document("arguments", None)).analyse())


def _as_text(paths: Any) -> Any:
    if isinstance(paths, list | tuple):
        return [*map(_as_text, paths)]
    return os.fspath(paths) if isinstance(paths, os.PathLike) else paths


def analyze_embeddings(
    array: ArrayLike | Sequence[ArrayLike],
    mask: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> "xr.Dataset":
    """Estimate the best pooling weights, and compare them with others on held-out sequences.

    Args:
        array: embeddings of shape (sequences, positions, d), or a list of (positions, d) arrays.
        mask: 1 for a token and 0 for padding. Positions count from each sequence's first token.
        labels: a class for each sequence. They serve to compare the poolings, not to fit them.
    """
    from attnlaws._analyses.embeddings import analyse_arrays

    if (found := analyse_arrays(array, mask, labels)).warning:
        warnings.warn(found.warning, stacklevel=2)
    return to_dataset(found.table(), {"model": "embeddings"})
