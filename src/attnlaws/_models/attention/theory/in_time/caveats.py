"""Says where the theory of a run on a stream is inexact."""

from attnlaws._models.attention.course import Course
from attnlaws._models.attention.modes import Choice, strong_modes
from attnlaws._models.attention.problem import AttentionProblem, mask_of
from attnlaws._models.attention.results import Errors
from attnlaws._models.attention.theory.caveats import neglected_modes, too_small
from attnlaws._models.quantities import LEAST_DIM

_SWOLLEN, _NEARLY_EXACT = 3, 0.01


def reasons_for_doubt(
    problem: AttentionProblem, course: Course, choice: Choice, swelling: float
) -> list[str]:
    """Return all that apply, given by how much the logits outgrew their proper size on the way."""
    reasons = too_small(problem) + neglected_modes(choice, strong_modes(problem, choice).neglected)
    if (tokens := course.batch_size * problem.tokens) < problem.dim:
        reasons.append(
            f"a batch has {tokens:,} tokens, fewer than d = {problem.dim}, "
            "so its gradient's noise is not Gaussian"
        )
    variances = problem.inputs.principal(problem.dim)[0]
    effective = variances.sum() ** 2 / (variances @ variances)
    if problem.target.random and effective < LEAST_DIM <= problem.dim:
        reasons.append(
            f"the tokens vary in only about {effective:.0f} directions, "
            "so the run depends much on how the target is drawn"
        )
    if swelling > _SWOLLEN:
        reasons.append(
            f"the rate is close to diverging: the logits grow {swelling:.2g} times too large"
        )
    return reasons + problem.inputs.caveats(problem.dim, mask_of(problem).sees_itself)


def steep_end(errors: Errors, untrained_error: float) -> list[str]:
    """Return a reason if the error falls by orders of magnitude without meeting a floor."""
    if not 2 * errors.error_floor < errors.test_error < _NEARLY_EXACT * untrained_error:
        return []
    return [
        "the error falls towards 0, where a few per cent in its pace make a large factor in its value"
    ]
