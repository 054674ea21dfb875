"""Normal numbers for the many tokens of a test set, several times faster than NumPy's own."""

from functools import cache
from typing import Any

import numpy as np

from attnlaws._core.arrays import Real


@cache
def _quantiles() -> Real:
    from scipy.special import ndtri

    values = ndtri((np.arange(2**16) + 0.5) / 2**16)
    return np.asarray(values / values.std(), np.float32)


class QuickNormals(np.random.Generator):
    """Each number is one of 65,536 equally likely quantiles, scaled to the variance 1."""

    def standard_normal(self, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        count = int(np.prod(size))
        picks = self.bit_generator.random_raw(-(-count // 4)).view("<u2")[:count]
        return _quantiles().take(picks, mode="wrap").reshape(size)
