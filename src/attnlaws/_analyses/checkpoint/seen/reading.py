"""What to do about heads that were measured on a text, in plain words."""

import numpy as np

from attnlaws._analyses.checkpoint.seen.results import SHARES
from attnlaws._core.results import Arrays

#: Above this share of their dimensions, narrowing the heads gains too little to suggest it.
_NEARLY_ALL = 0.9


def harm_correlation(variance: np.ndarray, divergence: np.ndarray) -> float:
    """Return the rank correlation, over heads, of what a cut removes with what it costs."""
    from scipy.stats import spearmanr

    if variance.size < 3 or not (np.ptp(variance) and np.ptp(divergence)):
        return np.nan
    return float(spearmanr(variance.ravel(), divergence.ravel()).statistic)


def _listed(found: Arrays, order: np.ndarray) -> str:
    ranks = found["rank_needed"]
    places = (np.unravel_index(flat, ranks.shape) for flat in order[:3])
    return "; ".join(
        f"layer {found['layer_name'][layer]}, head {head} (rank {ranks[layer, head]:.0f})"
        for layer, head in places
    )


def _has_loss(found: Arrays) -> bool:
    return bool(np.isfinite(found.get("loss", np.nan)))


def _price(found: Arrays) -> str:
    if not _has_loss(found):
        return ""
    rise = found["cut_loss"] - found["loss"]
    return (
        f", for a loss of {found['cut_loss']:.3f} in place of {found['loss']:.3f} "
        f"({rise:+.3f} ± {found['cut_loss_error']:.3f})"
    )


def _narrowing(found: Arrays, tolerance: float) -> list[str]:
    ranks, size = found["rank_needed"], int(found["head_size"])
    kept, order = np.nanmean(ranks) / size, np.argsort(ranks, axis=None, kind="stable")
    if kept > _NEARLY_ALL:
        advice = f"Keep these heads as wide as they are: cut, they would still have {kept:.0%}"
    else:
        advice = f"You can narrow the heads' queries and keys to {kept:.0%}"
    return [
        f"{advice} of their size{_price(found)}.",
        f"That cuts each head to its rank_needed, a median of {np.nanmedian(ranks):.0f} of {size}. "
        f"For a gentler cut, lower the tolerance from {tolerance:g}.",
        f"Narrow first: {_listed(found, order)}.",
        f"Keep wide: {_listed(found, np.argsort(-ranks, axis=None, kind='stable'))}.",
    ]


def _changes(found: Arrays, tolerance: float) -> list[str]:
    ranks = found["rank_needed"]
    if not (matter := int(np.sum(ranks > 0))):
        return [
            f"Every head could go back to the baseline's queries and keys{_price(found)}.",
            f"None moves its attention on this text by a KL of {tolerance:g}; "
            "lower the tolerance to see smaller changes.",
        ]
    order = np.argsort(-found["cut_divergence"][..., 0], axis=None, kind="stable")[:matter]
    return [
        f"Look at the {matter} of {ranks.size} heads whose change moves their attention by a KL of "
        f"{tolerance:g} or more. First: {_listed(found, order)}.",
        f"You can cut each head's change to its rank_needed{_price(found)}. In those heads that is "
        f"a median of {np.median(ranks[ranks > 0]):.0f}; the others go back to the baseline.",
    ]


def advice(found: Arrays, tolerance: float) -> list[str]:
    """Return the first lines for one model."""
    changes, size = "relative_change" in found, int(found["head_size"])
    lines = (_changes if changes else _narrowing)(found, tolerance)
    if _has_loss(found):
        pairs = zip(SHARES[::-1], found["uniform_cut_loss"][::-1], strict=True)
        listed = ", ".join(f"{loss:.3f} at rank {round(share * size)}" for share, loss in pairs)
        lines.append(
            f"With one rank for all {'changes' if changes else 'heads'}, the loss is {listed}."
        )
    return lines


def evidence(found: Arrays) -> list[str]:
    """Return what the advice rests on."""
    half = int(found["head_size"]) // 2
    lines = [
        f"The spectra are those seen by {found['tokens']:,.0f} tokens in contexts of "
        f"{found['context_length']:.0f}; cuts were measured on {found['held_out_tokens']:,.0f} others."
    ]
    correlation = harm_correlation(
        *(found[f"cut_{x}"][..., half] for x in ("variance", "divergence"))
    )
    if np.isfinite(correlation) and "relative_change" not in found:
        lines.append(
            f"Effective rank: median {np.nanmedian(found['effective_rank']):.1f}. The spectra predict "
            f"the harm of a cut to rank {half} with a rank correlation of {correlation:.2f}."
        )
    return lines
