"""The compute-optimal size, from a table of runs."""

from typing import Annotated, Any

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Reading, Result
from attnlaws._scaling.allocation import allocate
from attnlaws._scaling.fit import positive_values
from attnlaws._scaling.results import Allocation


class AllocationAnalysis(Result):
    """The runs, and the best size for each budget."""

    size: Annotated[Real, Quantity("each run's size", ("observation",))]
    compute: Annotated[Real, Quantity("each run's compute", ("observation",))]
    loss: Annotated[Real, Quantity("each run's loss", ("observation",))]
    found: Allocation
    reading: Reading


def allocate_arrays(size: Any, compute: Any, loss: Any) -> AllocationAnalysis:
    """Analyse one value of each for every run."""
    given = {"size": size, "compute": compute, "loss": loss}
    size, compute, loss = (positive_values(values, name) for name, values in given.items())
    if not size.size == compute.size == loss.size or not size.size:
        raise ValueError(
            f"size, compute and loss need a value for each run, "
            f"but have {size.size}, {compute.size} and {loss.size}"
        )
    found = allocate(size, compute, loss)
    reading = (
        "Not identified: fewer than three budgets have a minimum, and for the two-variable "
        f"law, {found.reason}."
    )
    if found.identified:
        interval = f"95% interval {found.size_exponent_low:.3g} to {found.size_exponent_high:.3g}"
        reading = (
            f"The best size is {found.size_factor:.3g}·compute^p, with the size exponent "
            f"p = {found.size_exponent:.4g} ({interval}), from {found.method}.\n"
            f"At the largest budget, {found.budget[-1]:.3g}, it is {found.best_size[-1]:.3g}, "
            f"with the loss {found.best_loss[-1]:.4g}."
        )
    return AllocationAnalysis(size=size, compute=compute, loss=loss, found=found, reading=reading)
