"""The settings that theory and training share."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError, field_validator, model_validator

from attnlaws._arrays import Real
from attnlaws._settings import (
    AnyArray,
    AnyCase,
    Count,
    Integer,
    NonNegative,
    Number,
    Positive,
    Settings,
    fold_case,
)

#: How many of the top modes are followed one by one.
LEADING_MODES = 16


class WishartTarget(Settings):
    """S₀ = W₀W₀ᵀ/√(p₀d), with W₀ standard normal and p₀ = rank_ratio·d."""

    kind: Literal["wishart"]
    rank_ratio: Positive


class PowerLawTarget(Settings):
    """Eigenvalues √d·i^(−exponent), in a random basis."""

    kind: Literal["power_law"]
    exponent: Annotated[Number, Field(gt=0.5)]

    def spectrum(self, dim: int) -> Real:
        """Return the eigenvalues, largest first."""
        return np.asarray(math.sqrt(dim) * np.arange(1.0, dim + 1) ** -self.exponent)


class ListedTarget(Settings):
    """The given d eigenvalues, in a random basis."""

    kind: Literal["spectrum"]
    eigenvalues: Annotated[tuple[NonNegative, ...], AnyArray]

    @field_validator("eigenvalues")
    @classmethod
    def _sort(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if not any(values):
            raise ValueError("needs at least one positive value")
        return tuple(sorted(values, reverse=True))

    def spectrum(self, dim: int) -> Real:
        """Return the eigenvalues, largest first."""
        return np.array(self.eigenvalues[:dim])


Target = WishartTarget | PowerLawTarget | ListedTarget
_DECAY = TypeAdapter(Annotated[NonNegative, Field(allow_inf_nan=False)])


class AttentionProblem(Settings):
    """One tied attention head, trained on labels from a noisy head of the same form.

    A sample is T standard normal tokens x_a in d dimensions. A symmetric matrix S gives the logits
    h_ab = (x_aᵀSx_b − 1[a = b]·Tr S)/√d. The labels are softmax(β₀(h(S₀) + noise)), and the
    student fits softmax(βh(S)) to them by least squares.

    Attributes:
        dim: d.
        sample_ratio: α; there are ⌊αd²⌋ samples.
        weight_decay: λ; 0 is the limit λ → 0⁺, and "optimal" minimises the predicted test error.
        target: S₀, as `{"kind": "wishart", "rank_ratio": κ₀}`,
            `{"kind": "power_law", "exponent": γ}` or `{"kind": "spectrum", "eigenvalues": [...]}`.
        noise: Δ, the variance of the noise on a diagonal logit; it is Δ/2 off the diagonal.
        tokens: T.
        inverse_temperature: β.
        target_inverse_temperature: β₀.
        task: "seq2lab" fits the attention matrix A, "seq2seq" fits the output sequence AX.
        parametrization: "factorized" is S = WWᵀ/√(pd) with the penalty λ‖W‖²; "direct" is any
            symmetric S with the penalty λd·Tr S².
        width_ratio: κ = p/d, for a factorized student.
        weight_decay_exponent: the decay used is λ·α^exponent.
    """

    dim: Annotated[Integer, Field(ge=2, le=10**7)]
    sample_ratio: Positive
    weight_decay: float | Literal["optimal"]
    target: Annotated[Target, Field(discriminator="kind"), AnyCase]
    noise: NonNegative = 0.0
    tokens: Annotated[Integer, Field(ge=2, le=12)] = 2
    inverse_temperature: Positive = 1.0
    target_inverse_temperature: Positive = 1.0
    task: Annotated[Literal["seq2lab", "seq2seq"], AnyCase] = "seq2lab"
    parametrization: Annotated[Literal["factorized", "direct"], AnyCase] = "factorized"
    width_ratio: Positive = 1.0
    weight_decay_exponent: Number = 0.0

    @field_validator("weight_decay", mode="plain")
    @classmethod
    def _number_or_optimal(cls, value: Any) -> Any:
        if isinstance(value, str) and fold_case(value) == "optimal":
            return "optimal"
        try:
            return _DECAY.validate_python(value)
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValueError(f"{reason} (a number from 0, or 'optimal')") from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if isinstance(self.target, ListedTarget) and len(self.target.eigenvalues) != self.dim:
            count = len(self.target.eigenvalues)
            raise ValueError(f"target.eigenvalues has {count} values, but dim is {self.dim}")
        if self.parametrization == "direct" and self.width_ratio != 1:
            raise ValueError("width_ratio applies only to the factorized parametrization")
        if self.weight_decay == "optimal" and self.weight_decay_exponent:
            raise ValueError("weight_decay_exponent must be 0 when weight_decay is 'optimal'")
        if abs(self.weight_decay_exponent * math.log(self.sample_ratio)) > 100:
            raise ValueError("weight_decay_exponent scales the decay by more than e^100")
        return self


def sample_count(problem: AttentionProblem) -> int:
    """Return n = ⌊αd²⌋, where a product that rounding left just short of an integer counts."""
    return math.floor(problem.sample_ratio * problem.dim**2 * (1 + 1e-12))


def width(problem: AttentionProblem) -> int:
    """Return p, the number of columns of W."""
    return round(problem.width_ratio * problem.dim)


def coordinates(tokens: int) -> int:
    """Return k, the number of logits of one sample that softmax can see."""
    return (tokens**2 + tokens - 2) // 2


def without_sweep(problem: AttentionProblem) -> AttentionProblem:
    """Return the problem at a fixed α and λ: a cache key for what depends on neither."""
    return problem.model_copy(update={"sample_ratio": 1.0, "weight_decay": 1.0})


def decay(problem: AttentionProblem) -> float:
    """Return the λ in the objective. An optimal decay must have been resolved before."""
    assert problem.weight_decay != "optimal"
    return float(problem.weight_decay * problem.sample_ratio**problem.weight_decay_exponent)


class Training(Settings):
    """How a run is trained. Every solver stops when its stationarity residual is small enough."""

    solver: Annotated[Literal["adam", "lbfgs", "amp"], AnyCase] = "adam"
    learning_rate: Positive = 0.1
    damping: Annotated[Positive, Field(le=1)] = 0.7
    tolerance: Positive = 1e-3
    max_steps: Count = 20_000
    test_samples: Count = 20_000
    device: Annotated[Literal["cpu", "cuda", "auto"], AnyCase] = "cpu"


def check_trainable(problem: AttentionProblem) -> None:
    """Refuse a problem that has a theory but cannot be drawn or trained at this size."""
    if sample_count(problem) < 1:
        raise ValueError(f"sample_ratio {problem.sample_ratio:g} at dim {problem.dim} is no sample")
    if width(problem) < 1:
        raise ValueError(f"width_ratio {problem.width_ratio:g} at dim {problem.dim} is no column")
    target = problem.target
    if isinstance(target, WishartTarget) and round(target.rank_ratio * problem.dim) < 1:
        raise ValueError(f"target.rank_ratio {target.rank_ratio:g} at dim {problem.dim} is rank 0")
    if problem.weight_decay == 0:
        raise ValueError(
            "weight_decay 0 is the theory's limit λ → 0⁺, which training cannot select; "
            "train at a small positive weight_decay, or set repeats: 0"
        )
