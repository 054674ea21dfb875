"""What it takes to learn a head again, in plain words."""

import math
from collections.abc import Sequence

import numpy as np

from attnlaws._analyses.head.results import LEARNED, NEARLY, Curve, Relearning, Rungs, Widths
from attnlaws._models.attention.problem import AttentionProblem


def _rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def _sequences(curve: Curve, tokens: int) -> str:
    solved = curve.theory_sequences[np.isfinite(curve.theory_matrix_error)]
    if not solved.size:
        return "The theory did not converge for this head. Try a larger weight decay."
    goal = f"sequences of {tokens} tokens to learn {1 - LEARNED:.0%} of this head"
    least, most = curve.sequences_needed, curve.sequences_needed_high
    if math.isnan(least):
        amount = f"more than {solved[-1]:,}"
    elif least <= solved[0] and not math.isnan(most):
        amount = f"up to {_rounded(most)}"
    elif math.isnan(most):
        amount = f"{_rounded(least)} or many more"
    else:
        amount = f"{_rounded(least)} to {_rounded(most)}"
    return f"It takes {amount} {goal}, by the theory and its range."


def _width(widths: Widths) -> list[str]:
    if math.isnan(widths.width_needed):
        return []
    return [
        f"With {_rounded(widths.width_sequences)} sequences, {widths.width_needed:.0f} of "
        f"{widths.width[-1]} columns come within {NEARLY:.0%} of the best test error."
    ]


def _table(rungs: Rungs, curve: Curve) -> list[str]:
    theory, gaussian, real = rungs.test_error
    errors = np.array([theory, gaussian, curve.theory_test_error[: real.size], real]).T
    lines = [
        f"{'test error':<10}{'Gaussian tokens':>20}{'real sequences':>20}",
        f"{'sequences':>10}" + "".join(f"{name:>10}" for name in ("theory", "trained") * 2),
    ]
    for count, row in zip(rungs.sequences, errors, strict=True):
        cells = (f"{error:#.3g}" if np.isfinite(error) else "–" for error in row)
        lines.append(f"{count:>10,}" + "".join(f"{cell:>10}" for cell in cells))
    return lines + ([] if np.isfinite(errors).all() else ["A dash did not converge."])


def _fidelity(label: float, uniform: float) -> str:
    verdict = "" if label < uniform / 2 else " So the target is a poor picture of this head."
    return (
        "The target leaves out the biases, the mean token and any axes past dim. Its labels miss a "
        f"row of the real attention by a KL of {label:.2g}, and uniform attention by "
        f"{uniform:.2g}.{verdict}"
    )


def reading(found: Relearning, problem: AttentionProblem, notes: Sequence[str]) -> str:
    """Return the lines that the command prints."""
    return "\n".join(
        [
            _sequences(found.curve, problem.tokens),
            *_width(found.widths),
            *_table(found.rungs, found.curve),
            _fidelity(found.label_divergence, found.uniform_divergence),
            *(f"Note: {note}." for note in notes),
        ]
    )
