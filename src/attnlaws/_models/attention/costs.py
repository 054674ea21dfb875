"""Rough estimates of what a run takes."""

from attnlaws._models.attention.methods import TheoryOptions, Training
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import (
    AttentionProblem,
    coordinates,
    decay,
    fresh_count,
    is_papers_head,
    is_tuned,
    load,
    sample_count,
)
from attnlaws._models.base import STORED_MODES, Cost

_FLOPS = 1.1e11
_STEPS = {"adam": 300, "lbfgs": 60, "amp": 100}


def simulation_cost(problem: AttentionProblem, training: Training) -> Cost:
    """Estimate drawing, training and measuring together."""
    d, length, samples = problem.dim, problem.tokens, sample_count(problem)
    width, tuned = problem.student.width, problem.weight_decay == "optimal"
    data = 4.0 * samples * length * (d + length)
    strength = 0.01 if tuned else decay(problem)
    # Convergence is slow where a weak decay alone selects among the fits.
    slowness = min(max(0.01 / strength, 1), 30) ** 0.8 if load(problem) < 1.2 else 1
    if training.solver == "lbfgs" and is_papers_head(problem) and load(problem) <= 0.6:
        slowness = min(slowness, 4)  # By the method of multipliers.
    steps = training.max_steps if training.scheduled else _STEPS[training.solver] * slowness
    # Any other head than the paper's copies its tokens once, and has no thin factor.
    general = training.scheduled or not is_papers_head(problem)
    batch = min(training.batch_size or samples, samples)
    flops = 4.0 * batch * d * (length - 1) * (d + 10 * min(length, 12)) + 6.0 * d * d * width
    tests = fresh_count(problem, training.test_samples) * length
    seconds = min(steps, training.max_steps) * (flops / _FLOPS + 4e-4) * (1 + general)
    seconds += 1.5e-8 * d * (samples * length + tests * (1 + training.snapshots / 4))
    search = _tuning(problem) * _point(problem, "auto") if is_tuned(problem) else 0.0
    album = 4.0 * d * d * training.snapshots
    factors = 200.0 * d * max(d, width) * (1 + general) + problem.target.memory(d) + 7 * album
    messages = 60.0 * samples * coordinates(problem) ** 2 * (training.solver == "amp")
    memory = (1.2 + general) * data + factors + messages + 100.0 * tests * length
    stored = 4.0 * d * d + album + 32 * steps + 5e4
    return Cost(seconds + search + 0.05, memory, data, stored, training.device, search)


def _point(problem: AttentionProblem, choice: Choice) -> float:
    """Return the seconds of a theory point."""
    drawn = 0 if problem.inputs.is_isotropic() else 0.4 + 2e-8 * problem.dim**3
    strong = 4 if strong_modes(problem, choice).count else 1
    return strong * (0.04 * min(problem.tokens, 40) + drawn)


def _tuning(problem: AttentionProblem) -> float:
    """Return the cost of choosing the optimal settings, in theory points."""
    decays = 3 if problem.weight_decay == "optimal" else 0.3
    return decays * (15 if problem.width_ratio == "optimal" else 1)


def theory_cost(problem: AttentionProblem, options: TheoryOptions) -> Cost:
    """Estimate one theory point."""
    seconds = _point(problem, options.strong_modes) * (1 + is_tuned(problem) * _tuning(problem))
    memory = 1e8 + 50.0 * problem.dim * (1 if problem.inputs.is_isotropic() else 3 * problem.dim)
    return Cost(seconds, memory, 0, 4e4 + 16 * min(problem.dim, STORED_MODES))
