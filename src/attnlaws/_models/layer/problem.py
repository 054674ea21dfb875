"""The settings that a layer's theory and its training share."""

from itertools import islice
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from attnlaws._core.arrays import Real
from attnlaws._core.matrices import MOST_ROWS
from attnlaws._core.settings import AnyCase, Count, Integer, NonNegative, Number, Positive, Settings
from attnlaws._core.sizes import at_most
from attnlaws._models.attention.masks import MASKS
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.base import MOST_DIM
from attnlaws._models.layer.symmetric import root
from attnlaws._models.layer.targets import TargetHead
from attnlaws._models.layer.values import VALUES, Values
from attnlaws._models.problems import ProblemSettings

#: The theory solves all heads and all logits of a sample together.
MOST_HEADS, MOST_TOKENS = 8, 16
_Moderate = Annotated[Positive, Field(ge=1e-12, le=1e12)]


class LayerProblem(ProblemSettings):
    """A layer of tied heads, trained on the output of a noisy layer of the same form.

    Target head k has the attention matrix A_k of `AttentionProblem`, with label noise of its own,
    and a random d × d value map V₀_k. The label of the tokens X is Y = Σ_k A_k X V₀_k. The student
    gives Ŷ = Σ_h Â_h X V_h, with S_h = W_hW_hᵀ/d, and minimises
    Σ_samples ‖Y − Ŷ‖²/d + λ Σ_h ‖W_h‖² + μd Σ_h ‖V_h‖².

    Attributes:
        dim: d.
        sample_ratio: α; there are ⌊αd²⌋ samples.
        weight_decay: λ, above 0.
        targets: up to 8 of attention's symmetric targets, each with an optional `scale`, as in
            `[{"kind": "wishart", "rank_ratio": 0.25, "scale": 0.5}, ...]`.
        heads: H, up to 8; by default one for each target.
        value_decay: μ.
        values: "learned", or "shared", which fixes every V_h at Σ_k V₀_k/H, without a penalty.
        value_overlap: the correlation between the entries of two target heads' value maps.
        noise: Δ, as for one head.
        tokens: T, up to 16.
        mask: token a sees all tokens ("none"), those with b ≤ a ("causal") or b < a ("strict").
    """

    ratio_units = ("samples_per_dim",)
    long_fields = {"targets": {"__all__": {"eigenvalues", "values"}}}

    dim: Annotated[Integer, Field(ge=2, le=MOST_DIM)]
    sample_ratio: _Moderate
    weight_decay: _Moderate
    targets: tuple[TargetHead, ...]
    heads: Annotated[Count, at_most(MOST_HEADS)] | None = None
    value_decay: Annotated[NonNegative, Field(le=1e12)] = 0.002
    values: Annotated[Literal[*VALUES], AnyCase] = "learned"  # type: ignore[valid-type]
    value_overlap: Annotated[Number, Field(gt=-1, le=1)] = 0.0
    noise: Annotated[NonNegative, Field(le=1e12)] = 0.0
    tokens: Annotated[Integer, Field(ge=2), at_most(MOST_TOKENS)] = 2
    mask: Annotated[Literal[*MASKS], AnyCase] = "none"  # type: ignore[valid-type]

    @field_validator("targets", mode="before")
    @classmethod
    def _a_few(cls, targets: Any) -> Any:
        if isinstance(targets, dict | Settings | str) or not hasattr(targets, "__iter__"):
            raise ValueError("must be a list, with one target for each head of the target layer")
        if not (few := list(islice(targets, MOST_HEADS + 1))):
            raise ValueError("is empty; it needs at least one entry")
        if len(few) > MOST_HEADS:
            raise ValueError(f"has too many entries; the limit is {MOST_HEADS}")
        return few

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.dim > MOST_ROWS and not all(target.is_extensive() for target in self.targets):
            raise ValueError(
                f"dim is {self.dim:,}; the limit is {MOST_ROWS:,}, unless every target is a "
                "wishart with a rank_ratio above 0.1"
            )
        for index, target in enumerate(self.targets):
            try:
                target.check(self.dim)
                target.check_tied()
                target.check_drawable(self.dim)
            except ValueError as error:
                reason = str(error).removesuffix(", so it needs head: untied")
                raise ValueError(f"targets[{index}]: {reason.removeprefix('target.')}") from None
        if self.value_overlap * (others := len(self.targets) - 1) <= -1:
            raise ValueError(f"value_overlap must lie above −1/{others} for {others + 1} targets")
        if max(MASKS[self.mask].lengths(self.tokens)) < 2:
            raise ValueError("with mask: strict, tokens must be at least 3 for a row to see two")
        return self

    def per_sample_ratio(self, unit: str) -> float:
        return self.dim


def head_count(problem: LayerProblem) -> int:
    """Return H."""
    return problem.heads or len(problem.targets)


def values_of(problem: LayerProblem) -> Values:
    """Return the part that `values` names."""
    return VALUES[problem.values]


def value_root(problem: LayerProblem) -> Real:
    """Return the root of the correlation matrix of the target's value maps."""
    overlap = problem.value_overlap
    return root(overlap + (1 - overlap) * np.eye(len(problem.targets)))


def one_head(problem: LayerProblem, index: int = 0) -> AttentionProblem:
    """Return the problem of one target head without its scale, for the parts that take one."""
    shared = ("dim", "sample_ratio", "weight_decay", "noise", "tokens", "mask")
    fields = {name: getattr(problem, name) for name in shared}
    return AttentionProblem.model_construct(target=problem.targets[index], **fields)
