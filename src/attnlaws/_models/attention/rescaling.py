"""Finds, on a test set, the best scale of the target for each group of strong modes and the rest."""

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.heads import Decomposition
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.scoring import Scoring


def best_rescaling(
    problem: AttentionProblem,
    teacher: Real,
    along: Real,
    modes: Decomposition,
    labels: Real,
    scoring: Scoring,
) -> Real:
    """Return the logits of the best rescaled target, divided by its mean scale.

    `teacher` holds the target's logits, and `along` the tokens' components along the left and then
    the right vectors of its strong `modes`. Samples come last.
    """
    from scipy.optimize import minimize

    members, dim = strong_modes(problem).members(), problem.dim
    (left, right), strengths, count = np.split(along, 2), modes.values, members.shape[1]
    top, traces = members * strengths[:count], np.vecdot(modes.left.T, modes.right.T)[:count]
    centring = np.multiply.outer(top @ traces, np.eye(problem.tokens))[..., None]
    groups = (np.einsum("gi,ian,ibn->gabn", top, left, right) - centring) / dim**0.5
    parts = np.concatenate([groups, [teacher - groups.sum(axis=0)]])
    powers = np.append(np.sum(top**2, axis=1), np.sum(strengths[count:] ** 2)) / dim
    sizes = np.sqrt(powers + 1e-6 * powers.sum())  # In these units all are about equally curved.
    parts /= sizes[:, None, None, None]

    def error(lengths: Real) -> tuple[float, Real]:
        p = scoring.attention(np.tensordot(lengths, parts, 1))
        slopes = np.tensordot(parts, scoring.slopes(p, labels), 3)
        return float(scoring.losses(p, labels).mean()), slopes / labels.shape[-1]

    start = (
        problem.target_inverse_temperature
        * sizes
        * powers.sum()
        / (powers.sum() + problem.noise / 2)
    )
    lengths = minimize(error, start, jac=True, method="BFGS", options={"gtol": 1e-5}).x
    return np.asarray(np.tensordot(lengths, parts, 1) / (lengths / sizes @ powers / powers.sum()))
