"""The students that train S itself."""

from typing import TYPE_CHECKING

from attnlaws._models.attention.students.base import Student

if TYPE_CHECKING:
    from attnlaws._rmt.null import Kind


class Direct(Student):
    """Any symmetric S, with the penalty λd·Tr S²."""

    low_rank = False

    def check(self) -> None:
        if self.width_ratio != 1:
            raise ValueError("width_ratio applies only to the factorized parametrization")

    def strength(self, decay: float) -> float:
        return decay

    def null(self) -> "Kind":
        return "symmetric"


class UntiedDirect(Direct):
    """Any S, with the penalty λd‖S‖²."""

    copies = 1

    def null(self) -> "Kind":
        return "square"
