"""The figures and claims of one attention head."""

import math

from attnlaws._models.attention.training.settings import solver_of
from attnlaws._report.attention.symbols import LETTERS, MEANINGS, SYMBOLS, WORDS
from attnlaws._report.entries import FigureKind, ModelReport, Single, Trait

_SPLITS = Trait(
    "a factorized student on isotropic inputs",
    lambda point: point.problem.student.low_rank and point.problem.inputs.is_isotropic(),
    "theory_mismatch",
)
_MODES = Trait(
    "a target other than Wishart or product",
    lambda point: point.problem.target.strengths(point.problem.dim) is not None,
    "theory_mode_strengths",
)
_SNAPSHOTS = Trait(
    "training.snapshots", lambda point: point.training.snapshots > 0, "snapshot_step"
)
_STREAM = Trait("training.stream", lambda point: point.training.stream, "theory_strides")
_TUNED = {"best rate at an end": "A cross marks a value that a rate beyond those tried may better."}
_BAYES = {"Bayes limit": "No method can pass below a dotted line."}
_APPEARANCE = {"predicted appearance": "A vertical dotted line is where that mode should appear."}
_LAWS = {
    "fitted power": "A black dotted line is the power that fits best, over the points in the "
    "fit. Brackets hold its 95% interval.",
    "paper's law": "An orange dashed line has the slope that the paper derives for d → ∞. Only its "
    "height is fitted.",
}
_EXPONENT = {"p": "the exponent: the error falls as n⁻ᵖ"}

