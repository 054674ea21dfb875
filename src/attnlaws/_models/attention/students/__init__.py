"""The forms of the learned matrix. To add one, write its file and name it here."""

from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.students.direct import Direct
from attnlaws._models.attention.students.factorized import Factorized

#: By the value of `parametrization`.
STUDENTS: dict[str, type[Student]] = {"factorized": Factorized, "direct": Direct}
