"""Rough estimates of what a run takes."""

from attnlaws._models.attention.course import Course
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, is_papers_head, is_tuned
from attnlaws._models.attention.sizes import fresh_count, sample_count
from attnlaws._models.attention.theory.options import TheoryOptions
from attnlaws._models.attention.theory.reach import is_one_channel, is_out_of_reach, solved_dim
from attnlaws._models.attention.training.settings import Training, solver_of
from attnlaws._models.methods import STORED_MODES, Cost

_FLOPS = 1.1e11


def simulation_cost(problem: AttentionProblem, training: Training) -> Cost:
    """Estimate drawing, training and measuring together."""
    d, length, samples = problem.dim, problem.tokens, sample_count(problem)
    width, solver = problem.student.width, solver_of(training)
    data = 4.0 * samples * length * (d + length)
    steps = solver.steps(problem)
    # Any other head than the paper's copies its tokens once, and has no thin factor.
    general = solver.takes_batches or not is_papers_head(problem)
    batch = min(training.batch_size or samples, samples)
    flops = 4.0 * batch * d * (length - 1) * (d + 10 * min(length, 12)) + 6.0 * d * d * width
    tests = fresh_count(problem, training.test_samples) * length
    seconds = min(steps, training.max_steps) * (flops / _FLOPS + 4e-4) * (1 + general)
    seconds += 1.5e-8 * d * (samples * length + tests * (1 + training.snapshots / 4))
    search = _tuning(problem) * _point(problem, "auto") if is_tuned(problem) else 0.0
    snapshots = 4.0 * d * d * training.snapshots
    factors = 200.0 * d * max(d, width) * (1 + general) + problem.target.memory(d) + 7 * snapshots
    factors += solver.memory(problem)
    memory = (1.2 + general) * data + factors + 100.0 * tests * length + 200.0 * steps
    stored = 4.0 * d * d + snapshots + 32 * steps + 5e4
    return Cost(seconds + search + 0.05, memory, data, stored, training.device, search)


def _point(problem: AttentionProblem, choice: Choice) -> float:
    """Return the seconds of a theory point."""
    strong = not problem.inputs.is_isotropic() or strong_modes(problem, choice).count
    averages = (4 if strong else 1) * 0.04 * min(problem.tokens, 12)
    size = _matrix_size(problem, choice)
    return averages + (0.4 + 5e-8 * size**3 * min(problem.student.width_ratio, 1) if size else 0)


def _matrix_size(problem: AttentionProblem, choice: Choice) -> int:
    """Return the size of the matrices that the theory works with, if it needs any."""
    if not problem.inputs.is_isotropic():
        return problem.dim
    if is_one_channel(problem) or is_out_of_reach(problem, choice):
        return 0
    return solved_dim(problem, choice)


def _tuning(problem: AttentionProblem) -> float:
    """Return the cost of choosing the optimal settings, in theory points."""
    decays = 3 if problem.weight_decay == "optimal" else 0.3
    return decays * (15 if problem.width_ratio == "optimal" else 1)


def theory_cost(problem: AttentionProblem, options: TheoryOptions) -> Cost:
    """Estimate one theory point."""
    seconds = _point(problem, options.strong_modes) * (1 + is_tuned(problem) * _tuning(problem))
    memory = 1.5e8 + 50.0 * problem.dim + 400.0 * _matrix_size(problem, options.strong_modes) ** 2
    return Cost(seconds, memory, 0, 4e4 + 16 * min(problem.dim, STORED_MODES))


def stream_cost(problem: AttentionProblem, course: Course, training: Training) -> Cost:
    """Estimate training on a stream, with its measurement. It holds a few thousand tokens at a time."""
    d, length, width = problem.dim, problem.tokens, problem.student.width
    tokens, tests = course.batch_size * length, fresh_count(problem, training.test_samples) * length
    flops = 6.0 * tokens * d * (d + 10 * min(length, 12)) + 30.0 * d * width * min(d, width)
    seconds = course.steps * (flops / _FLOPS + 3e-4) + 1.5e-8 * d * tests * (
        1 + course.snapshots / 4
    )
    snapshots = 4.0 * d * d * course.snapshots
    memory = 200.0 * max(d, width) * max(d, 2048) + problem.target.memory(d) + 3 * snapshots
    memory += 100.0 * tests * length + 8.0 * course.steps
    stored = 4.0 * d * d + snapshots + 8 * course.steps + 5e4
    return Cost(seconds + 0.05, memory, 0, stored, training.device)


def theory_in_time_cost(problem: AttentionProblem, course: Course) -> Cost:
    """Estimate the theory of a run. How many steps a stride covers is known only on the way."""
    d, width = problem.dim, problem.student.width
    stride = 2e-3 + 20.0 * d * width * (d + width) / _FLOPS
    seconds = min(course.steps, 10 * course.steps**0.6) * stride + 0.2 + 2e-9 * d**3
    spectra = 8.0 * d * course.snapshots
    return Cost(seconds, 1.5e8 + 400.0 * max(d, width) ** 2, 0, 4e4 + spectra)
