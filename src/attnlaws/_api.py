"""The public functions. Each imports its numerics when called, so that `import attnlaws` is light."""

import operator
import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from attnlaws._attention.problem import AttentionProblem, Training
from attnlaws._files import Table, as_table, to_dataset
from attnlaws._pooling.problem import PoolingProblem
from attnlaws._settings import fold_case
from attnlaws._studies.capacity import check_memory, machine_memory
from attnlaws._studies.models import MODELS, Model
from attnlaws._studies.runs import Run

if TYPE_CHECKING:
    import xarray as xr

Problem = AttentionProblem | PoolingProblem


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


def _result(table: Table, run: Run) -> "xr.Dataset":
    axes, converged = table["converged"]
    if not converged.all():
        places = "".join(f" at {axis} {table[axis][1][~converged].tolist()}" for axis in axes)
        message = f"did not converge{places}: the residual is {table['residual'][1].max():.2g}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    caveats = table["caveat"][1].ravel() if "caveat" in table else ()
    if caveat := next(filter(None, caveats), ""):
        warnings.warn(f"the theory is inexact here: {caveat}", stacklevel=3)
    swept = {"axes": list(axes)} if axes else {}
    return to_dataset(table, run.settings() | swept)


def predict(
    problem: Problem, *, amp_steps: int = 0, sweep: Mapping[str, ArrayLike] | None = None
) -> "xr.Dataset":
    """Return the high-dimensional theory of a problem. It is deterministic and needs no guess.

    Args:
        problem: what to predict.
        amp_steps: if positive, also give `matrix_error_curve`, the state evolution of undamped
            message passing over that many iterations.
        sweep: one setting and its values, as in `{"sample_ratio": [0.1, 0.2]}`, or with a dotted
            path such as "target.rank_ratio". It becomes a dimension of the result. Each point
            starts from its neighbours, which is faster than a call for each.

    A result that did not converge has `converged` false, and comes with a RuntimeWarning.
    """
    run = Run(_model_of(problem), problem, amp_steps=_natural(amp_steps, "amp_steps"))
    if run.amp_steps and not isinstance(problem, AttentionProblem):
        raise ValueError("amp_steps applies only to an AttentionProblem")
    if sweep is None:
        return _result(as_table(run.model.theory(problem, problem.dim, run.amp_steps)), run)
    from attnlaws._studies.curve import theory_curve

    return _result(theory_curve(run, sweep), run)


def simulate(
    problem: Problem, seed: int = 0, training: Mapping[str, Any] | None = None
) -> "xr.Dataset":
    """Draw one data set, train on it and measure the result, under the names that `predict` uses.

    Args:
        problem: what to simulate.
        seed: selects the target, the data, the start and the test set.
        training: any of `solver` ("adam", "lbfgs" or "amp"), `learning_rate`, `damping`,
            `tolerance`, `max_steps`, `test_samples` and `device`.

    A result that did not converge has `converged` false, and comes with a RuntimeWarning.
    """
    from tqdm import tqdm

    model, seed = _model_of(problem), _natural(seed, "seed")
    run = Run(model, problem, seed, Training.model_validate({} if training is None else training))
    model.check(problem)
    check_memory(run, machine_memory())
    # The bar appears only on a terminal, and only once the work has taken two seconds.
    with tqdm(desc="Training", unit=" steps", delay=2, disable=None, leave=False) as bar:

        def progress(step: int, residual: float) -> None:
            bar.set_postfix_str(f"residual {residual:.1e} → {run.training.tolerance:g}", False)
            bar.update(step - bar.n)

        trained = model.train(problem, model.generate(problem, seed), seed, run.training, progress)
    record = model.spectrum(problem, trained, seed, run.training)
    if model.keeps_trained:
        record["matrix"] = trained["matrix"]
    record |= model.combine(record, model.theory(problem, problem.dim, 0))
    return _result(as_table(record), run)


def thresholds(problem: Problem) -> "xr.Dataset":
    """Return where a problem's transitions lie.

    For attention these are values of `sample_ratio`: `interpolation`; `recovery` and
    `bayes_recovery`, both for noise-free labels; and, unless the target is Wishart, `emergence`
    for each of the top eight modes. For pooling they are values of `signal`: `population` and
    `sample`, which are 0 where an iid table has the outlier even without a signal.
    """
    run = Run(_model_of(problem), problem)
    return to_dataset(as_table(run.model.thresholds(problem)), run.settings())


def fit_scaling(
    x: ArrayLike, y: ArrayLike, shape: str = "power_law", *, extrapolate_to: ArrayLike | None = None
) -> "xr.Dataset":
    """Fit a scaling law to log y, with 95% intervals, a prediction band and a comparison of shapes.

    Args:
        x, y: positive values, in any order and unit; x may repeat.
        shape: "power_law" is floor + amplitude·x^(−exponent), "plain" has no floor, "saturating" is
            amplitude·(1/x + C)^exponent, and "broken" changes its exponent once. "two_variable" is
            floor + A·x₁^(−a) + B·x₂^(−b), for x of shape (points, 2).
        extrapolate_to: the last point of the band; by default ten times the largest x.

    Where the data do not determine the exponent, `identified` is false, `reason` says why, the
    interval is as open as the data leave it, and the fitted values are NaN.
    """
    from attnlaws._analyses.curves import fit_arrays

    shape = fold_case(shape)
    return to_dataset(fit_arrays(x, y, shape, extrapolate_to), {"model": "curve", "shape": shape})


def analyze_checkpoint(path_or_model_id: str | os.PathLike[str]) -> "xr.Dataset":
    """Return the singular values of every head's query–key map, and their outliers.

    The argument is a folder with a config.json, a weight file in one, a model id on the Hugging
    Face hub, or a run that attnlaws trained. A checkpoint's own code is never run.
    """
    from attnlaws._analyses.checkpoint import analyse

    return to_dataset(*analyse(os.fspath(path_or_model_id)))


def analyze_embeddings(
    array: ArrayLike, mask: ArrayLike | None = None, labels: ArrayLike | None = None
) -> "xr.Dataset":
    """Estimate the best pooling weights, and compare them with others on held-out sequences.

    Args:
        array: embeddings of shape (sequences, positions, d).
        mask: 1 for a token and 0 for padding. Positions count from each sequence's first token.
        labels: a class for each sequence. They serve to compare the poolings, not to fit them.
    """
    from attnlaws._analyses.embeddings import analyse_arrays

    return to_dataset(analyse_arrays(array, mask, labels), {"model": "embeddings"})
