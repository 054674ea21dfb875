"""The figures of a checkpoint's heads."""

from typing import Any

from attnlaws._report.entries import FigureKind, ModelReport

_FIGURES = {
    "heads": FigureKind(
        "checkpoint.figures:head_map",
        "Numbers that sum up each head, or its change from a baseline.",
        marks={
            "heads of layer": "Each line follows one head through the series.",
            "bulk fits": "A dot marks a head that, apart from its outliers, looks random.",
            "half the squares": "Where points follow the dashed line, the spectrum predicts the harm.",
            "whole model": "The nearer a cut is to the dotted line, the less it costs the model.",
        },
    ),
    "spectra": FigureKind(
        "checkpoint.figures:head_spectra",
        "Singular values of up to six heads, from the lowest rank to the highest, or of their "
        "changes from a baseline.",
        marks={
            "random weights": "The solid line is what random weights would give.",
            "outlier threshold": "Values above the dotted line are too large for random weights.",
            "tolerance": "A head needs the rank at which its harm falls below the dotted line.",
        },
    ),
}
_SYMBOLS = {
    "QKᵀ": "the head's query weights times its key weights: the map that scores pairs of tokens",
    "VO": "the head's value weights times its output weights: the map that it applies to a token",
    "Δ": "the change from the baseline",
    "i": "the place in the spectrum, largest first",
    "p": "the chance that random weights would fit as badly",
    "mode": "a singular value with its directions",
    "effective rank": "about how many singular values matter",
    "seen": "weighted by the queries and keys that a text really gives",
    "cut": "keeping only the largest seen modes of a head",
    "KL": "how far a cut or a change moves the weights that a token gives to the others, in nats",
    "rank correlation": "1 if two numbers put the heads in the same order, and 0 if unrelated",
    "null": "random weights of the same shape and scale",
    "outlier": "a singular value larger than random weights would give",
    "bulk": "the singular values that are not outliers",
}
_MEANINGS = {
    "text": "what the model is run on; none looks at the weights alone",
    "tolerance": "how far a cut may move a row of attention, in nats",
    "circuit": "qk is queries times keys, and ov is values times outputs",
    "fold_norm": "whether the weights are multiplied by the preceding norm's gain",
    "baseline": "a model that is subtracted, to show what training changed",
    "revision": "the version on the hub",
    "subfolder": "the model's folder in its repository",
    "model_type": "the model's family, for weights without a config",
    "heads": "the heads in a layer, for weights without a config",
    "config": "further keys of the model's config",
}


def _preferred(result: Any) -> str | None:
    """A series is about its modes, and a map of one head is empty."""
    return "spectra" if "checkpoint" in result.dims or result["effective_rank"].size == 1 else None


REPORT = ModelReport(
    _FIGURES,
    _SYMBOLS,
    title="The heads of a trained model",
    about="The weights of each attention head are read from a checkpoint. Their singular "
    "values show how far a head is from random, or what training changed. With a text, the "
    "model is also run, and each head is cut to find the rank that it needs.",
    meanings=_MEANINGS,
    preferred=_preferred,
)
