"""The settings that theory and training share."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, field_validator, model_validator

from attnlaws._core.settings import (
    AnyCase,
    Integer,
    NonNegative,
    Number,
    Positive,
    Settings,
    fold_case,
)
from attnlaws._models.attention.students import STUDENTS
from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.targets import AnyTarget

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
    target: Annotated[AnyTarget, Field(discriminator="kind"), AnyCase]
    noise: NonNegative = 0.0
    tokens: Annotated[Integer, Field(ge=2, le=12)] = 2
    inverse_temperature: Positive = 1.0
    target_inverse_temperature: Positive = 1.0
    task: Annotated[Literal["seq2lab", "seq2seq"], AnyCase] = "seq2lab"
    parametrization: Annotated[Literal[*STUDENTS], AnyCase] = "factorized"  # type: ignore[valid-type]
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
        for name, value in magnitudes(self).items():
            # Noise and decay may be 0, so any tiny value of theirs is fine too.
            if value > 1e100 or (0 < value < 1e-100 and name not in ("noise", "weight_decay")):
                raise ValueError(f"{name} is {value:g}; it must lie between 1e-100 and 1e100")
        self.target.check(self.dim)
        self.student.check()
        if self.weight_decay == "optimal" and self.weight_decay_exponent:
            raise ValueError("weight_decay_exponent must be 0 when weight_decay is 'optimal'")
        if abs(self.weight_decay_exponent * math.log(self.sample_ratio)) > 100:
            raise ValueError("weight_decay_exponent scales the decay by more than e^100")
        return self

    @property
    def student(self) -> Student:
        """The part that `parametrization` names."""
        return STUDENTS[self.parametrization](self.dim, self.width_ratio, self.inverse_temperature)


def magnitudes(problem: AttentionProblem) -> dict[str, float]:
    """Return each real-valued setting by its dotted name; for a list, its largest value."""
    target = {f"target.{k}": max(v) if isinstance(v, tuple) else v for k, v in problem.target}
    both = {**dict(problem), **target, "weight_decay_exponent": None}
    return {name: value for name, value in both.items() if isinstance(value, float)}


def sample_count(problem: AttentionProblem) -> int:
    """Return n = ⌊αd²⌋, where a product that rounding left just short of an integer counts."""
    return math.floor(problem.sample_ratio * problem.dim**2 * (1 + 1e-12))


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


def check_trainable(problem: AttentionProblem) -> None:
    """Refuse a problem that has a theory but cannot be drawn or trained at this size."""
    if sample_count(problem) < 1:
        raise ValueError(f"sample_ratio {problem.sample_ratio:g} at dim {problem.dim} is no sample")
    if problem.student.width < 1:
        raise ValueError(f"width_ratio {problem.width_ratio:g} at dim {problem.dim} is no column")
    problem.target.check_drawable(problem.dim)
    if problem.weight_decay == 0:
        raise ValueError(
            "weight_decay 0 is the theory's limit λ → 0⁺, which training cannot select; "
            "train at a small positive weight_decay, or set repeats: 0"
        )
