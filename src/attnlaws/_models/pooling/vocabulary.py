"""The words of a table: their classes, and how often each occurs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real

#: The most words, unless all are equally frequent and weighed alike.
MOST_WORDS = 2_000_000


class Words(NamedTuple):
    """One number for each word, in the order of the table."""

    signs: Real  # s: +1, −1, or 0 for filler
    frequencies: Real  # p, with sum 1
    scores: Real  # ζ, standard normal: how much a word draws attention, apart from its class


@dataclass(frozen=True)
class Vocabulary:
    """The classes +, − and any filler, in that order. In each, frequencies fall as rank^(−zipf)."""

    size: int
    zipf: float
    filler: float

    @property
    def is_uniform(self) -> bool:
        """Whether this is the paper's vocabulary: two classes of equally frequent words."""
        return not (self.zipf or self.filler)

    @property
    def classes(self) -> list[slice]:
        """The rows of each class. The filler takes what is left of equal thirds."""
        signed = self.size // (3 if self.filler else 2)
        rows = [slice(0, signed), slice(signed, 2 * signed), slice(2 * signed, self.size)]
        return rows if self.filler else rows[:2]

    def chances(self, rows: slice) -> Real:
        """Return the frequencies within one class."""
        falling = np.arange(1.0, rows.stop - rows.start + 1) ** -self.zipf
        return falling / falling.sum()

    def frequencies(self) -> Real:
        """Return each word's share of all tokens."""
        shares = ((1 - self.filler) / 2, (1 - self.filler) / 2, self.filler)
        parts = zip(shares, self.classes, strict=False)
        return np.concatenate([share * self.chances(rows) for share, rows in parts])

    def signs(self) -> Real:
        """Return each word's s."""
        sizes = [rows.stop - rows.start for rows in self.classes]
        return np.repeat([1.0, -1.0, 0.0][: len(sizes)], sizes)

    def repeat_chance(self) -> float:
        """Return the chance that two independent tokens are the same word."""
        return 1 / self.size if self.is_uniform else float(np.sum(self.frequencies() ** 2))
