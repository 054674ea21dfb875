"""The figure of a real head that is learned again."""

from attnlaws._report.entries import FigureKind, ModelReport

_FIGURES = {
    "rungs": FigureKind(
        "head.figures:rungs",
        "A new head learns to copy a real one. Three rungs lead from the theory to practice: the "
        "prediction, one training on Gaussian tokens with the real tokens' covariance, and one on "
        "the real sequences, which have a prediction of their own. The last panel shows what the "
        "theory says of narrower heads.",
        marks={"range": "The band adds the gap to real sequences that was measured on distilgpt2."},
    )
}
_SYMBOLS = {
    "test error": "the loss on sequences that were not trained on, summed over a sequence's rows",
    "matrix error": "the variance of the difference between the learned logits and the head's own",
    "columns": "the size of the new head's queries and keys",
}
_MEANINGS = {
    "text": "what the model is run on, for its tokens",
    "layer": "counted from 0",
    "head": "counted from 0",
    "tokens": "the length of a sequence",
    "dim": "how many of the tokens' principal axes are kept; none keeps all",
    "sequences": "the sizes of the training sets; none takes four, up to 2,000",
    "mask": "which tokens a token sees; unless given, strict for a causal model",
    "noise": "the variance of the noise on the real head's attention scores",
    "loss": "how the new head's attention is compared with a label",
    "weight_decay": "the strength of the penalty on large weights",
    "width_ratio": "the new head's columns over dim; none takes as many as the real head has",
    "folder": "where the head's matrix and its tokens are saved",
}

REPORT = ModelReport(
    _FIGURES,
    _SYMBOLS,
    title="A real head, learned again",
    about="One attention head of a trained model gives the labels, on the tokens of a text. "
    "The theory says how many sequences and what width a new head needs to copy it.",
    meanings=_MEANINGS,
)
