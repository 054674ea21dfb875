"""Finds, on a test set, the best scale of the target for each group of strong modes and the rest."""

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.data import softmax
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.problem import AttentionProblem


def best_rescaling(
    problem: AttentionProblem,
    teacher: Real,
    along: Real,
    strengths: Real,
    labels: Real,
    gram: Real | None,
) -> Real:
    """Return the logits of the best rescaled target, divided by its mean scale.

    `teacher` holds the target's logits, `along` the tokens' components along its strong modes, and
    `strengths` all of its eigenvalues. Samples come last.
    """
    from scipy.optimize import minimize

    members, dim = strong_modes(problem).members(), problem.dim
    top = members * strengths[: len(along)]
    centring = np.multiply.outer(top.sum(axis=1), np.eye(problem.tokens))[..., None]
    groups = (np.einsum("gi,ian,ibn->gabn", top, along, along) - centring) / dim**0.5
    parts = np.concatenate([groups, [teacher - groups.sum(axis=0)]])
    powers = np.append(np.sum(top**2, axis=1), np.sum(strengths[len(along) :] ** 2)) / dim
    sizes = np.sqrt(powers + 1e-6 * powers.sum())  # In these units all are about equally curved.
    parts /= sizes[:, None, None, None]

    def error(lengths: Real) -> tuple[float, Real]:
        p = softmax(np.tensordot(lengths, parts, 1), axis=1)
        miss = p - labels
        weighed = miss if gram is None else np.einsum("abn,bcn->acn", miss, gram)
        slopes = 2 * p * (weighed - np.sum(p * weighed, axis=1, keepdims=True))
        count = labels.shape[-1]
        return float(np.vdot(miss, weighed)) / count, np.tensordot(parts, slopes, 3) / count

    start = (
        problem.target_inverse_temperature
        * sizes
        * powers.sum()
        / (powers.sum() + problem.noise / 2)
    )
    lengths = minimize(error, start, jac=True, method="BFGS", options={"gtol": 1e-5}).x
    return np.asarray(np.tensordot(lengths, parts, 1) / (lengths / sizes @ powers / powers.sum()))
