"""The settings that theory and training share."""

import math
from typing import Annotated, Any, Literal, Self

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
    fold_case,
)
from attnlaws._core.sizes import listed
from attnlaws._models.attention.extremes import check_magnitudes
from attnlaws._models.attention.heads import HEADS, Head
from attnlaws._models.attention.inputs import ISOTROPIC, AnyInputs
from attnlaws._models.attention.masks import MASKS, AttentionMask
from attnlaws._models.attention.outputs import OUTPUTS
from attnlaws._models.attention.outputs.base import Output
from attnlaws._models.attention.outputs.own import OwnLoss
from attnlaws._models.attention.students import STUDENTS
from attnlaws._models.attention.students.base import Student
from attnlaws._models.attention.targets import AnyTarget
from attnlaws._models.base import MOST_DIM
from attnlaws._models.problems import ProblemSettings

_TUNABLE: dict[str | None, tuple[TypeAdapter[float], str]] = {
    "weight_decay": (TypeAdapter(Annotated[NonNegative, Field(allow_inf_nan=False)]), "from"),
    "width_ratio": (TypeAdapter(Annotated[Positive, Field(allow_inf_nan=False)]), "above"),
}
_MOST_TOKENS, _MOST_COUPLED_TOKENS = 128, 12
_LOSSES, _ACTIVATIONS = (tuple(dict.fromkeys(names)) for names in zip(*OUTPUTS, strict=True))
_ALWAYS_READ = 100_000
_BY_KIND = BeforeValidator(lambda value: {"kind": value} if isinstance(value, str) else value)


class AttentionProblem(ProblemSettings):
    """One attention head, trained on labels from a noisy head of the same form.

    A sample is T tokens x_a in d dimensions, with covariance C. A matrix S gives the logits
    h_ab = (x_aᵀSx_b − 1[a = b]·Tr SC)/√d. The labels are softmax(β₀(h(S₀) + noise)), and the
    student fits softmax(βh(S)) to them under a loss that is summed over the rows.

    Attributes:
        dim: d.
        sample_ratio: α; there are ⌊αd²⌋ samples.
        weight_decay: λ; 0 is the limit λ → 0⁺, and "optimal" minimises the predicted test error.
        target: S₀, as `{"kind": "wishart" or "product", "rank_ratio": κ₀}`,
            `{"kind": "power_law", "exponent": γ}`, `{"kind": "spectrum", "eigenvalues": [...]}`
            or `{"kind": "matrix", "values": [[...], ...]}`, which also takes a `path` instead.
            A product has a `symmetry` from −1 to 1, the correlation of its two factors.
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
            `{"kind": "covariance", "values": C}` (or a `path`), `{"kind": "table", "path": ...}`
            or `{"kind": "sequences", "path": ...}`, an array of shape (sequences, T, d).
        loss: "squared", "cross_entropy" (as the KL divergence from the label), or a torch function
            of (logits, target logits), each of shape (rows, L), that gives one loss for each row.
        activation: "softmax", or "linear" for none. A function applies its own.
    """

    ratio_units = ("samples_per_dim", "scaled_sample_ratio")
    long_fields = {"target": {"eigenvalues", "values"}, "inputs": {"values"}}

    dim: Annotated[Integer, Field(ge=2, le=MOST_DIM)]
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
    loss: str | OwnLoss = "squared"
    activation: Annotated[Literal[*_ACTIVATIONS], AnyCase] = "softmax"  # type: ignore[valid-type]

    @field_validator("loss", mode="wrap")
    @classmethod
    def _named_or_own(cls, loss: Any, _: Any) -> Any:
        if isinstance(loss, dict | OwnLoss):
            return OwnLoss.model_validate(fold_case(loss))
        if callable(loss):
            return OwnLoss.of(loss)
        name = fold_case(loss).replace("-", "_") if isinstance(loss, str) else None
        if name not in _LOSSES:
            raise ValueError(
                f"must be {', '.join(_LOSSES)}, a torch function, "
                "or {kind: own, path: FILE.py, name: FUNCTION}"
            )
        return name

    @field_validator("target", mode="before")
    @classmethod
    def _no_long_spectrum(cls, target: Any, info: ValidationInfo) -> Any:
        """Reading millions of eigenvalues takes seconds, so first see that `dim` asks for them."""
        if not isinstance(target, dict) or "eigenvalues" not in target:
            return target
        limit = max(info.data.get("dim", 0), _ALWAYS_READ)
        name = "eigenvalues, which needs dim values,"
        return target | {"eigenvalues": listed(target["eigenvalues"], limit, name)}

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
        check_magnitudes(self)
        self.target.check(self.dim)
        self.inputs.check(self.dim)
        self.inputs.check_length(self.tokens)
        head_of(self).check(self.target)
        if self.parametrization not in head_of(self).students:
            raise ValueError(f"an {self.head} head has no {self.parametrization} student")
        self.student.check()
        if isinstance(self.loss, str) and (self.loss, self.activation) not in OUTPUTS:
            raise ValueError(f"the loss {self.loss} has no {self.activation} activation")
        if self.task == "seq2seq" and not output_of(self).quadratic:
            raise ValueError("the task seq2seq compares output vectors, so its loss is squared")
        if self.width_ratio == "optimal" and not self.student.low_rank:
            raise ValueError("width_ratio applies only to the factorized parametrization")
        if rows_are_coupled(self) and self.tokens > _MOST_COUPLED_TOKENS:
            raise ValueError(
                f"tokens is {self.tokens}; a tied head without a mask has at most "
                f"{_MOST_COUPLED_TOKENS}. With a mask or head: untied, the limit is {_MOST_TOKENS}"
            )
        if max(mask_of(self).lengths(self.tokens)) < 2:
            raise ValueError("with mask: strict, tokens must be at least 3 for a row to see two")
        if self.weight_decay == "optimal" and self.weight_decay_exponent:
            raise ValueError("weight_decay_exponent must be 0 when weight_decay is 'optimal'")
        if abs(self.weight_decay_exponent * math.log(self.sample_ratio)) > 100:
            raise ValueError("weight_decay_exponent scales the decay by more than e^100")
        return self

    def per_sample_ratio(self, unit: str) -> float:
        from attnlaws._models.attention.sizes import coordinates

        return self.dim if unit == "samples_per_dim" else coordinates(self)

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


