"""The closed forms of each student. A subclass of a student has those of its parent."""

from functools import singledispatch

from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.students.direct import Direct, UntiedDirect
from attnlaws._models.attention.students.factorized import Factorized, TwoFactors
from attnlaws._models.attention.theory.closed.students.base import StudentTheory
from attnlaws._models.attention.theory.closed.students.direct import Ridge, UntiedRidge
from attnlaws._models.attention.theory.closed.students.factorized import (
    SoftThreshold,
    UntiedSoftThreshold,
)


@singledispatch
def theory_of(student: Student) -> StudentTheory:
    """Return a student's side in the theory."""
    raise TypeError(f"{type(student).__name__} has no closed forms")


theory_of.register(Direct, Ridge)
theory_of.register(UntiedDirect, UntiedRidge)
theory_of.register(Factorized, SoftThreshold)
theory_of.register(TwoFactors, UntiedSoftThreshold)
