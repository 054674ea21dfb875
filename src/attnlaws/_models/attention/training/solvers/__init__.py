"""The ways to train a head. To add one, write its file and name it here."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from attnlaws._models.attention.training.solvers.adam import adam_solver
from attnlaws._models.attention.training.solvers.amp import MessagePassing
from attnlaws._models.attention.training.solvers.base import Solver
from attnlaws._models.attention.training.solvers.budget import BudgetAdamW, BudgetMuon, BudgetSgd
from attnlaws._models.attention.training.solvers.lbfgs import Lbfgs

if TYPE_CHECKING:
    from attnlaws._models.attention.training.settings import Training

#: By the value of `solver`.
SOLVERS: dict[str, Callable[["Training"], Solver]] = {
    "adam": adam_solver,
    "lbfgs": Lbfgs,
    "amp": MessagePassing,
    "adamw": BudgetAdamW,
    "sgd": BudgetSgd,
    "muon": BudgetMuon,
}
