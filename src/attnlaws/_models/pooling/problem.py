"""The settings that the pooling theory and its simulation share."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from attnlaws._core.settings import (
    AnyArray,
    AnyCase,
    Count,
    Integer,
    NonNegative,
    Number,
    Positive,
    Settings,
)
from attnlaws._models.pooling.poolers import CausalAttention, ListedWeights, NamedWeights, Pooler
from attnlaws._models.pooling.positions import Positions


def _pooling_form(value: Any) -> str:
    if isinstance(value, dict | CausalAttention):
        return "attention"
    return "a list" if isinstance(value, list | tuple) else "a name"


Pooling = Annotated[
    Annotated[Literal["mean", "optimal", "optimal_nonnegative", "harmonic"], Tag("a name")]
    | Annotated[tuple[Number, ...], Tag("a list")]
    | Annotated[CausalAttention, Tag("attention")],
    Discriminator(_pooling_form),
    AnyCase,
    AnyArray,
]


class PoolingProblem(Settings):
    """Recovering a class direction by PCA on pooled token sequences.

    One table holds V embeddings e = ±μ + z, with z standard normal in d dimensions. A sequence has
    correlated signs ξ, and its token t is drawn from the class ξ_t. It is pooled to c = Σ w_t X_t,
    and S is the mean of ccᵀ over N sequences.

    Attributes:
        dim: d.
        vocabulary: V, even.
        samples: N.
        length: T.
        signal: ‖μ‖².
        positions: R = E[ξξᵀ], as `{"kind": "prefix", "length": L, "correlation": c}`
            with an optional "start",
            `{"kind": "markov", "correlation": φ}`, `{"kind": "equicorrelated", "correlation": c}`
            or `{"kind": "matrix", "values": R}`.
        pooling: w, as "mean", "optimal", "optimal_nonnegative", "harmonic", a list of T numbers,
            or `{"kind": "causal_attention", "scale": τ, "mask": "strict" or "inclusive"}`.
        table: "centred" removes each class's mean of z; "iid" keeps the table as drawn.
        subtract_mean: whether to subtract the sample mean of c before forming S.
        ridge: η, the classifier's penalty in units of ‖w‖².
    """

    dim: Annotated[Integer, Field(ge=2, le=10**7)]
    vocabulary: Annotated[Integer, Field(ge=4, multiple_of=2)]
    samples: Count
    length: Annotated[Count, Field(le=2048)]
    signal: NonNegative
    positions: Annotated[Positions, Field(discriminator="kind"), AnyCase]
    pooling: Pooling = "mean"
    table: Annotated[Literal["centred", "iid"], AnyCase] = "centred"
    subtract_mean: bool = False
    ridge: Positive = 1.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.positions.check(self.length)
        self.pooler.check(self.length)
        return self

    @property
    def pooler(self) -> Pooler:
        """The part that `pooling` describes."""
        if isinstance(self.pooling, str):
            return NamedWeights(self.pooling)
        return ListedWeights(self.pooling) if isinstance(self.pooling, tuple) else self.pooling
