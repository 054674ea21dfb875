"""The replicon number. The fixed point describes the global minimum only while it is under 1."""

import math

import numpy as np

from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.sizes import coordinates
from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.theory.closed.solver import Settled
from attnlaws._models.attention.theory.closed.students import theory_of
from attnlaws._models.attention.theory.closed.students.base import Denoiser
from attnlaws._rmt.deformed import Deformed


def quotient_moment(student: Student, noisy: Deformed, denoiser: Denoiser, power: int) -> float:
    """Return ∬((f(x) − f(y))/(x − y))^power dμ dμ. For the first power this is m̂Σ."""
    (slope, zero), cut = theory_of(student).line(denoiser), theory_of(student).cut(noisy, denoiser)
    if cut == -math.inf:
        return slope**power
    x, _, mass, _ = np.concatenate(noisy.intervals, axis=1)
    # Next to the cut the quotient takes every value, so the cells shrink towards it.
    near = noisy.at(cut + denoiser.noise * np.outer([-1, 1], [0, 1e-3, 4e-3, 0.015]).ravel())
    if cut > zero and power > 1 and near.density[0] > 0:
        return math.inf  # f jumps inside the spectrum.
    order = np.argsort(x := np.append(x, near.x))
    order = order[x[order] >= 0] if noisy.sides > 1 else order
    x, mass = x[order], np.append(mass, near.mass_above)[order]
    centres, cells = (x[1:] + x[:-1]) / 2, -np.diff(mass)
    kept = centres > cut
    x, f, top, total = centres[kept, None], centres[kept, None] - zero, cells[kept], 0.0
    for sign in (1, -1)[: noisy.sides]:  # Singular values also meet the others' mirror images.
        within = top.sum() ** 2 if sign > 0 else top @ ((f + f.T) / (x + x.T)) ** power @ top
        total += within + 2 * top @ (f / (x - sign * centres[~kept])) ** power @ cells[~kept]
    return float(slope**power * total / noisy.sides)


def replicon(problem: AttentionProblem, solution: Settled, jumps: bool) -> float | None:
    """Return cα·E‖∂g/∂z‖²·∬((f(x) − f(y))/(x − y))² dμ dμ/m̂². Exact recovery has none."""
    learned = solution.estimate.learned
    if solution.exact:
        return None
    if jumps:
        return math.inf
    if not learned.response:
        return 0.0
    if math.isinf(solution.variance):  # Each fitted logit is held in place.
        stiffness = float(coordinates(problem))
    else:
        stiffness = solution.output.stiffness(solution.variance)
    squares = quotient_moment(problem.student, solution.estimate.noisy, solution.estimate.acting, 2)
    samples = problem.student.copies * problem.sample_ratio
    return samples * stiffness * squares / learned.response**2
