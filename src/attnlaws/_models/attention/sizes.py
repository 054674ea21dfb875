"""How many samples and logits a problem has."""

import math

from attnlaws._models.attention.problem import (
    AttentionProblem,
    mask_of,
    output_of,
    rows_are_coupled,
)


def sample_count(problem: AttentionProblem) -> int:
    """Return n = ⌊αd²⌋, where a product that rounding left just short of an integer counts."""
    return math.floor(problem.sample_ratio * problem.dim**2 * (1 + 1e-12))


def fresh_count(problem: AttentionProblem, test_samples: int) -> int:
    """Return the number of test sequences. Beyond 16 tokens, it is that of logits that stays fixed."""
    return problem.inputs.test_count(math.ceil(test_samples * min(16 / problem.tokens, 1) ** 2))


def row_lengths(problem: AttentionProblem) -> list[int]:
    """Return the number of logits in each row that has a choice to make."""
    least = output_of(problem).shortest_row
    return [length for length in mask_of(problem).lengths(problem.tokens) if length >= least]


def coordinates(problem: AttentionProblem) -> int:
    """Return k, the number of logits of one sample that the loss can see."""
    unseen = int(output_of(problem).ignores_shift)
    if rows_are_coupled(problem):
        return problem.tokens * (problem.tokens + 1) // 2 - unseen
    return sum(length - unseen for length in row_lengths(problem))


def logits_per_value(problem: AttentionProblem) -> float:
    """Return ckα, the number of such logits in the data for each free value of S."""
    return problem.student.copies * coordinates(problem) * problem.sample_ratio


def stiffness(problem: AttentionProblem) -> float:
    """Return Tr ∇²ℓ/2 of one sample, near uniform attention."""
    return sum(map(output_of(problem).stiffness, row_lengths(problem)))


def check_drawable(problem: AttentionProblem) -> None:
    """Refuse a problem that has a theory but cannot be drawn at this size."""
    if sample_count(problem) < 1:
        raise ValueError(f"sample_ratio {problem.sample_ratio:g} at dim {problem.dim} is no sample")
    if (student := problem.student).width < 1:
        raise ValueError(f"width_ratio {student.width_ratio:g} at dim {problem.dim} is no column")
    problem.target.check_drawable(problem.dim)
    problem.inputs.check_count(sample_count(problem))


def check_trainable(problem: AttentionProblem, needs_minimiser: bool) -> None:
    """Refuse a problem that cannot be drawn, or has nothing for training to find."""
    check_drawable(problem)
    if problem.weight_decay == 0 and needs_minimiser:
        raise ValueError(
            "weight_decay 0 is the theory's limit λ → 0⁺, which training cannot select; "
            "train at a small positive weight_decay or on a budget of steps, or set repeats: 0"
        )
