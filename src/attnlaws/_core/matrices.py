"""Matrices that users give in their settings."""

from collections.abc import Iterator, Sized
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from attnlaws._core.settings import Number
from attnlaws._core.sizes import listed, up_to

#: Parts of a matrix this much smaller than the whole are taken for float32's rounding.
ROUNDING = 1e-6
MOST_ROWS = 2000


def rows_up_to(limit: int) -> BeforeValidator:
    """Let a field take any square of at most `limit` rows."""

    def rows(value: Any) -> Any:
        if isinstance(value, Iterator | range):
            return listed(value, limit)
        if isinstance(value, Sized) and getattr(value, "ndim", None) != 0 and len(value) > limit:
            raise ValueError(f"has {len(value):,} rows; the limit is {limit:,}")
        return listed(value, limit**2)

    return BeforeValidator(rows)


def _square(rows: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    if lengths := {len(row) for row in rows} - {len(rows)}:
        raise ValueError(
            f"must be square, but has {len(rows)} rows and one of {min(lengths)} values"
        )
    return rows


_Row = Annotated[tuple[Number, ...], up_to(MOST_ROWS)]
Square = Annotated[tuple[_Row, ...], rows_up_to(MOST_ROWS), AfterValidator(_square)]