def output_of(problem: AttentionProblem) -> Output:
    """Return the part that `loss` and `activation` name."""
    loss = problem.loss
    return OUTPUTS[loss, problem.activation] if isinstance(loss, str) else loss.output


def rows_are_coupled(problem: AttentionProblem) -> bool:
    """Tell whether each logit appears in two rows, as h_ab and as h_ba."""
    return head_of(problem).symmetric and math.isinf(mask_of(problem).reach)


def has_symmetric_logits(problem: AttentionProblem) -> bool:
    """Tell whether h_ab = h_ba in the student and in the labels."""
    return head_of(problem).symmetric and problem.target.symmetric


def is_papers_head(problem: AttentionProblem) -> bool:
    """Tell whether the head is a tied and unmasked softmax, on isotropic tokens."""
    plain = rows_are_coupled(problem) and problem.inputs.is_isotropic()
    return plain and output_of(problem).on_contrasts


def has_thin_factor(problem: AttentionProblem) -> bool:
    """Tell whether training can work with a few columns of W, and add more as they are needed."""
    return is_papers_head(problem) and problem.student.low_rank


def is_tuned(problem: AttentionProblem) -> bool:
    """Tell whether the theory is still to choose a setting."""
    return "optimal" in (problem.weight_decay, problem.width_ratio)


def without_sweep(problem: AttentionProblem) -> AttentionProblem:
    """Return the problem at a fixed α and λ: a cache key for what depends on neither."""
    return problem.model_copy(update={"sample_ratio": 1.0, "weight_decay": 1.0})


def decay(problem: AttentionProblem) -> float:
    """Return the λ in the objective. An optimal decay must have been resolved before."""
    assert problem.weight_decay != "optimal"
    return float(problem.weight_decay * problem.sample_ratio**problem.weight_decay_exponent)
