"""The settings that the pooling theory and its simulation share."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from attnlaws._core.settings import (
    AnyCase,
    Count,
    Integer,
    NonNegative,
    Number,
    Positive,
    Settings,
)
from attnlaws._core.sizes import LARGEST, at_most, up_to
from attnlaws._models.base import MOST_DIM
from attnlaws._models.pooling.poolers import CausalAttention, ListedWeights, NamedWeights, Pooler
from attnlaws._models.pooling.positions import LONGEST, Positions
from attnlaws._models.pooling.vocabulary import MOST_WORDS, Vocabulary
from attnlaws._models.pooling.word_poolers import ContentAttention, InverseFrequency
from attnlaws._models.problems import ProblemSettings


def _pooling_form(value: Any) -> str:
    if isinstance(value, dict | Settings):
        return "a mapping"
    return "a list" if isinstance(value, list | tuple) else "a name"


def _kind_by_name(value: Any) -> Any:
    """Read a kind's bare name as that kind with its defaults."""
    kinds = ("causal_attention", "inverse_frequency", "content_attention")
    return {"kind": value} if isinstance(value, str) and value in kinds else value


Pooling = Annotated[
    Annotated[Literal["mean", "optimal", "optimal_nonnegative", "harmonic"], Tag("a name")]
    | Annotated[tuple[Number, ...], Tag("a list")]
    | Annotated[
        CausalAttention | InverseFrequency | ContentAttention,
        Field(discriminator="kind"),
        Tag("a mapping"),
    ],
    Discriminator(_pooling_form),
    BeforeValidator(_kind_by_name),
    AnyCase,
    up_to(LONGEST),
]


class PoolingProblem(ProblemSettings):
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
            `{"kind": "causal_attention", "scale": τ, "mask": "strict" or "inclusive"}`,
            `{"kind": "inverse_frequency", "smoothing": a}` or
            `{"kind": "content_attention", "sharpness": β, "separation": 3}`.
            a and β may be "optimal", which is their default.
        table: "centred" removes each class's mean of z; "iid" keeps the table as drawn.
        subtract_mean: whether to subtract the sample mean of c before forming S.
        ridge: η, the classifier's penalty in units of ‖w‖².
        zipf: within each class, the words' frequencies fall as rank^(−zipf).
        filler: the share of the tokens that are filler words, which have no ±μ. If it is not 0,
            these are a third of the vocabulary.
    """

    dim: Annotated[Integer, Field(ge=2, le=MOST_DIM)]
    vocabulary: Annotated[Integer, Field(ge=4, multiple_of=2), at_most(LARGEST)]
    samples: Annotated[Count, at_most(LARGEST)]
    length: Annotated[Count, Field(le=LONGEST)]
    signal: NonNegative
    positions: Annotated[Positions, Field(discriminator="kind"), AnyCase]
    pooling: Pooling = "mean"
    table: Annotated[Literal["centred", "iid"], AnyCase] = "centred"
    subtract_mean: bool = False
    ridge: Positive = 1.0
    zipf: Annotated[Number, Field(ge=0, le=5)] = 0.0
    filler: Annotated[Number, Field(ge=0, lt=1)] = 0.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.positions.check(self.length)
        self.pooler.check(self.length)
        if self.vocabulary > MOST_WORDS and not self.treats_words_alike:
            raise ValueError(
                "vocabulary is too large for zipf, filler or weights that depend on the word; "
                f"the limit is {MOST_WORDS:,}"
            )
        return self

    @property
    def words(self) -> Vocabulary:
        """The part that `vocabulary`, `zipf` and `filler` describe."""
        return Vocabulary(self.vocabulary, self.zipf, self.filler)

    @property
    def treats_words_alike(self) -> bool:
        """Whether this is the paper's model, which has closed forms."""
        return self.words.is_uniform and self.pooler.by_position

    @property
    def pooler(self) -> Pooler:
        """The part that `pooling` describes."""
        if isinstance(self.pooling, str):
            return NamedWeights(self.pooling)
        return ListedWeights(self.pooling) if isinstance(self.pooling, tuple) else self.pooling
