"""The theory for words that differ in frequency or in weight. It averages over their scores.

Let K be the covariance of a sequence's total weight on each word, with eigenvalues k, and let s
hold the words' signs: ±1, or 0 for filler. For an iid table,

    φ(y) = y·sᵀK(y − K)⁻¹s      m(y) = Σ k/(y − k)      h = 1 + m/N      z(y) = y(d + m)h

A root of dy = ‖μ‖²φ(y) with z′(y) > 0 gives an outlier z(y), with the alignment z′/(h·(d − ‖μ‖²φ′)).
N = ∞ gives the population, and the inverse of z gives the bulk. A centred table projects the class
means out of K. Words that are outliers themselves are left out of m, and mix with the signal's
outlier in pairs. So below the threshold, one of them can have an alignment of about 1/√d.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.results import Prediction, Thresholds
from attnlaws._models.pooling.theory.caveats import mixing_caveats, sampling_caveats, uneven_caveats
from attnlaws._models.pooling.theory.modes import Modes
from attnlaws._models.pooling.theory.outliers import Top, threshold
from attnlaws._models.pooling.vocabulary import Words
from attnlaws._models.quantities import Bulk, Caveat

#: The sets of scores that the average is taken over.
SCORE_SETS = 12


def _scored_words(problem: PoolingProblem) -> Iterator[Words]:
    """Yield the same sets of scores every time. Each word gets one from every stratum of their law."""
    signs, frequencies = problem.words.signs(), problem.words.frequencies()
    if not problem.pooler.uses_scores:
        yield Words(signs, frequencies, np.zeros(signs.size))
        return
    rng = np.random.default_rng(0)
    strata = np.tile(np.arange(SCORE_SETS, dtype=np.int8)[:, None], signs.size)
    for stratum in rng.permuted(strata, axis=0):
        chances = (stratum + rng.random(signs.size)) / SCORE_SETS
        yield Words(signs, frequencies, ndtri(chances.clip(1e-12, 1 - 1e-12)))


@dataclass(frozen=True)
class Scored:
    """The theory for one set of scores."""

    problem: PoolingProblem
    modes: Modes
    #: The modes once the mean is subtracted. Its outlier carries no signal, and sets no threshold.
    about_mean: Modes
    norm: float  # E‖w‖²
    total: float  # EΣw

    @classmethod
    def all_of(cls, problem: PoolingProblem) -> list["Scored"]:
        found, w = [], problem.pooler.limit(problem.positions, problem.length)
        for words in _scored_words(problem):
            moments = problem.pooler.moments(problem.positions, w, words)
            about_mean = Modes.of(problem, moments, subtract_mean=True)
            modes = about_mean if problem.subtract_mean else Modes.of(problem, moments, False)
            found.append(cls(problem, modes, about_mean, moments.own.sum(), moments.mean.sum()))
        return found

    @cached_property
    def sample(self) -> Top:
        return Top.of(self.modes, self.problem.signal, self.problem.dim, self.problem.samples)

    @cached_property
    def population(self) -> Top:
        return Top.of(self.modes, self.problem.signal, self.problem.dim, math.inf)


def mean_threshold(sets: list[Scored], samples: float) -> float:
    """Return the threshold for this many sequences."""
    return float(np.mean([threshold(one.about_mean, one.problem.dim, samples) for one in sets]))


def thresholds(problem: PoolingProblem) -> Thresholds:
    """Return the signals at which the outliers appear."""
    sets = Scored.all_of(problem)
    population, sample = (mean_threshold(sets, count) for count in (math.inf, problem.samples))
    return Thresholds(population=population, sample=sample, **problem.pooler.used())


def _spectrum(tops: list[Top], modes: int) -> tuple[Real, Bulk]:
    """Return the top eigenvalues and the density: the mean outliers, over a typical set's bulk."""
    typical = sorted(tops, key=lambda top: top.bulk.edge)[(len(tops) - 1) // 2]
    outliers = np.mean([top.leading(typical.outliers.size) for top in tops], axis=0)
    outliers = outliers[outliers > typical.bulk.edge]
    x, density, above = typical.curve()
    ranks = np.arange(max(modes - outliers.size, 0)) + 0.5
    bulk = np.interp(ranks, above[::-1], x[::-1], right=0.0)
    inside = np.append(False, density > 0)
    turns = np.flatnonzero(np.diff(inside))
    edges = np.where(inside[turns], x[turns], np.append(0, x)[turns])
    shown = slice(max(turns[0] - 1, 0) if turns.size else 0, None)
    law = Bulk(density_at=x[shown], density=density[shown], edges=edges, outliers=outliers)
    return np.append(outliers, bulk)[:modes], law


def predict(problem: PoolingProblem, modes: int) -> Prediction:
    """Return the theory of a problem, with the top `modes` eigenvalues of S."""
    sets, w = Scored.all_of(problem), problem.pooler.limit(problem.positions, problem.length)
    samples, populations = [one.sample for one in sets], [one.population for one in sets]
    eigenvalues, bulk = _spectrum(samples, modes)
    first, second = np.mean([top.leading(2) for top in samples], axis=0)
    norm, total = np.mean([(one.norm, one.total) for one in sets], axis=0)
    onset = mean_threshold(sets, problem.samples)
    reasons = sampling_caveats(problem, w) + mixing_caveats(problem, onset, 1 - second / first)
    alignment, in_population = (
        float(np.mean([top.alignment for top in tops])) for tops in (samples, populations)
    )
    reasons += uneven_caveats(problem, min(in_population - alignment, alignment))
    return Prediction(
        converged=True,
        weights=w if problem.pooler.by_position else total * w,
        weight_norm=norm,
        pooling_gain=float(np.mean([one.about_mean.variance for one in sets]) / norm),
        top_eigenvalue=first,
        alignment=alignment,
        signal_alignment=float(np.mean([top.signal_alignment for top in samples])),
        population_top_eigenvalue=float(np.mean([top.leading(1) for top in populations])),
        population_alignment=in_population,
        eigenvalues=eigenvalues,
        zero_fraction=1 - min(problem.dim, problem.vocabulary, problem.samples) / problem.dim,
        bulk=bulk,
        caveat=Caveat.because(reasons),
        population_threshold=mean_threshold(sets, math.inf),
        sample_threshold=onset,
        **problem.pooler.used(),
    )
