"""`plot`. It stands apart from the other public functions, which know nothing of studies."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from attnlaws._core.settings import fold_case

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

Names = str | Sequence[str] | None


def _listed(names: Names, role: str) -> list[str] | None:
    listed = [names] if isinstance(names, str) else names
    if listed is None or (
        isinstance(listed, list | tuple) and all(isinstance(n, str) for n in listed)
    ):
        return None if listed is None else list(listed)
    raise ValueError(f"{role} must be the name of a variable, not {type(names).__name__}")


def plot(
    result: "xr.Dataset",
    figure: str | None = None,
    *,
    x: str | None = None,
    y: Names = None,
    by: Names = None,
) -> "Figure":
    """Return a matplotlib figure of a result of any function here, or of `load`.

    Args:
        result: what to draw. With no other argument, it gets its most telling figure.
        figure: the name of another of its figures, as in a study's `figures`.
        x, y: variables to draw against each other; a list for y gives several panels. In a
            study's summary, the theory is drawn as lines and the runs as means with their error.
        by: the dimensions that get a colour for each value. Any others then get panels.
    """
    import xarray as xr

    from attnlaws._report.any_result import chosen_figure, named_figure
    from attnlaws._report.figures import styled

    if not isinstance(result, xr.Dataset):
        raise ValueError(
            f"result must be an xarray.Dataset, not {type(result).__name__}; `load` opens a file"
        )
    if not isinstance(x, str | None) or not isinstance(figure, str | None):
        raise ValueError("figure and x must each be one name")
    ys, colours = _listed(y, "y"), _listed(by, "by")
    if (x, ys, colours) == (None, None, None):
        return styled(lambda: named_figure(result, fold_case(figure)))
    if figure is not None:
        raise ValueError("name either a figure, or x, y and by")
    return styled(lambda: chosen_figure(result, x, ys, colours))
