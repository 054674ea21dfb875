"""What is measured on one head's map, or on its change."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Result
from attnlaws._rmt.null import Kind, calibrated

_HELD = 0.9


class Head(NamedTuple):
    """The map leftᵀ·right, with the kind of random weights that it is compared with."""

    left: Real
    right: Real
    null: Kind


class AgainstNull(Result):
    """A spectrum beside that of random weights."""

    null_values: Annotated[
        Real, Quantity("those of random weights with the same median", ("mode",))
    ]
    null: Annotated[str, Quantity("the random weights: independent, tied, symmetric or square")]
    outliers: Annotated[int, Quantity("singular values above the threshold")]
    outlier_threshold: Annotated[float, Quantity("the value that 1% of random heads exceed")]
    bulk_distance: Annotated[
        float, Quantity("r.m.s. distance of the other values from the null, in medians")
    ]
    bulk_p_value: Annotated[float, Quantity("share of random heads that are as far")]


class Change(Result):
    """A map's difference from its baseline."""

    relative_change: Annotated[float, Quantity("norm of the difference over that of the baseline")]
    directions: Annotated[int, Quantity("modes that hold 90% of the difference's squared norm")]


class HeadSpectrum(Result):
    """One head."""

    singular_values: Annotated[Real, Quantity("of the map or its change, largest first", ("mode",))]
    effective_rank: Annotated[
        float, Quantity("exp of the entropy of the normalised singular values")
    ]
    against_null: AgainstNull | None = None
    change: Change | None = None


def _singular_values(left: Real, right: Real) -> Real:
    """They are those of R_left·R_rightᵀ, from the QR decompositions of the thin factors."""
    factors: list[Any] = [np.linalg.qr(side.T.astype(float), mode="r") for side in (left, right)]
    return np.linalg.svd(factors[0] @ factors[1].T, compute_uv=False)


def _effective_rank(values: Real) -> float:
    shares = values[values > 0] / max(values.sum(), 1e-300)
    return float(np.exp(-shares @ np.log(shares))) if shares.size else 0.0


def alone(head: Head) -> HeadSpectrum:
    """Judge a head against random weights of its own size."""
    values, (size, dim) = _singular_values(head.left, head.right), head.left.shape
    if head.right.shape != head.left.shape:  # The nulls are for two sides of one size.
        return spectrum_of(values)
    verdict = calibrated(head.null, dim, size).judge(values)
    judged = AgainstNull(
        null_values=verdict.expected,
        null=head.null,
        outliers=verdict.outliers,
        outlier_threshold=verdict.threshold,
        bulk_distance=verdict.bulk_distance,
        bulk_p_value=verdict.bulk_p_value,
    )
    return HeadSpectrum(
        singular_values=values, effective_rank=_effective_rank(values), against_null=judged
    )


def changed(head: Head, base: Head) -> HeadSpectrum:
    """The two products differ by (Q − Q₀)ᵀK + Q₀ᵀ(K − K₀), in which nothing large cancels."""
    (q, k), (q_0, k_0) = ([side.astype(float) for side in each[:2]] for each in (head, base))
    values = _singular_values(np.vstack([q - q_0, q_0]), np.vstack([k, k - k_0]))
    size = float(np.sum((q_0 @ q_0.T) * (k_0 @ k_0.T))) ** 0.5
    return spectrum_of(values, size)


def spectrum_of(values: Real, size: float | None = None, rounding: float = 1e-12) -> HeadSpectrum:
    """Sum up singular values without a null. Those of a change come with the baseline's norm."""
    if size is None:
        return HeadSpectrum(singular_values=values, effective_rank=_effective_rank(values))
    values = np.where(values < rounding * size, 0, values)
    held = np.cumsum(values**2)
    change = Change(
        relative_change=held[-1] ** 0.5 / size if size else np.nan,
        directions=int(np.sum(held < _HELD * held[-1])) + bool(held[-1]),
    )
    return HeadSpectrum(
        singular_values=values, effective_rank=_effective_rank(values), change=change
    )
