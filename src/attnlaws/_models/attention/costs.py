"""Rough estimates of what a run takes."""

from attnlaws._models.attention.methods import TheoryOptions, Training
from attnlaws._models.attention.modes import strong_modes
from attnlaws._models.attention.problem import AttentionProblem, coordinates, decay, sample_count
from attnlaws._models.base import STORED_MODES, Cost

_FLOPS = 1.1e11
_STEPS = {"adam": 300, "lbfgs": 60, "amp": 100}


def simulation_cost(problem: AttentionProblem, training: Training) -> Cost:
    """Estimate drawing, training and measuring together."""
    d, length, samples = problem.dim, problem.tokens, sample_count(problem)
    width, tuned = problem.student.width, problem.weight_decay == "optimal"
    data = 4.0 * samples * length * (d + length)
    strength = 0.01 if tuned else decay(problem)
    load = coordinates(length) * problem.sample_ratio
    # Convergence is slow where a weak decay alone selects among the fits.
    slowness = min(max(0.01 / strength, 1), 30) ** 0.8 if load < 0.6 else 1
    steps = _STEPS[training.solver] * slowness
    flops = 4.0 * samples * d * (length - 1) * (d + 10 * length) + 6.0 * d * d * width
    tests = training.test_samples * length
    seconds = min(steps, training.max_steps) * (flops / _FLOPS + 4e-4)
    seconds += 1.5e-8 * d * (samples * length + tests) + tuned * 0.1 * length
    factors = 200.0 * d * max(d, width) + problem.target.memory(d)
    messages = 60.0 * samples * coordinates(length) ** 2 * (training.solver == "amp")
    memory = 1.2 * data + factors + messages + 100.0 * tests * length
    return Cost(seconds + 0.05, memory, data, 4.0 * d * d + 32 * steps + 5e4, training.device)


def theory_cost(problem: AttentionProblem, options: TheoryOptions) -> Cost:
    """Estimate one theory point."""
    seconds = 0.04 * problem.tokens * (4 if problem.weight_decay == "optimal" else 1)
    seconds *= 4 if strong_modes(problem, options.strong_modes).count else 1
    return Cost(seconds, 1e8 + 50.0 * problem.dim, 0, 4e4 + 16 * min(problem.dim, STORED_MODES))
