"""The figure of a user's own embeddings."""

from attnlaws._report.entries import FigureKind, ModelReport

_FIGURES = {
    "weights": FigureKind(
        "embeddings.figures:pooling_weights",
        "How alike the positions of a sequence are, the pooling weights that follow from that, and "
        "each pooling's score. The dotted line is the mean's score, and each error bar is the "
        "standard error of the difference from it.",
        marks={"inverse frequency": "The third panel shows how frequent tokens are weighed down."},
    )
}
_SYMBOLS = {
    "t": "a position in the sequence",
    "s": "another position",
    "w": "the pooling weights: a sequence becomes the sum of its tokens, weighted by w",
    "p": "the share of all tokens that are this one",
    "held-out": "measured on sequences that the weights were not estimated from",
    "gain": "how much of what the positions share survives pooling; a single token has 1",
    "accuracy": "the share of sequences whose label a linear classifier gets right",
    "precision": "the share of a sequence's ten nearest neighbours that have its label",
    "from_end": "weights by position, counted from each sequence's last token",
    "inverse_frequency": "the weight a/(a + p) for a token that is the share p of all tokens",
    "query": "weights by how well each token matches a vector that is learned from the labels",
    "harmonic": "weights that fall with the position, as uniform causal attention gives them",
}
_MEANINGS = {
    "mask": "a file that tells tokens from padding",
    "labels": "a file with each sequence's class",
    "token_ids": "a file with each token's id",
}

REPORT = ModelReport(
    _FIGURES,
    _SYMBOLS,
    title="Embeddings of your own",
    about="Sequences of token vectors are searched for what their positions share, to find "
    "the weights with which to pool them into one vector.",
    meanings=_MEANINGS,
)
