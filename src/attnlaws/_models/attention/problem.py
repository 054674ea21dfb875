"""The settings that theory and training share."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from attnlaws._core.settings import (
    AnyCase,
    Integer,
    NonNegative,
    Number,
    Positive,
    Settings,
    fold_case,
)
from attnlaws._models.attention.heads import HEADS, Head
from attnlaws._models.attention.inputs import ISOTROPIC, AnyInputs
from attnlaws._models.attention.masks import MASKS, AttentionMask
from attnlaws._models.attention.students import STUDENTS
from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.targets import AnyTarget

_TUNABLE: dict[str | None, tuple[TypeAdapter[float], str]] = {
    "weight_decay": (TypeAdapter(Annotated[NonNegative, Field(allow_inf_nan=False)]), "from"),
    "width_ratio": (TypeAdapter(Annotated[Positive, Field(allow_inf_nan=False)]), "above"),
}
_MOST_TOKENS, _MOST_COUPLED_TOKENS = 128, 12
_BY_KIND = BeforeValidator(lambda value: {"kind": value} if isinstance(value, str) else value)


class AttentionProblem(Settings):
    """One attention head, trained on labels from a noisy head of the same form.

    A sample is T tokens x_a in d dimensions, with covariance C. A matrix S gives the logits
    h_ab = (x_aᵀSx_b − 1[a = b]·Tr SC)/√d. The labels are softmax(β₀(h(S₀) + noise)), and the
    student fits softmax(βh(S)) to them by least squares.

    Attributes:
        dim: d.
        sample_ratio: α; there are ⌊αd²⌋ samples.
        weight_decay: λ; 0 is the limit λ → 0⁺, and "optimal" minimises the predicted test error.
        target: S₀, as `{"kind": "wishart" or "product", "rank_ratio": κ₀}`,
            `{"kind": "power_law", "exponent": γ}`, `{"kind": "spectrum", "eigenvalues": [...]}`
            or `{"kind": "matrix", "values": [[...], ...]}`.
        noise: Δ; a logit's noise has the variance Δ/2, and a tied head's self logit Δ.
        tokens: T; up to 128, or 12 for a tied head without a mask.
        inverse_temperature: β.
        target_inverse_temperature: β₀.
        task: "seq2lab" fits the attention matrix A, "seq2seq" fits the output sequence AX.
        parametrization: "factorized" is S = WWᵀ/√(pd) with the penalty λ‖W‖²; "direct" trains
            S itself with the penalty λd‖S‖².
        width_ratio: κ = p/d, for a factorized student; "optimal" is the best one up to 1.
        weight_decay_exponent: the decay used is λ·α^exponent.
        head: "tied" has a symmetric S. "untied" has any S, or S = W_Q W_Kᵀ/√(pd) with the penalty
            λ(‖W_Q‖² + ‖W_K‖²)/2; its spectra are singular values.
        mask: token a sees all tokens ("none"), those with b ≤ a ("causal") or b < a ("strict").
        inputs: the tokens' law, as "isotropic", `{"kind": "power_law", "exponent": ...}`,
            `{"kind": "covariance", "values": C}` or `{"kind": "table", "path": ...}`.
    """

    dim: Annotated[Integer, Field(ge=2, le=10**7)]
    sample_ratio: Positive
    weight_decay: float | Literal["optimal"]
    target: Annotated[AnyTarget, Field(discriminator="kind"), AnyCase]
    noise: NonNegative = 0.0
    tokens: Annotated[Integer, Field(ge=2, le=_MOST_TOKENS)] = 2
    inverse_temperature: Positive = 1.0
    target_inverse_temperature: Positive = 1.0
    task: Annotated[Literal["seq2lab", "seq2seq"], AnyCase] = "seq2lab"
    parametrization: Annotated[Literal[*STUDENTS], AnyCase] = "factorized"  # type: ignore[valid-type]
    width_ratio: float | Literal["optimal"] = 1.0
    weight_decay_exponent: Number = 0.0
    head: Annotated[Literal[*HEADS], AnyCase] = "tied"  # type: ignore[valid-type]
    mask: Annotated[Literal[*MASKS], AnyCase] = "none"  # type: ignore[valid-type]
    inputs: Annotated[AnyInputs, Field(discriminator="kind"), AnyCase, _BY_KIND] = ISOTROPIC

    @field_validator(*filter(None, _TUNABLE), mode="plain")
    @classmethod
    def _number_or_optimal(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, str) and fold_case(value) == "optimal":
            return "optimal"
        number, bound = _TUNABLE[info.field_name]
        try:
            return number.validate_python(value)
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValueError(f"{reason} (a number {bound} 0, or 'optimal')") from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, value in magnitudes(self).items():
            # Noise and decay may be 0, so any tiny value of theirs is fine too.
            if value > 1e100 or (0 < value < 1e-100 and name not in ("noise", "weight_decay")):
                raise ValueError(f"{name} is {value:g}; it must lie between 1e-100 and 1e100")
        self.target.check(self.dim)
        self.inputs.check(self.dim)
        head_of(self).check(self.target)
        if self.parametrization not in head_of(self).students:
            raise ValueError(f"an {self.head} head has no {self.parametrization} student")
        self.student.check()
        if self.width_ratio == "optimal" and not self.student.low_rank:
            raise ValueError("width_ratio applies only to the factorized parametrization")
        if rows_are_coupled(self) and self.tokens > _MOST_COUPLED_TOKENS:
            raise ValueError(
                f"tokens is {self.tokens}; a tied head without a mask has at most "
                f"{_MOST_COUPLED_TOKENS}. With a mask or head: untied, the limit is {_MOST_TOKENS}"
            )
        if not coordinates(self):
            raise ValueError("with mask: strict, tokens must be at least 3 for a row to see two")
        if self.weight_decay == "optimal" and self.weight_decay_exponent:
            raise ValueError("weight_decay_exponent must be 0 when weight_decay is 'optimal'")
        if is_tuned(self) and (reason := why_no_theory(self)):
            raise ValueError(f"'optimal' is chosen by the theory, but {reason}")
        if abs(self.weight_decay_exponent * math.log(self.sample_ratio)) > 100:
            raise ValueError("weight_decay_exponent scales the decay by more than e^100")
        return self

    @property
    def student(self) -> Student:
        """The part that `parametrization` names; at full width while that is still to be tuned."""
        width = 1.0 if self.width_ratio == "optimal" else self.width_ratio
        kind = head_of(self).students[self.parametrization]
        return kind(self.dim, width, self.inverse_temperature)


def head_of(problem: AttentionProblem) -> Head:
    """Return the part that `head` names."""
    return HEADS[problem.head]


def mask_of(problem: AttentionProblem) -> AttentionMask:
    """Return the part that `mask` names."""
    return MASKS[problem.mask]


def rows_are_coupled(problem: AttentionProblem) -> bool:
    """Tell whether each logit appears in two rows, as h_ab and as h_ba."""
    return head_of(problem).symmetric and math.isinf(mask_of(problem).reach)


def is_papers_head(problem: AttentionProblem) -> bool:
    """Tell whether the head is tied and unmasked, on isotropic tokens."""
    return rows_are_coupled(problem) and problem.inputs.is_isotropic()


def is_tuned(problem: AttentionProblem) -> bool:
    """Tell whether the theory is still to choose a setting."""
    return "optimal" in (problem.weight_decay, problem.width_ratio)


def magnitudes(problem: AttentionProblem) -> dict[str, float]:
    """Return each real-valued setting by its dotted name; for a list, its largest size."""
    parts = {
        f"{part}.{name}": _largest(value) if isinstance(value, tuple) else value
        for part in ("target", "inputs")
        for name, value in getattr(problem, part)
    }
    both = {**dict(problem), **parts, "weight_decay_exponent": None, "inputs.exponent": None}
    return {name: value for name, value in both.items() if isinstance(value, float)}


def _largest(values: tuple[Any, ...]) -> float:
    return float(np.abs(values).max(initial=0))


def sample_count(problem: AttentionProblem) -> int:
    """Return n = ⌊αd²⌋, where a product that rounding left just short of an integer counts."""
    return math.floor(problem.sample_ratio * problem.dim**2 * (1 + 1e-12))


def fresh_count(problem: AttentionProblem, test_samples: int) -> int:
    """Return the number of test sequences. Beyond 16 tokens, it is that of logits that stays fixed."""
    return math.ceil(test_samples * min(16 / problem.tokens, 1) ** 2)


def coordinates(problem: AttentionProblem) -> int:
    """Return k, the number of logits of one sample that softmax can see."""
    if rows_are_coupled(problem):
        return (problem.tokens**2 + problem.tokens - 2) // 2
    return sum(length - 1 for length in mask_of(problem).lengths(problem.tokens))


def load(problem: AttentionProblem) -> float:
    """Return ckα, the number of such logits in the data for each free value of S."""
    return problem.student.copies * coordinates(problem) * problem.sample_ratio


def softness(problem: AttentionProblem) -> float:
    """Return the sum of (L − 1)/L² over rows of L logits. At uniform attention it is Tr ∇²ℓ/2."""
    return sum((length - 1) / length**2 for length in mask_of(problem).lengths(problem.tokens))


def without_sweep(problem: AttentionProblem) -> AttentionProblem:
    """Return the problem at a fixed α and λ: a cache key for what depends on neither."""
    return problem.model_copy(update={"sample_ratio": 1.0, "weight_decay": 1.0})


def decay(problem: AttentionProblem) -> float:
    """Return the λ in the objective. An optimal decay must have been resolved before."""
    assert problem.weight_decay != "optimal"
    return float(problem.weight_decay * problem.sample_ratio**problem.weight_decay_exponent)


def why_no_theory(problem: AttentionProblem) -> str:
    """Return what leaves a problem without a theory, or nothing."""
    if problem.inputs.is_isotropic():
        return ""
    if not head_of(problem).symmetric:
        lacking = "an untied head"
    elif not problem.student.low_rank:
        lacking = "a direct student"
    elif problem.weight_decay == 0:
        lacking = "weight_decay 0"
    else:
        return ""
    return f"there is no theory for {lacking} on inputs that are not isotropic"


def check_drawable(problem: AttentionProblem) -> None:
    """Refuse a problem that has a theory but cannot be drawn at this size."""
    if sample_count(problem) < 1:
        raise ValueError(f"sample_ratio {problem.sample_ratio:g} at dim {problem.dim} is no sample")
    if (student := problem.student).width < 1:
        raise ValueError(f"width_ratio {student.width_ratio:g} at dim {problem.dim} is no column")
    problem.target.check_drawable(problem.dim)


def check_trainable(problem: AttentionProblem, needs_minimiser: bool) -> None:
    """Refuse a problem that cannot be drawn, or has nothing for training to find."""
    check_drawable(problem)
    if problem.weight_decay == 0 and needs_minimiser:
        raise ValueError(
            "weight_decay 0 is the theory's limit λ → 0⁺, which training cannot select; "
            "train at a small positive weight_decay or on a budget of steps, or set repeats: 0"
        )
