"""The figures of the layer model."""

import math

from attnlaws._report.attention.symbols import MEANINGS, SYMBOLS, WORDS
from attnlaws._report.entries import FigureKind, ModelReport, Single

_FIGURES = {
    "learning_curve": FigureKind(
        "layer.figures:learning_curve",
        "The test error of the layer, and how far its heads have specialised.",
        needs=("x",),
        shows=("test_error", "specialisation"),
        default_up_to=math.inf,
    ),
    "heads": FigureKind(
        "layer.figures:heads",
        "What each head has learned: its overlap with each target head, and its spectrum.",
        shows=("overlap", "eigenvalues"),
        default_up_to=4,
    ),
    "head_count": FigureKind(
        "layer.figures:head_count",
        "What the number of heads does to the test error, and how many of them stay alive.",
        needs=("heads",),
        shows=("test_error", "live_heads"),
    ),
    "branches": FigureKind(
        "layer.figures:branches",
        "Both solutions of the theory, and the one that each run reached. The minimiser is the "
        "one with the lower train loss, but training from a random start need not find it.",
        needs=("x",),
        shows=("test_error", "train_loss"),
        marks={"minimiser specialises": "A dotted line is where the minimiser changes branch."},
    ),
    "emergence": FigureKind(
        "layer.figures:emergence",
        "How much of each target head the nearest trained head has recovered.",
        needs=("x",),
        shows=("target_recovery",),
    ),
}
_SYMBOLS = {name: SYMBOLS[name] for name in ("d", "n", "T", "α", "λ", "Δ", "i", "m", "mode")} | {
    "H": "the number of trained heads",
    "S": "the d × d matrix that a trained head scores pairs of tokens with: queries times keys",
    "S₀": "the same matrix of a target head, one of the fixed heads that made the labels",
    "μ": "the strength of the penalty on large value maps",
    "test error": "the squared difference between the layer's output and the target's, on new "
    "sequences",
    "objective": "what training minimises: the summed loss plus the penalties",
    "minimiser": "the weights with the least objective",
    "specialised": "different heads follow different target heads",
    "mixed": "all live heads learn the same mixture of the target heads",
    "specialisation": "0 if all heads learn the same mixture, and 1 if they share out equal targets",
    "live head": "a head whose matrix is not zero; a dead one gives the mean token",
    "recovered": "the squared cosine between a target head's matrix and the nearest trained one",
    "learned": "each head trains its own value map, which turns what it attends to into output",
    "shared": "all heads have one fixed value map",
}

REPORT = ModelReport(
    _FIGURES,
    _SYMBOLS,
    title="Training a layer of several heads",
    about="A fixed attention layer, the target, turns random sequences of tokens into output "
    "sequences. A second layer learns its queries, keys and values from those. How many heads does "
    "it need, and when does each take on a job of its own? Neither paper covers this: the theory is "
    "derived for this project, and is set beside layers that are really trained.",
    picture="layer/model.svg",
    meanings={name: text for name, text in MEANINGS.items() if name.startswith("training.")}
    | {name: WORDS[name] for name in ("dim", "sample_ratio", "weight_decay", "noise", "tokens")}
    | {
        "mask": MEANINGS["mask"],
        "targets": "how each target head's matrix is drawn, and its scale",
        "heads": "the number of trained heads; none means one for each target head",
        "values": "whether each head learns its value map, or all share a fixed one",
        "theory.branch": "which solution is reported; best has the lower train loss",
    },
    words={
        "heads": "heads H",
        "value_decay": "decay μ of the values",
        "value_overlap": "correlation of the target's value maps",
        "live_heads": "live heads",
        "target_recovery": "share of a target head recovered",
    },
    letters={"heads": "H", "value_decay": "μ"},
    main_quantity="test_error",
    runs_are="training",
    singles={"emergence": Single("thresholds", "layer.figures:thresholds")},
    preferred=lambda summary: "head_count" if summary["theory_status"].dims == ("heads",) else None,
)
