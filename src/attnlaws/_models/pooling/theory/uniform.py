"""Closed forms for equally frequent words and weights by position, at δ = d/V and γ = d/N.

In the symbols of docs/pooling.md, the population covariance given the table is exactly
κW + κr·mmᵀ + (Σw_t)²bbᵀ. W is the covariance within classes, and b the average of the two class
means: ‖b‖² is δ for an iid table and 0 for a centred one.

The bulk of S/κ has the Stieltjes transform −(1 + t)/z, where z = (1 + t)(1 + δt)(1 + γt)/t. Its
edges lie at t = 1/ℓ for the outer roots of ℓ³ − Aℓ − 2B.

For the classifier with the ridge η, let a = y·wᵀξ/√κ and h = E[a]:

    g(k) = 2/(k + 1 − δ + √((k + 1 − δ)² + 4δk)),  at the k with η = k(1 − γ(1 − kg))
    g₂ = 1/(1/g² − δ/(1 + δg)²)      D = γ(1 − 2kg + k²g₂)      M = h‖m‖²g/(1 + r‖m‖²g)
    v = [(h − rM)²‖m‖²(g − kg₂) + D(1 − 2hM + rM²)]/(1 − D)      error = E Φ(−Ma/√v)
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.problem import PoolingProblem
from attnlaws._models.pooling.results import DENSITY_POINTS, Prediction, Thresholds
from attnlaws._models.pooling.theory.caveats import sampling_caveats
from attnlaws._models.quantities import Bulk, Caveat
from attnlaws._rmt.product import ProductLaw

_MARGIN_VALUES = 2**14


def limit_weights(problem: PoolingProblem) -> Real:
    """Return w as d → ∞."""
    return problem.pooler.limit(problem.positions, problem.length)


@dataclass(frozen=True)
class Spikes:
    """The few numbers through which the weights and the table act."""

    problem: PoolingProblem
    weights: Real
    gain: float  # r = wᵀRw/‖w‖²

    @classmethod
    def of(cls, problem: PoolingProblem) -> "Spikes":
        w = limit_weights(problem)
        return cls(problem, w, max(float(w @ problem.positions.matrix(w.size) @ w / (w @ w)), 0))

    @property
    def law(self) -> ProductLaw:
        problem = self.problem
        return ProductLaw(problem.dim / problem.vocabulary, problem.dim / problem.samples)

    @property
    def table_noise(self) -> float:
        """The squared norm that an iid table's noise adds to the half-difference of class means."""
        return self.law.first if self.problem.table == "iid" else 0.0

    @property
    def separation(self) -> float:
        """‖m‖², where m is that half-difference."""
        return self.problem.signal + self.table_noise

    @property
    def strength(self) -> float:
        """ℓ, of the spike along m."""
        return self.gain * self.separation - self.law.first

    @property
    def mean_strength(self) -> float:
        """ℓ₀, of the spike along an iid table's own mean. It carries no signal."""
        w, noise = self.weights, 0 if self.problem.subtract_mean else self.table_noise
        return float(w.sum() ** 2 / (w @ w) * noise - self.law.first)

    def thresholds(self) -> Thresholds:
        """Return the signal ‖μ‖² at which the spike along m leaves the bulk of Σ, and of S."""
        delta = self.law.first
        population, sample = (
            max((delta + c) / self.gain - self.table_noise, 0.0) if self.gain >= 1e-14 else math.inf
            for c in (delta**0.5, self.law.critical_strength)
        )
        return Thresholds(population=population, sample=sample)


def thresholds(problem: PoolingProblem) -> Thresholds:
    """Return the signals at which the outliers appear."""
    return Spikes.of(problem).thresholds()


