"""Turns a layer's fixed points into its prediction."""

import math

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.results import Errors, Range
from attnlaws._models.layer import results
from attnlaws._models.layer.floor import error_floor
from attnlaws._models.layer.matching import described
from attnlaws._models.layer.problem import LayerProblem, value_root
from attnlaws._models.layer.symmetric import inverse_root
from attnlaws._models.layer.theory.branches import Branches, FixedPoint, branches_of
from attnlaws._models.layer.theory.caveats import caveat
from attnlaws._models.layer.theory.output import Labels
from attnlaws._models.layer.theory.ranges import training_range, value_overfitting

# The nodes are cut into so many parts, whose scatter bounds the error of their mean.
_PARTS = 16


def _errors(branches: Branches, point: FixedPoint, noisy: Labels) -> Errors:
    problem, losses = branches.problem, point.test_losses(noisy)
    clean = point.test_losses(branches.fresh(0)) if problem.noise else losses
    logits, target = noisy.logits, branches.target
    own = noisy.target_coordinates(target.along)
    floor = error_floor(problem, lambda factor: logits.attention(factor * own), noisy.attention)
    return Errors(
        test_error=losses.mean(),
        clean_test_error=clean.mean(),
        error_floor=floor,
        excess_error=losses.mean() - floor,
        test_error_uncertainty=losses.reshape(_PARTS, -1).mean(axis=1).std(ddof=1) / _PARTS**0.5,
    )


def _spectra(matrices: Real, dim: int, modes: int) -> tuple[Real, Real]:
    """Return the top eigenvalues that each head would have at the size d, and its rank fraction."""
    values = np.linalg.eigvalsh(matrices)[..., ::-1]
    alive = values > 1e-9 * np.maximum(values[..., :1], 1e-3)
    ranks, size = alive.mean(axis=(1, 2)), values.shape[-1]
    places, known = (np.arange(modes) + 0.5) / dim, (np.arange(size) + 0.5) / size
    spectra = np.array([np.interp(places, known, each) for each in (values * alive).mean(axis=1)])
    return spectra * (places < ranks[:, None]), ranks


def _heads(point: FixedPoint, modes: int) -> results.Heads:
    problem, copies = point.equations.problem, point.equations.copies
    matrices, _, mixing = point.sweep.image
    mixing = inverse_root(value_root(problem) @ value_root(problem)) @ (mixing / copies)
    spectra, ranks = (x.repeat(copies, axis=0) for x in _spectra(matrices, problem.dim, modes))
    return described(point.overlaps, mixing.repeat(copies, axis=1), spectra, ranks)


def _both(branches: Branches, noisy: Labels) -> results.Branches:
    found: dict[str, float] = {}
    for name in ("specialised", "mixed"):
        point, values = branches.final.get(name), (math.nan, math.nan)
        if point and point.converged:
            values = point.test_losses(noisy).mean(), point.train_loss
        found |= dict(zip((f"{name}_test_error", f"{name}_train_loss"), values, strict=True))
    return results.Branches(best_branch=next(iter(branches.final)), **found)


def predict(problem: LayerProblem, branch: str, modes: int) -> results.Prediction:
    """Return the theory on a branch, or on the best one if that branch has no fixed point."""
    branches = branches_of(problem)
    point = branches.final.get(branch) or next(iter(branches.final.values()))
    noisy = branches.fresh(problem.noise)
    errors, heads = _errors(branches, point, noisy), _heads(point, modes)
    if point.converged:
        reach = training_range(branches, point, errors.test_error)
    else:
        unknown = Errors.quantities().keys() - {"error_floor"}
        errors = errors.replace(**dict.fromkeys(unknown, math.nan))
        heads = heads.replace(matrix_error=math.nan)
        reach = Range(**dict.fromkeys(Range.quantities(), math.nan))
    return results.Prediction(
        converged=point.converged,
        residual=point.sweep.size,
        errors=errors,
        train_loss=point.train_loss,
        heads=heads,
        range=reach,
        value_overfitting=value_overfitting(point),
        branches=_both(branches, noisy),
        caveat=caveat(branches, point, branch, errors.test_error, reach),
    )
