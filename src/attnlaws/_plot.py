"""`plot`. It stands apart from the other public functions, which know nothing of studies."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from attnlaws._core.machine import check_room
from attnlaws._core.settings import fold_case
from attnlaws._core.sizes import check_size

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

Names = str | Sequence[str] | None
_MOST_NAMES, _LONGEST_NAME, _LONGEST_DIMENSION = 100, 1000, 10**7


def _listed(names: Names, role: str) -> list[str] | None:
    check_size(names, _MOST_NAMES, role)
    listed = [names] if isinstance(names, str) else names
    if listed is None or (
        isinstance(listed, list | tuple) and all(isinstance(n, str) for n in listed)
    ):
        return None if listed is None else list(listed)
    raise ValueError(f"{role} must be the name of a variable, not {type(names).__name__}")


def _check_extent(result: "xr.Dataset", names: Sequence[str | None]) -> None:
    if max(len(name or "") for name in names) > _LONGEST_NAME:
        raise ValueError(f"a name is too long; the limit is {_LONGEST_NAME:,} letters")
    for dim, size in result.sizes.items():
        if size > _LONGEST_DIMENSION:
            raise ValueError(
                f"result has {size:,} values along {dim}; the limit is {_LONGEST_DIMENSION:,}"
            )
    check_room("a figure of this result", result.nbytes)


def plot(
    result: "xr.Dataset",
    figure: str | None = None,
    *,
    x: str | None = None,
    y: Names = None,
    by: Names = None,
    color: str | None = None,
) -> "Figure":
    """Return a matplotlib figure of a result of any function here, or of `load`.

    Args:
        result: what to draw. With no other argument, it gets its most telling figure.
        figure: the name of another of its figures, as in a study's `figures`.
        x, y: variables to draw against each other; a list for y gives several panels. In a
            study's summary, the theory is drawn as lines and the runs as means with their error.
        by: the dimensions that get a colour for each value. Any others then get panels.
        color: a variable to draw as a heat map over the dimensions x and y. In a summary, the
            theory fills the cells and the runs are dots on them.
    """
    import xarray as xr

    if not isinstance(result, xr.Dataset):
        raise ValueError(
            f"result must be an xarray.Dataset, not {type(result).__name__}; `load` opens a file"
        )
    if not all(isinstance(name, str | None) for name in (figure, x, color)):
        raise ValueError("figure, x and color must each be one name")
    ys, colours = _listed(y, "y"), _listed(by, "by")
    _check_extent(result, [figure, x, color, *(ys or ()), *(colours or ())])

    from attnlaws._report.any_result import chosen_figure, map_figure, named_figure
    from attnlaws._report.figures import styled

    if (x, ys, colours, color) == (None, None, None, None):
        return styled(lambda: named_figure(result, fold_case(figure)))
    if figure is not None:
        raise ValueError("name either a figure, or x, y and by or color")
    if color is not None:
        if colours is not None:
            raise ValueError("a heat map takes no by; its other dimensions get panels")
        return styled(lambda: map_figure(result, x, ys, color))
    return styled(lambda: chosen_figure(result, x, ys, colours))
