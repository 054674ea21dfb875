"""What is measured with a text, beside the spectra."""

from typing import Annotated

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Result

#: The shares of a head's size that all heads are also cut to.
SHARES = (0.125, 0.25, 0.5)


class Cuts(Result):
    """One head, or its change, cut to each rank."""

    cut_divergence: Annotated[
        Real,
        Quantity("mean KL of a row of attention, cut to this rank, on held-out text", ("rank",)),
    ]
    cut_variance: Annotated[Real, Quantity("sum of the squared singular values cut", ("rank",))]
    rank_needed: Annotated[int, Quantity("the least rank with a KL under the tolerance")]


class Projections(Result):
    """The first r columns of both give a head of rank r."""

    query_projection: Annotated[Real, Quantity("from a query to the modes", ("feature", "mode"))]
    key_projection: Annotated[Real, Quantity("from a key to the modes", ("feature", "mode"))]


class Losses(Result):
    """The model's cross-entropy on held-out text, in nats for a token."""

    loss: Annotated[float, Quantity("of the whole model on held-out text, in nats for a token")]
    cut_loss: Annotated[float, Quantity("the loss with each head cut to the rank that it needs")]
    cut_loss_error: Annotated[float, Quantity("standard error of cut_loss − loss over contexts")]
    uniform_cut_loss: Annotated[
        Real, Quantity("the loss with all heads cut to this share of their size", ("share",))
    ]


class Sample(Result):
    """The text that was used."""

    tokens: Annotated[int, Quantity("the tokens that gave the spectra")]
    held_out_tokens: Annotated[int, Quantity("the other tokens, on which the cuts were measured")]
    context_length: Annotated[int, Quantity("the tokens in one input of the model")]
    head_size: Annotated[int, Quantity("the dimensions of a query or a key")]
    losses: Losses | None = None
