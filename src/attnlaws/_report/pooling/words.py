"""The figure of what a pooling gives to each word."""

import numpy as np
from matplotlib.figure import Figure

from attnlaws._models.pooling.data import draw_words
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.vocabulary import MOST_WORDS
from attnlaws._models.pooling.word_poolers import ByWord
from attnlaws._report.style import GREY, legend, log_axis, panels
from attnlaws._report.view import NothingToDrawError, View


def word_weights(view: View) -> Figure:
    """Each word's share of the weight and of the noise, largest first, with the scores of seed 0."""
    figure, row = panels(2)
    for point in view.series(most=8):
        problem = PoolingProblem(**view.settings_at(point)["problem"])
        if problem.vocabulary > MOST_WORDS:
            raise NothingToDrawError(f"the vocabulary has more than {MOST_WORDS:,} words")
        if isinstance(pooler := problem.pooler, ByWord):
            pooler = pooler.at(point.data[f"theory_{pooler.setting}_used"].item())
        words = draw_words(problem, 0)
        by_position = np.abs(pooler.limit(problem.positions, problem.length))
        moments = pooler.moments(problem.positions, by_position, words)
        for axes, values in zip(row, (moments.mean, moments.own), strict=True):
            for signed, dashes, label in ((True, "-", point.label or None), (False, "--", None)):
                shares = np.sort(values[(words.signs != 0) == signed])[::-1] / values.sum()
                if shares.size:
                    ranks = np.unique(np.geomspace(1, shares.size, 100).round().astype(int))
                    axes.plot(ranks, shares[ranks - 1], dashes, color=point.colour, label=label)
        if problem.filler:
            row[1].plot([], [], "--", color=GREY, label="filler words")
    for axes, what in zip(row, ("weight", "noise"), strict=True):
        axes.set(xlabel="words, by rank", ylabel=f"a word's share of the {what}")
        log_axis(axes, "x")
        log_axis(axes, "y")
    legend(figure)
    return figure
