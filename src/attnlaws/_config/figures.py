"""The figures that a study can have: what each needs from the study, and how to read it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class FigureKind(NamedTuple):
    """A figure's caption and its needs: "fit", an "x" axis, an axis by name, or one of `TRAITS`."""

    caption: str
    needs: tuple[str, ...] = ()


class Trait(NamedTuple):
    """What at least one of a study's points must have, and the variable that its summary then has."""

    holds: Callable[[Any], bool]
    variable: str


TRAITS = {
    "a factorized student on isotropic inputs": Trait(
        lambda point: point.problem.student.low_rank and point.problem.inputs.is_isotropic(),
        "theory_mismatch",
    ),
    "a target other than Wishart or product": Trait(
        lambda point: point.problem.target.strengths(point.problem.dim) is not None,
        "theory_mode_strengths",
    ),
    "training.snapshots": Trait(lambda point: point.training.snapshots > 0, "snapshot_step"),
}
_LINES = "Lines are the theory, and points the mean of the runs with its standard error."

#: By model, with the default first. An analysis always gets all of its own.
FIGURE_KINDS = {
    "attention": {
        "learning_curve": FigureKind(
            f"Test error and rank of the learned matrix. {_LINES} No method can pass below a "
            "dotted Bayes limit.",
            ("x",),
        ),
        "errors": FigureKind(f"Test error, matrix error and train loss. {_LINES}", ("x",)),
        "spectra": FigureKind(
            "The trained spectrum as a histogram, under the predicted density. Triangles mark "
            "predicted outliers, and each title gives the share of the spectrum at zero."
        ),
        "scaling": FigureKind(
            f"The error with its fitted law, dashed over the window of the fit. {_LINES}", ("fit",)
        ),
        "error_split": FigureKind(
            "The four parts of the excess error, stacked. Points are the running totals of the "
            "trained parts, and should lie on the borders between the areas.",
            ("x", "a factorized student on isotropic inputs"),
        ),
        "emergence": FigureKind(
            "The top eigenvalues, and their overlaps with the target's modes. A dotted line is "
            f"where a mode should appear. {_LINES}",
            ("x", "a target other than Wishart or product"),
        ),
        "phase_diagram": FigureKind(
            "Predicted thresholds against the target's rank. Dots show the trained matrix error, "
            "which should collapse above the recovery line.",
            ("sample_ratio", "target.rank_ratio"),
        ),
        "modes_and_law": FigureKind(
            "Left: the top eigenvalues of the first curve leave zero one by one. Right: the error "
            f"with its fitted law. {_LINES}",
            ("fit", "a target other than Wishart or product"),
        ),
        "solvers": FigureKind(
            "Each solver's way down the objective, the spectra that they end at, and message "
            "passing against its state evolution."
        ),
        "exponents": FigureKind(
            "Fitted exponents with 95% intervals, on the law of the fit's regime.",
            ("fit", "target.exponent"),
        ),
        "local_slopes": FigureKind(
            f"The excess error and its local exponent, with the law dashed. {_LINES}", ("x",)
        ),
        "regimes": FigureKind(
            "The predicted local exponent of the excess error, beside the regime of each point.",
            ("x", "weight_decay"),
        ),
        "snapshots": FigureKind(
            "The top of the spectrum and the test error while training, as means over the runs. "
            "Dashed lines are the theory of the minimiser at each curve's own weight decay, "
            "which AdamW does not tend to.",
            ("training.snapshots",),
        ),
        "finite_size": FigureKind(
            "How far training lies from the theory. Three or more sizes are extrapolated to d = ∞, "
            "where the gap should vanish.",
            ("dim",),
        ),
    },
    "pooling": {
        "alignment": FigureKind(
            "Alignment with the signal in the population and in the sample, and the top "
            f"eigenvalue. Dotted lines are the predicted transitions. {_LINES}",
            ("x",),
        ),
        "spectra": FigureKind(
            "The simulated spectrum on the bulk law. The dashed law is that of an endless vocabulary."
        ),
        "phase_diagram": FigureKind(
            "The two predicted transitions. The alignment should be positive only beyond both.",
            ("vocabulary", "samples"),
        ),
        "weights": FigureKind(
            "Mean pooling weights on their limit and, over d, their distance from it."
        ),
        "classification": FigureKind(
            f"Alignment, and the error of a ridge classifier. {_LINES}", ("x",)
        ),
    },
    "checkpoint": {
        "heads": FigureKind(
            "Each head's effective rank, outliers and distance from random weights; with a baseline, "
            "the size of its change and the directions in it. A series has a line for each head."
        ),
        "spectra": FigureKind(
            "Singular values of up to six heads, from the lowest effective rank to the highest, "
            "beside those of random weights. With a baseline, those of the change, largest first. In "
            "a series, a mode has emerged once it stays above the dotted threshold."
        ),
    },
    "curve": {
        "fit": FigureKind(
            "The data with the fitted law and any forecast, each in its 95% band. For an allocation: "
            "the runs coloured by their compute, with the best size for each budget."
        )
    },
    "embeddings": {
        "weights": FigureKind(
            "The correlation between positions, the estimated weights, and each pooling's "
            "held-out score."
        )
    },
}


def caption(study: Mapping[str, Any], figure: str) -> str:
    """Return how to read a figure, given a study's instructions or its summary's settings."""
    if not (chosen := study.get("chosen", {}).get(figure)):
        return FIGURE_KINDS[study["model"]][figure].caption
    colours = f", with a colour for each {' and '.join(chosen['by'])}" if chosen["by"] else ""
    return f"{', '.join(chosen['y'])} against {chosen['x']}{colours}. {_LINES}"
