"""Checks that a matrix trained elsewhere is one that a problem's student could have."""

from typing import Any

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import MOST_ROWS
from attnlaws._core.sizes import check_size
from attnlaws._models.attention.problem import AttentionProblem, head_of

# Low precision leaves this much of a matrix where it should have nothing.
_ROUNDING = 1e-3


def checked_matrix(problem: AttentionProblem, given: Any) -> Real:
    """Return S in float32, from an array or a torch tensor."""
    check_size(given, max(problem.dim, MOST_ROWS) ** 2, "matrix, which needs dim × dim values,")
    matrix = np.asarray(given.detach().cpu().float() if hasattr(given, "detach") else given)
    if matrix.shape != (dim := problem.dim, dim) or matrix.dtype.kind not in "iuf":
        raise ValueError(
            f"matrix must be S itself, {dim} × {dim} real numbers, not {matrix.dtype} "
            f"of shape {matrix.shape}"
        )
    if not (np.abs(matrix) < 1e15).all():
        raise ValueError("matrix has values that are NaN, infinite or above 1e15")
    head, student, matrix = head_of(problem), problem.student, matrix.astype(float)
    own, rounding = head.doubled(matrix) / 2, _ROUNDING * np.linalg.norm(matrix, 2)
    if np.linalg.norm(matrix - own, 2) > rounding:
        raise ValueError("matrix is not symmetric, so the problem needs head: untied")
    values = head.decompose(own).values
    if student.low_rank and values[-1] < -rounding:
        raise ValueError(
            f"matrix has the eigenvalue {values[-1]:.3g}, which WWᵀ cannot have; "
            "use parametrization: direct"
        )
    if (rank := int(np.sum(np.abs(values) > rounding))) > student.width:
        raise ValueError(f"matrix has rank {rank}, but width_ratio allows only {student.width}")
    return np.asarray(own, np.float32)
