"""The public functions of embeddings."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from attnlaws._core.arrays import Real
from attnlaws._core.datasets import to_dataset

if TYPE_CHECKING:
    import xarray as xr

PerSequence = ArrayLike | Sequence[ArrayLike]


def analyze_embeddings(
    array: PerSequence,
    mask: PerSequence | None = None,
    labels: ArrayLike | None = None,
    token_ids: PerSequence | None = None,
) -> "xr.Dataset":
    """Estimate ways to pool sequences, and compare them on held-out ones. `pool` applies the result.

    Args:
        array: embeddings of shape (sequences, positions, d), or a list of (positions, d) arrays.
        mask: 1 for a token and 0 for padding. Positions count from each sequence's first token.
        labels: a class for each sequence. They add the pooling `query`, which is learned from
            them, and every pooling's accuracy and precision.
        token_ids: a whole number for each token. They add the pooling `inverse_frequency`.
    """
    from attnlaws._analyses.embeddings.analysis import analyse_arrays

    if (found := analyse_arrays(array, mask, labels, token_ids)).warning:
        warnings.warn(found.warning, stacklevel=2)
    return to_dataset(found.table(), {"model": "embeddings"})


def pool(
    array: PerSequence,
    result: "xr.Dataset | str | os.PathLike[str]",
    mask: PerSequence | None = None,
    *,
    token_ids: PerSequence | None = None,
    pooling: str | None = None,
) -> Real:
    """Return sequences of any length pooled as `result` recommends, with shape (sequences, d).

    Args:
        array: as for `analyze_embeddings`.
        result: what `analyze_embeddings` returned, or the file or folder of a stored analysis.
        mask: 1 for a token and 0 for padding.
        token_ids: needed for `inverse_frequency`.
        pooling: one of the result's poolings, in place of the recommended one.
    """
    from attnlaws._analyses.embeddings.pooled import pool_arrays, stored_result

    if isinstance(result, str | os.PathLike):
        found = stored_result(Path(result).expanduser())
    else:
        variables = getattr(result, "variables", {})
        found = {name: variable.values for name, variable in variables.items()}
    if (pooled := pool_arrays(found, pooling, array, mask, token_ids)).warning:
        warnings.warn(pooled.warning, stacklevel=2)
    return pooled.vectors
