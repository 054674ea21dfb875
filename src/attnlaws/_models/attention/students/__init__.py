"""The forms of the learned matrix. To add one, write its file and name it here."""

from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.students.direct import Direct, UntiedDirect
from attnlaws._models.attention.students.factorized import Factorized, TwoFactors

#: By the value of `parametrization`, for a tied head and for an untied one.
STUDENTS: dict[str, type[Student]] = {"factorized": Factorized, "direct": Direct}
UNTIED_STUDENTS: dict[str, type[Student]] = {"factorized": TwoFactors, "direct": UntiedDirect}
