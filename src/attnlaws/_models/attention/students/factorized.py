"""The students that train factors of S, as attention does."""

from typing import TYPE_CHECKING

from attnlaws._models.attention.students.base import Student

if TYPE_CHECKING:
    from attnlaws._rmt.null import Kind


class Factorized(Student):
    """S = WWᵀ/√(pd), with the penalty λ‖W‖² = λ√κ·d·Tr S."""

    low_rank = True

    def strength(self, decay: float) -> float:
        return float(decay * self.width_ratio**0.5)

    def null(self) -> "Kind":
        return "tied"


class TwoFactors(Factorized):
    """S = W_Q W_Kᵀ/√(pd), with the penalty λ(‖W_Q‖² + ‖W_K‖²)/2, whose least value is λ√κ·d‖S‖_*."""

    copies = 1

    def null(self) -> "Kind":
        return "independent"
