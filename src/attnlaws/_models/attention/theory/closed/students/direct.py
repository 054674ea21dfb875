"""The theory of a student that trains S itself."""

import numpy as np

from attnlaws._models.attention.theory.closed.students.base import Denoiser, Learned, StudentTheory
from attnlaws._rmt.deformed import Deformed
from attnlaws._rmt.folded import Folded
from attnlaws._rmt.law import Law


class Ridge(StudentTheory):
    """Its f(x) is x/(1/η + ε)."""

    def penalty(self, decay: float) -> float:
        return 2 * self.student.copies * self.student.strength(decay)

    def cost(self, decay: float, learned: Learned, power: float) -> float:
        return self.student.strength(decay) * learned.second_moment(power)

    def cut(self, noisy: Deformed, denoiser: Denoiser) -> float:
        return -np.inf

    def line(self, denoiser: Denoiser) -> tuple[float, float]:
        return 1 / (1 / denoiser.gain + denoiser.shrinkage), 0.0

    def learn(self, noisy: Deformed, denoiser: Denoiser) -> Learned:
        slope, law = self.line(denoiser)[0], noisy.law
        orthogonal = slope**2 * denoiser.noise**2
        return Learned(slope * law.second_moment, orthogonal, slope, slope * law.mean, 1.0)

    def exact(self, gain: float) -> Denoiser:
        return Denoiser(1e-7, 0.0, gain)

    def interpolation(self, law: Law, rank: float, noise: float) -> float:
        return 1 / self.student.copies

    def recovery(self, rank: float) -> float:
        return 1 / self.student.copies


class UntiedRidge(Ridge):
    """The same f, on singular values."""

    noisy = Folded
