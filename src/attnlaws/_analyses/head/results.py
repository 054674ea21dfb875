"""What the analysis of a real head finds."""

from typing import Annotated

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Reading, Result

#: A head counts as learned once the matrix error is this share of the target's power.
LEARNED = 0.1
#: A width suffices if its test error exceeds the least of all widths by no more than this share.
NEARLY = 0.05
RUNGS = ("theory", "gaussian", "real")
_ON_RUNGS, _ON_CURVE = ("rung", "sequences"), ("theory_sequences",)


class Rungs(Result):
    """The theory of Gaussian tokens, training on them, and training on the real sequences."""

    rung: Annotated[np.ndarray, Quantity("the theory, or the tokens trained on", ("rung",))]
    sequences: Annotated[np.ndarray, Quantity("size of the training set", ("sequences",))]
    test_error: Annotated[Real, Quantity("loss on fresh sequences", _ON_RUNGS)]
    matrix_error: Annotated[Real, Quantity("‖S − S₀‖²/d, whitened by C", _ON_RUNGS)]
    converged: Annotated[np.ndarray, Quantity("whether it reached its tolerance", _ON_RUNGS)]


class Curve(Result):
    """The theory of the real sequences, until the head is learned. NaN did not converge."""

    theory_sequences: Annotated[np.ndarray, Quantity("size of the training set", _ON_CURVE)]
    theory_test_error: Annotated[Real, Quantity("predicted test error", _ON_CURVE)]
    theory_test_error_low: Annotated[Real, Quantity("its low end", _ON_CURVE)]
    theory_test_error_high: Annotated[Real, Quantity("its high end", _ON_CURVE)]
    theory_matrix_error: Annotated[Real, Quantity("predicted matrix error", _ON_CURVE)]
    theory_matrix_error_low: Annotated[Real, Quantity("its low end", _ON_CURVE)]
    theory_matrix_error_high: Annotated[Real, Quantity("its high end", _ON_CURVE)]
    target_power: Annotated[float, Quantity("Q₀, the matrix error of S = 0")]
    sequences_needed: Annotated[
        float, Quantity(f"sequences for a predicted matrix error of {LEARNED:g}·Q₀")
    ]
    sequences_needed_high: Annotated[float, Quantity("the same for the high end of its range")]


class Widths(Result):
    """The theory of narrower students."""

    width: Annotated[np.ndarray, Quantity("the student's columns", ("width",))]
    width_test_error: Annotated[Real, Quantity("predicted test error", ("width",))]
    width_sequences: Annotated[int, Quantity("size of the training set for the widths")]
    width_needed: Annotated[float, Quantity(f"least width within {NEARLY:.0%} of the best")]


class Relearning(Result):
    """All of them, and how far the labels are from the head's real attention."""

    rungs: Rungs
    curve: Curve
    widths: Widths
    label_divergence: Annotated[float, Quantity("KL of a row of real attention from its label")]
    uniform_divergence: Annotated[float, Quantity("the same from uniform attention")]
    reading: Reading = ""
