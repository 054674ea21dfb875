"""The figures and claims of the pooling model."""

import math

from attnlaws._report.entries import FigureKind, ModelReport, Single

_FIGURES = {
    "alignment": FigureKind(
        "pooling.figures:alignment",
        "How well the top principal direction of the pooled sequences finds the signal, with "
        "endless sequences and with those drawn, and its eigenvalue.",
        needs=("x",),
        shows=("population_alignment", "alignment", "top_eigenvalue"),
        marks={"predicted threshold": "A dotted line is where the signal should first show."},
        default_up_to=math.inf,
    ),
    "spectra": FigureKind(
        "pooling.figures:spectra",
        "How the eigenvalues of the pooled sequences' covariance are distributed. The solid line "
        "is the theory, and the dashed one that of an endless vocabulary.",
        shows=("eigenvalues", "top_eigenvalue"),
        marks={
            "simulation": "The histogram holds all runs.",
            "predicted outliers": "Triangles mark single values that should stand apart.",
        },
        default_up_to=12,
    ),
    "phase_diagram": FigureKind(
        "pooling.figures:phase_diagram",
        "The signal can be found only with a large enough vocabulary and enough sequences: the "
        "alignment should be positive only beyond both predicted transitions.",
        needs=("vocabulary", "samples"),
        shows=("alignment",),
    ),
    "weights": FigureKind(
        "pooling.figures:weights",
        "The mean weight that pooling gives to each position, beside its limit at large d.",
        shows=("weights",),
        marks={"slope −1/2": "The second panel shows how fast single sequences approach it."},
    ),
    "words": FigureKind(
        "pooling.words:word_weights",
        "The share of the pooling weight that each word gets, and its share of the noise in the "
        "pooled sequences. A few words that carry much of the noise hide the signal.",
        marks={"filler": "Dashed lines are the filler words, which have no signal."},
    ),
    "classification": FigureKind(
        "pooling.figures:classification",
        "How well the signal is found, and how often a linear classifier then gets a new sequence "
        "wrong.",
        needs=("x",),
        shows=("alignment", "classification_error"),
    ),
}
_SYMBOLS = {
    "d": "the dimension of a token's vector",
    "V": "the number of different tokens",
    "N": "the number of sequences",
    "T": "the number of tokens in a sequence",
    "t": "a position in the sequence",
    "μ": "the signal: a token's vector is noise plus μ in one class, and minus μ in the other",
    "w": "the pooling weights: a sequence becomes the sum of its tokens, weighted by w",
    "R": "the correlation of the tokens' classes between positions",
    "S": "the covariance of the N pooled sequences",
    "Σ": "the covariance that endless sequences from the same vocabulary would have",
    "ûᵀu": "the cosine between the top eigenvector û and the signal's direction u",
    "β": "the factor on the attention scores before the softmax",
    "ℓ": "the strength of the signal after pooling",
    "alignment": "0 if the top eigenvector misses the signal, and 1 if it is the signal",
    "population": "endless sequences from the same vocabulary",
    "bulk": "the many eigenvalues that come from noise",
    "outlier": "an eigenvalue that stands apart from the bulk",
    "Marchenko–Pastur": "the spectrum of the covariance of pure noise",
    "centred": "the noise of each class has its mean removed from the table of token vectors",
    "iid": "the table of token vectors is left as it was drawn",
    "optimal": "the weights that the theory finds best",
    "causal attention": "weights from softmax attention in which a token sees only earlier ones",
    "harmonic": "weights that fall with the position, as uniform causal attention gives them",
    "Zipf": "within a class, a word's frequency falls as its rank to the power −zipf",
    "filler": "words without the signal; as a number, their share of all tokens",
    "smoothing": "a word of frequency p has the weight a/(a + p), so a small a favours rare words",
    "inverse frequency": "the weight a/(a + p) for a word of frequency p",
    "sharpness": "how strongly attention prefers words with high scores; 0 is the mean",
    "strict": "a token does not attend to itself",
    "inclusive": "a token attends to itself too",
}

REPORT = ModelReport(
    _FIGURES,
    _SYMBOLS,
    title="Pooling a sequence into one vector",
    about="Tokens carry a faint signal of their class, and a sequence is pooled into one vector by a "
    "weighted sum. Can principal components of many such vectors find the signal, and which weights "
    "help most? A paper by Seddik (arXiv 2605.06826) predicts a sharp threshold. Each study "
    "solves that theory, and sets any sequences that it draws and pools beside it.",
    picture="pooling/model.svg",
    meanings={
        "positions.kind": "how the classes of a sequence's tokens are correlated",
        "positions.length": "how many positions carry the sequence's class",
        "positions.start": "how many positions come before those",
        "positions.correlation": "the correlation of the classes at those positions",
        "positions.values": "the correlations between the classes of all positions",
        "pooling": "the weights of the positions",
        "pooling.kind": "how each sequence's weights follow from its tokens",
        "pooling.scale": "the factor on the attention scores before the softmax",
        "pooling.mask": "whether a token may attend to itself; strict means no",
        "pooling.separation": "how clearly attention tells signed words from filler",
        "table": "whether each class's mean noise is removed from the token vectors",
        "subtract_mean": "whether the pooled vectors are centred",
        "ridge": "the classifier's penalty",
        "training.test_samples": "new sequences on which the classifier is tested",
    },
    words={
        "dim": "dimension d",
        "signal": "signal ‖μ‖²",
        "vocabulary": "vocabulary size V",
        "samples": "sequences N",
        "length": "sequence length T",
        "zipf": "Zipf exponent",
        "filler": "share of filler tokens",
        "pooling.smoothing": "smoothing a",
        "pooling.sharpness": "sharpness β of attention",
        "sample_threshold": "signal ‖μ‖² that the sample needs",
        "population_threshold": "signal ‖μ‖² that the population needs",
        "top_eigenvalue": "top eigenvalue of S",
        "alignment": "alignment |ûᵀu|²",
        "population_alignment": "alignment in the population Σ",
        "classification_error": "classification error",
    },
    letters={"dim": "d", "signal": "‖μ‖²", "vocabulary": "V", "samples": "N", "length": "T"},
    main_quantity="alignment",
    claims="pooling.claims:CLAIMS",
    singles={"population": Single("thresholds", "pooling.figures:thresholds")},
)
