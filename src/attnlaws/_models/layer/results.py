"""What each stage of the layer model returns."""

from typing import Annotated

from attnlaws._core.arrays import Real
from attnlaws._core.results import Converged, Quantity, Residual, Result
from attnlaws._models.attention.results import Errors, Range
from attnlaws._models.quantities import Caveat

_BY_TOKEN = ("token", "sample", "row")
_MAPS = ("head", "row", "column")


class Data(Result):
    """A training set, in float32."""

    tokens: Annotated[Real, Quantity("the token vectors", _BY_TOKEN)]
    outputs: Annotated[Real, Quantity("the target layer's noisy output", _BY_TOKEN)]


class Descent(Result):
    """The way that training took."""

    converged: Converged
    residual: Residual
    steps: Annotated[int, Quantity("evaluations of the objective")]
    seconds: Annotated[float, Quantity("wall time of training")]
    train_loss_curve: Annotated[Real, Quantity("objective / d² after each step", ("step",))]
    device: Annotated[str, Quantity("where training ran")]


class Trained(Result):
    """The end of training. Heads are in the order of the target heads that they match."""

    matrix: Annotated[Real, Quantity("the trained matrix S of each head", _MAPS)]
    matrix_of_values: Annotated[Real, Quantity("the value map V of each head", _MAPS)]
    ranks: Annotated[Real, Quantity("rank of each S", ("head",))]
    descent: Descent


class Heads(Result):
    """The heads against the target's. They are in the order of their matches, with spare ones last."""

    matrix_error: Annotated[
        float, Quantity("‖S − S₀‖² / d, summed over matched heads; an unmatched one meets 0")
    ]
    overlap: Annotated[Real, Quantity("m = Tr SS₀ / d", ("head", "target_head"))]
    second_moment: Annotated[Real, Quantity("q = Tr S² / d", ("head",))]
    value_mixing: Annotated[
        Real, Quantity("c, the weight of a target's value map in a head's", ("target_head", "head"))
    ]
    target_recovery: Annotated[
        Real,
        Quantity("squared cosine of a target and its nearest head, less traces", ("target_head",)),
    ]
    eigenvalues: Annotated[Real, Quantity("eigenvalues, largest first", ("head", "mode"))]
    rank_fraction: Annotated[Real, Quantity("rank of S / d", ("head",))]
    live_heads: Annotated[int, Quantity("heads with more than 0.1% of the largest q")]
    specialisation: Annotated[
        float, Quantity("0 if all heads learn one mixture, 1 if they share out equal targets")
    ]
    branch: Annotated[str, Quantity("specialised or mixed")]


TrainLoss = Annotated[float, Quantity("objective / d²")]


class Measurement(Result):
    """All that is measured on a trained layer."""

    descent: Descent
    errors: Errors
    train_loss: TrainLoss
    heads: Heads
    caveat: Caveat


class Branches(Result):
    """Both kinds of fixed point, with NaN for one that was not found."""

    best_branch: Annotated[str, Quantity("the branch with the lower train loss")]
    specialised_test_error: Annotated[float, Quantity("test error of specialised heads")]
    specialised_train_loss: Annotated[float, Quantity("train loss of specialised heads")]
    mixed_test_error: Annotated[float, Quantity("test error of mixed heads")]
    mixed_train_loss: Annotated[float, Quantity("train loss of mixed heads")]


class Prediction(Result):
    """The theory of one problem, on one branch."""

    converged: Converged
    residual: Residual
    errors: Errors
    train_loss: TrainLoss
    heads: Heads
    range: Range
    value_overfitting: Annotated[
        float, Quantity("test error that learned values add at this d, to first order in 1/d")
    ]
    branches: Branches
    caveat: Caveat


class Comparison(Result):
    """A run against the theory's branches."""

    on_best_branch: Annotated[
        float, Quantity("1 if training reached the branch with the lower train loss, and else 0")
    ]
    branch_test_error: Annotated[
        float, Quantity("predicted test error of the branch that training reached")
    ]


class Thresholds(Result):
    """Values of α at which the minimiser changes; infinite for what never happens."""

    specialisation: Annotated[float, Quantity("α from which the heads are specialised")]
    emergence: Annotated[
        Real, Quantity("α from which a target head is half recovered", ("target_head",))
    ]