def predict(problem: PoolingProblem, modes: int) -> Prediction:
    """Return the theory of a problem, with the top `modes` eigenvalues of S."""
    spikes = Spikes.of(problem)
    law, w, strength = spikes.law, spikes.weights, spikes.strength
    scale, strongest = float(w @ w), max(strength, spikes.mean_strength)
    purity = problem.signal / spikes.separation if problem.signal else 0.0  # cos²(m, μ)
    on_top = strength >= spikes.mean_strength
    detached = [s for s in (strength, spikes.mean_strength) if s > law.critical_strength]
    outliers = np.sort([law.spike(s)[0] for s in detached])[::-1]
    bulk = law.quantiles((np.arange(modes - outliers.size) + 0.5) / problem.dim)
    x, density, _ = law.curve(DENSITY_POINTS)
    population = ProductLaw(law.first, 0.0)  # Σ is S with unlimited samples.
    onsets, agreement = spikes.thresholds(), problem.positions.agreement(problem.length)
    return Prediction(
        converged=True,
        weights=w,
        weight_norm=scale,
        pooling_gain=spikes.gain,
        spike_strength=strength,
        top_eigenvalue=scale * law.spike(strongest)[0],
        alignment=purity * law.spike(strength)[1] * on_top,
        signal_alignment=purity * law.spike(strength)[1],
        population_top_eigenvalue=scale * population.spike(strongest)[0],
        population_alignment=purity * population.spike(strength)[1] * on_top,
        eigenvalues=scale * np.append(outliers, bulk),
        zero_fraction=law.atom,
        bulk=Bulk(
            density_at=scale * x,
            density=density / scale,
            edges=scale * np.array(law.edges),
            outliers=scale * outliers,
        ),
        caveat=Caveat.because(sampling_caveats(problem, w)),
        population_threshold=onsets.population,
        sample_threshold=onsets.sample,
        classification_error=None
        if agreement is None
        else _classification_error(spikes, agreement),
    )


def _classification_error(spikes: Spikes, agreement: Real) -> float:
    """Return the test error of sign(θᵀc), with θ the ridge fit to the labels."""
    delta, gamma, ridge = spikes.law.first, spikes.law.second, spikes.problem.ridge
    w, r, size = spikes.weights / np.linalg.norm(spikes.weights), spikes.gain, spikes.separation

    def resolvent(k: float) -> float:
        b, root = k + 1 - delta, math.hypot(k + 1 - delta, 2 * math.sqrt(delta * k))
        return 2 / (b + root) if b > 0 else (root - b) / (2 * delta * k)

    k = brentq(
        lambda k: k * (1 - gamma * (1 - k * resolvent(k))) - ridge,
        ridge,
        2 * (ridge + gamma),
        xtol=1e-14 * ridge,
    )
    g, h = resolvent(k), float(w @ agreement)
    g2 = 1 / (1 / g**2 - delta / (1 + delta * g) ** 2)
    overfit = gamma * (1 - 2 * k * g + k * k * g2)
    slope = h * size * g / (1 + r * size * g)
    variance = (h - r * slope) ** 2 * size * (g - k * g2) + overfit * (
        1 - 2 * h * slope + r * slope**2
    )
    margins, chances = _margins(w, agreement)
    return float(chances @ ndtr(-slope * margins / math.sqrt(variance / (1 - overfit))))


def _margins(weights: Real, agreement: Real) -> tuple[Real, Real]:
    """Return the law of label·wᵀξ, which is not Gaussian. Past 2¹⁴ values, neighbours are merged."""
    values, chances = np.zeros(1), np.ones(1)
    mass: Any
    for weight, mean in zip(weights, agreement, strict=True):
        values = np.append(values + weight, values - weight)
        chances = np.append(chances * (1 + mean) / 2, chances * (1 - mean) / 2)
        if values.size > _MARGIN_VALUES:
            bins = ((values - values.min()) / (np.ptp(values) + 1e-12) * _MARGIN_VALUES / 2).astype(
                int
            )
            mass, moment = np.bincount(bins, chances), np.bincount(bins, chances * values)
            values, chances = moment[mass > 0] / mass[mass > 0], mass[mass > 0]
    return values, chances