_FIGURES = {
    "learning_curve": FigureKind(
        "attention.errors:learning_curve",
        "The error on new samples, and the rank of the learned matrix.",
        needs=("x",),
        shows=("test_error", "rank_fraction"),
        marks=_BAYES,
        default_up_to=math.inf,
    ),
    "errors": FigureKind(
        "attention.errors:errors",
        "The error on new samples, the distance from the target, and the loss that training ends at.",
        needs=("x",),
        shows=("test_error", "matrix_error", "train_loss"),
        marks=_BAYES,
    ),
    "spectra": FigureKind(
        "attention.spectra:spectra",
        "How the spectrum of the learned matrix is distributed.",
        shows=("eigenvalues",),
        marks={
            "predicted density": "The line is the theory.",
            "training": "The histogram holds all runs. Values at zero are left out.",
            "predicted outliers": "Triangles mark single values that should stand apart.",
        },
        default_up_to=12,
    ),
    "snapshots": FigureKind(
        "attention.snapshots:snapshots",
        "The test error and the top of the spectrum while training, as means over the runs.",
        needs=(_SNAPSHOTS,),
        marks={
            "theory of the minimiser": "Dashed lines are where training to the end should lead."
        },
        default_up_to=math.inf,
    ),
    "schedules": FigureKind(
        "attention.in_time:schedules",
        "Left: where each kind of run ends. Middle: its way, at the rate that the theory finds best. "
        "Right: the second half of that way against the rate. Error that falls with the rate is the "
        "jitter that the noise of the batches keeps up.",
        needs=(_STREAM, _SNAPSHOTS, "training.learning_rate"),
        shows=("excess_error",),
        marks=_TUNED,
    ),
    "batch_size": FigureKind(
        "attention.in_time:batch_size",
        "The steps and the samples that reach one error, at the best rate for each batch size.",
        needs=(_STREAM, _SNAPSHOTS, "training.learning_rate"),
        marks=_TUNED
        | {
            "critical batch size": "A dotted line is the fit steps = fewest steps × (1 + critical "
            "batch size / batch size). Beyond that size, no batch saves even half the steps."
        },
    ),
    "mode_order": FigureKind(
        "attention.in_time:mode_order",
        "When each of the top eigenvalues is half learned, and the spectrum that training leaves.",
        needs=(_STREAM, _SNAPSHOTS),
        shows=("eigenvalues",),
    ),
    "compute": FigureKind(
        "attention.compute:compute",
        "Left: the error of each width at its best rate. Right: the width that is best for each "
        "budget, where that lies between two others of the grid.",
        needs=(_STREAM, "width_ratio"),
        shows=("excess_error",),
        marks=_TUNED
        | {
            "fitted power": "A dotted line is the power of compute that fits the best widths, or "
            "their errors.",
            "conjecture": "A dashed line has the slope that a count of the modes suggests.",
        },
    ),
    "scaling": FigureKind(
        "attention.scaling:scaling",
        "How fast the error falls with more samples. On these axes a power law is straight.",
        needs=("fit",),
        shows=("exponent",),
        marks=_LAWS,
        default_up_to=math.inf,
    ),
    "error_split": FigureKind(
        "attention.inside:error_split",
        "The four predicted parts of the excess error, stacked.",
        needs=("x", _SPLITS),
        shows=("error_split", "excess_error"),
        marks={
            "running total": "Points add up the trained parts in the same order, so they should "
            "lie on the borders between the areas."
        },
    ),
    "emergence": FigureKind(
        "attention.inside:emergence",
        "The learned matrix's top eigenvalues, and how well their directions match the target's.",
        needs=("x", _MODES),
        shows=("eigenvalues",),
        marks=_APPEARANCE,
    ),
    "phase_diagram": FigureKind(
        "attention.inside:phase_diagram",
        "The predicted numbers of samples at which learning changes, against the target's rank.",
        needs=("sample_ratio", "target.rank_ratio"),
        shows=("matrix_error",),
        marks={
            "trained heads": "Dots show the trained matrix error. Without noise it should collapse "
            "above the recovery line."
        },
    ),
    "modes_and_law": FigureKind(
        "attention.scaling:modes_and_law",
        "Left: the top eigenvalues of the first curve leave zero one by one. Right: how fast the "
        "error falls.",
        needs=("fit", _MODES),
        shows=("eigenvalues", "exponent"),
        marks=_APPEARANCE | _LAWS,
    ),
    "solvers": FigureKind(
        "attention.inside:solvers",
        "Each solver's way down the objective, and the spectrum that it ends at.",
        shows=("train_loss",),
        marks={"state evolution": "The last panel sets message passing beside its own theory."},
    ),
    "exponents": FigureKind(
        "attention.scaling:exponents",
        "Fitted exponents with their 95% intervals, against the target's own exponent.",
        needs=("fit", "target.exponent"),
        shows=("exponent",),
        marks={"law of the": "The line is the paper's law for d → ∞."},
        symbols=_EXPONENT,
    ),
    "local_slopes": FigureKind(
        "attention.scaling:local_slopes",
        "The excess error, and its exponent between neighbouring points.",
        needs=("x",),
        shows=("excess_error",),
        marks={"law as d": "A dashed line is the paper's law, where a point is in its regime."},
    ),
    "regimes": FigureKind(
        "attention.scaling:regimes",
        "The predicted local exponent of the excess error, beside the regime of each point.",
        needs=("x", "weight_decay"),
        symbols={
            "variance": "every mode is found, and noise sets the error",
            "bias": "every mode is found, and the weight decay sets the error",
        },
    ),
    "finite_size": FigureKind(
        "attention.errors:finite_size",
        "How far training lies from the theory, which is a limit of large dimension.",
        needs=("dim",),
        shows=("test_error", "matrix_error", "train_loss"),
        marks={"extrapolation": "Dashed lines extend the gap to d = ∞, where it should vanish."},
    ),
}

REPORT = ModelReport(
    _FIGURES,
    SYMBOLS,
    title="Training one attention head",
    about="A fixed attention head, the target, labels random sequences of tokens with its attention "
    "pattern. A second head is trained on those labels. How many sequences does it need, and what do "
    "its weights look like? The paper “Single-Head Attention in High Dimensions” (Boncoraglio and "
    "others, arXiv 2509.24914) predicts both without any training, for tokens of large dimension. "
    "Each study below solves that theory, and sets any heads that it trains beside it.",
    picture="attention/model.svg",
    words=WORDS,
    meanings=MEANINGS,
    letters=LETTERS,
    main_quantity="test_error",
    runs_are="training",
    ends_elsewhere=lambda training: solver_of(training).other_end,
    claims="attention.claims:CLAIMS",
    singles={
        "interpolation": Single("thresholds", "attention.singles:thresholds"),
        "labels": Single("instance", "attention.singles:instance"),
        "rank": Single("weights", "attention.singles:weights"),
        "window_low": Single("exponents", "attention.singles:fitted_exponents"),
    },
    preferred=lambda summary: (
        "snapshots"
        if {"snapshot_step", "theory_snapshot_step"} & set(summary)
        and not summary["theory_status"].ndim
        else None
    ),
)
