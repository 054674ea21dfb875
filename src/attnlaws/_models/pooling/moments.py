"""The covariance K of a sequence's total weight on each word, as a diagonal and a thin part.

The pooled vector is Σ_v ω_v e_v, so its covariance given the table E is EᵀKE.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attnlaws._core.arrays import Real
from attnlaws._models.pooling.vocabulary import Words

#: A softmax's scores are rounded to this many values.
_LEVELS = 400
#: The step in log λ of the integrals over a softmax's normaliser. Their error is below 1e-6.
_STEP = 0.4


@dataclass(frozen=True)
class Moments:
    """E ωωᵀ = diag(own) + even·UUᵀ + odd·(sU)(sU)ᵀ, where row v of U is scale_v·shapes[level_v].

    The diagonal is each token with itself, and the rest is the pairs of two positions.
    """

    signs: Real
    own: Real
    mean: Real  # E ω
    scale: Real
    level: NDArray[np.intp]
    shapes: Real
    even: float
    odd: float
    #: What each word gives up when the others' weights grow by 1. It is zero without a normaliser.
    yielded: Real

    def covariance(self, rows: Any, subtract_mean: bool) -> Real:
        """Return rows·K·rowsᵀ, for a dense or sparse matrix with a column for each word."""
        from scipy import sparse

        count = self.own.size

        def by_level(values: Real) -> Any:
            shape = (count, len(self.shapes))
            return sparse.csr_array((values, self.level, np.arange(count + 1)), shape=shape)

        plain, signed = by_level(self.scale), by_level(self.scale * self.signs)
        even, odd = ((rows @ part) @ self.shapes for part in (plain, signed))
        odd -= np.outer(rows @ self.yielded, signed.sum(axis=0) @ self.shapes)
        rooted = rows * np.sqrt(self.own).astype(rows.dtype)
        total = self.even * (even @ even.T) + self.odd * (odd @ odd.T) + rooted @ rooted.T
        mean = rows @ self.mean
        return total - np.outer(mean, mean) if subtract_mean else total


def fixed_moments(words: Words, factors: Real, weights: Real, correlation: Real) -> Moments:
    """Return the moments of the weights w_t·a_v, for position t and word v. They are exact."""
    norm, scale = float(weights @ weights), words.frequencies * factors
    return Moments(
        signs=words.signs,
        own=norm * scale * factors,
        mean=weights.sum() * scale,
        scale=scale,
        level=np.zeros(scale.size, np.intp),
        shapes=np.ones((1, 1)),
        even=float(weights.sum() ** 2 - norm),
        odd=float(weights @ correlation @ weights - norm),
        yielded=np.zeros(scale.size),
    )


def softmax_moments(words: Words, logits: Real, correlation: Real) -> Moments:
    """Return the moments of the weights a_v/Z, where a = exp(logit) and Z is a sequence's sum of a.

    With 1/Z = ∫exp(−λZ)dλ and 1/Z² = ∫λ·exp(−λZ)dλ, every other token contributes the factor
    L(λ) = Σ p·exp(−λa). That is exact if both signs have the same law of a. Where they differ, the
    normaliser follows the signs, which `yielded` allows for to first order.
    """
    length, lowest, p = len(correlation), logits.min(), words.frequencies
    step = max(float(np.ptp(logits)) / (_LEVELS - 1), 1e-12)
    level = np.rint((logits - lowest) / step).astype(np.intp)
    chances = np.bincount(level, p)
    heights = step * np.arange(chances.size)
    # λa, from where it is negligible for every word to where exp(−λa) is.
    log_rates = np.arange(-heights[-1] - np.log(length) - 14, 3.5, _STEP)
    rates = np.exp(np.minimum(heights[:, None] + log_rates, 6))
    survival = np.exp(-rates)
    others, density = chances @ survival, rates * survival
    alone = _STEP * others ** (length - 1)
    mean = length * p * (density @ alone)[level]
    return Moments(
        signs=words.signs,
        own=length * p * ((rates * density) @ alone)[level],
        mean=mean,
        scale=p,
        level=level,
        shapes=density * np.sqrt(_STEP * others ** max(length - 2, 0)),
        even=length * (length - 1),
        odd=float(correlation.sum() - length),
        yielded=mean,
    )
