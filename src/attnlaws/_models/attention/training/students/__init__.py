"""How each student is trained. A subclass of a student is trained as its parent is."""

from functools import singledispatch

from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.students.direct import Direct
from attnlaws._models.attention.students.factorized import Factorized, TwoFactors
from attnlaws._models.attention.training.students.base import StudentTraining
from attnlaws._models.attention.training.students.direct import WholeMatrix
from attnlaws._models.attention.training.students.factorized import Factor
from attnlaws._models.attention.training.students.untied import FactorPair


@singledispatch
def training_of(student: Student) -> StudentTraining:
    """Return a student's side in training."""
    raise TypeError(f"{type(student).__name__} cannot be trained")


training_of.register(Direct, WholeMatrix)
training_of.register(Factorized, Factor)
training_of.register(TwoFactors, FactorPair)
