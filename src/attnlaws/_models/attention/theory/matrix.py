"""Matrix side: the learned matrix is f(S₀ + δZ), with f applied to the eigenvalues."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem, decay
from attnlaws._models.attention.students.base import Denoiser, Learned, Student
from attnlaws._models.attention.targets.base import Target
from attnlaws._rmt.deformed import Deformed
from attnlaws._rmt.law import Law


@lru_cache(maxsize=16)
def _law(target: Target, dim: int) -> Law:
    return target.law(dim)


def penalty(problem: AttentionProblem) -> float:
    """Return the product of the shrinkage and m̂."""
    return problem.student.penalty(decay(problem))


@dataclass(frozen=True)
class MatrixSide:
    """Maps a denoiser to the order parameters of the matrix that it returns."""

    law: Law
    student: Student

    @classmethod
    def of(cls, problem: AttentionProblem) -> "MatrixSide":
        """Return the matrix side of a problem."""
        return cls(_law(problem.target, problem.dim), problem.student)

    def cut(self, denoiser: Denoiser) -> float:
        """Return the x below which f is zero."""
        return self.student.cut(Deformed(self.law, denoiser.noise), denoiser)

    def apply(self, denoiser: Denoiser, x: Real) -> Real:
        """Return f(x)."""
        slope, zero = self.student.line(denoiser)
        return np.where(x > self.cut(denoiser), slope * (x - zero), 0.0)

    def learn(self, denoiser: Denoiser) -> Learned:
        """Return the order parameters of f(S₀ + δZ)."""
        return self.student.learn(Deformed(self.law, denoiser.noise), denoiser)

    def distance(self, learned: Learned, scale: float = 1.0) -> float:
        """Return ‖S − scale·S₀‖²/d."""
        return learned.distance(self.law.second_moment, scale)
