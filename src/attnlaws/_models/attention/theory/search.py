"""Searches over fixed points: the best decay and width, and the α at which a mode appears."""

import math
from functools import cache, lru_cache

import numpy as np
from scipy.optimize import minimize_scalar

from attnlaws._core.arrays import Real
from attnlaws._core.roots import falling_root
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.sizes import coordinates
from attnlaws._models.attention.theory.solution import Solution
from attnlaws._models.attention.theory.solvers import AnySolver

_SMALLEST_DECAY = 1e-6
# With strong modes and noisy labels the error can keep falling, by a few per cent, all the way to
# λ = 0, where training does not converge. With no minimum above this, the Gaussian one is taken.
_SMALLEST_STRONG_DECAY = 1e-4
_LARGEST_SAMPLE_RATIO = 1e4
_EMERGING_MODES = 8
#: More than any real error.
_FAILED = 1e9


def _test_error(solution: Solution) -> float:
    return float(solution.errors()[0]) if solution.converged else _FAILED


@lru_cache(maxsize=256)
def resolve(problem: AttentionProblem, choice: Choice) -> AttentionProblem:
    """Replace each "optimal" setting by the value with the least predicted test error."""
    if problem.width_ratio != "optimal":
        return resolve_decay(problem, choice)

    solver = AnySolver(choice)

    def with_columns(count: int) -> AttentionProblem:
        return resolve_decay(problem.replace(width_ratio=count / problem.dim), choice)

    @cache
    def error(count: int) -> float:
        try:
            return _test_error(solver.sketch(with_columns(count), math.log(count)))
        except ArithmeticError:
            return _FAILED

    def refined(best: int) -> int:
        for factor in 2**0.5 ** np.arange(2, 7):
            near = np.clip(np.round([best * factor, best / factor]), 1, problem.dim)
            best = min((best, *map(int, near)), key=error)
        return best

    # There is often a sharp dip at the target's rank, and another where the width only sets λ√κ.
    rank = max(round(problem.target.rank_fraction(problem.dim) * problem.dim), 1)
    grid, tried = {rank, *(max(round(problem.dim * 0.5 ** (i / 2)), 1) for i in range(15))}, []
    for count in sorted(grid, reverse=True):  # Of equal errors the widest wins: it trains best.
        tried.append(count)
        if count < rank and 1.5 * min(map(error, tried)) < error(count) < _FAILED:
            break
    dips = {min(tried[max(i - 1, 0) : i + 2], key=error) for i in range(len(tried))}
    best = min(map(refined, sorted(sorted(dips, reverse=True), key=error)[:2]), key=error)
    if error(best) >= _FAILED:
        raise ArithmeticError("width_ratio: optimal did not converge at any width")
    return with_columns(best)


@lru_cache(maxsize=256)
def resolve_decay(problem: AttentionProblem, choice: Choice) -> AttentionProblem:
    """Replace an "optimal" weight decay by the λ with the least predicted test error."""
    if problem.weight_decay != "optimal":
        return problem

    solver = AnySolver(choice)

    def error(log_decay: float) -> float:
        return _test_error(
            solver.sketch(problem.replace(weight_decay=math.exp(log_decay)), log_decay)
        )

    # Walk down from a decay that removes all noise, until the error has risen twice. A bracketing
    # search alone could stop on the plateau S = 0 or beyond the interpolation peak.
    beta, step = problem.inverse_temperature, math.log(10) / 2
    start = beta**2 + 3 * beta * math.sqrt(coordinates(problem) * problem.sample_ratio)
    slides = problem.noise and strong_modes(problem, choice).count
    lowest = math.log(_SMALLEST_STRONG_DECAY if slides else _SMALLEST_DECAY)
    grid = np.arange(math.log(start / problem.student.width_ratio**0.5), lowest, -step)
    errors: list[float] = []
    for point in grid:
        errors.append(error(point))
        if len(errors) > 2 and min(errors[-2:]) > min(errors) * (1 + 1e-9):
            break
    if min(errors, default=math.inf) >= _FAILED:
        raise ArithmeticError("weight_decay: optimal did not converge at any decay")
    best = grid[np.argmin(errors)]
    bounds = (max(best - step, lowest), best + step)
    found = minimize_scalar(error, bounds=bounds, options={"xatol": 0.03})
    chosen = found.x if found.fun <= min(errors) else best
    if slides and chosen < lowest + 0.1:
        return resolve_decay(problem, 0)
    resolved: AttentionProblem = problem.replace(weight_decay=float(f"{math.exp(chosen):.3g}"))
    return resolved


def emergence(problem: AttentionProblem, choice: Choice) -> Real | None:
    """Return the α at which each top mode is recovered; inf for one that is not by α = 10⁴."""
    strengths = problem.target.strengths(problem.dim)
    if strengths is None or not problem.inputs.is_isotropic():
        return None

    solver = AnySolver(choice)

    @lru_cache
    def critical(sample_ratio: float) -> Real:
        """Return the strength s that each mode would need."""
        point = resolve(problem.replace(sample_ratio=sample_ratio), choice)
        solution = solver.sketch(point, math.log(sample_ratio))
        if solution.residual > 0.05:
            raise ArithmeticError(f"the theory did not converge at sample_ratio {sample_ratio:g}")
        return solution.needed_strengths(_EMERGING_MODES)

    strengths = strengths[:_EMERGING_MODES]
    ratios, guess = np.full(strengths.size, np.inf), 3 / problem.dim
    for mode, strength in enumerate(strengths[: problem.student.width]):
        if critical(_LARGEST_SAMPLE_RATIO)[mode] >= strength:
            break

        def shortfall(ratio: float, mode: int = mode) -> float:
            return math.log(critical(min(ratio, _LARGEST_SAMPLE_RATIO))[mode] / strengths[mode])

        ratios[mode] = guess = falling_root(shortfall, guess, 1e-3)
    return ratios
