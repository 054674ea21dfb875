"""What every model's problem can do: be changed by the names that a study's axes have."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeVar

from pydantic import ModelWrapValidatorHandler, ValidationError, ValidationInfo, model_validator

from attnlaws._core.settings import Positive, Settings, assign
from attnlaws._core.validation import Document, Origin, Place, name_unknown_keys, validate


class ProblemSettings(Settings):
    """The settings that a model's theory and its simulation share."""

    #: Keys that may be given in place of `sample_ratio`.
    ratio_units: ClassVar[tuple[str, ...]] = ()
    #: Fields that may hold long lists of numbers, as pydantic's `exclude` names them.
    long_fields: ClassVar[dict[str, Any]] = {}

    def per_sample_ratio(self, unit: str) -> float:
        """Return the value of one of `ratio_units` at a `sample_ratio` of 1."""
        raise KeyError(unit)

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some settings changed.

        A name is a field, a dotted path as in `**{"target.rank_ratio": 0.2}`, or, for attention,
        `samples_per_dim` or `scaled_sample_ratio`.
        """
        kind = type(self)
        return validate_problem(kind, changed(kind, dict(self), changes), Document("replace", None))

    @model_validator(mode="wrap")
    @classmethod
    def _naming_keys(
        cls, given: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        """A document words its own faults. A call of the class gets the same words here."""
        try:
            return handler(given)
        except ValidationError as error:
            if info.context is None and (unknown := name_unknown_keys(cls, given, error)):
                raise ValueError(unknown) from None
            raise


Kind = TypeVar("Kind", bound=ProblemSettings)


class _InUnits(Settings):
    amounts: dict[str, Positive]


def changed(
    kind: type[ProblemSettings], values: dict[str, Any], changes: Mapping[str, Any]
) -> dict[str, Any]:
    """Set dotted paths in their order. A number of samples in any unit replaces the earlier one."""
    if changes.keys() & (sample_keys := {"sample_ratio", *kind.ratio_units}):
        values = {key: value for key, value in values.items() if key not in sample_keys}
    for path, value in changes.items():
        values = assign(values, path, value)
    return values


def amounts_in_units(
    kind: type[ProblemSettings], values: Mapping[str, Any], document: Document, origin: Origin
) -> dict[str, float]:
    """Return those of `ratio_units` that are given, as numbers."""
    if not (given := {unit: values[unit] for unit in kind.ratio_units if unit in values}):
        return {}
    if len(given) > 1 or "sample_ratio" in values:
        raise document.error(origin((next(iter(given)),)), "the number of samples is given twice")
    return validate(_InUnits, {"amounts": given}, document, lambda at: origin(at[1:])).amounts


def validate_problem(
    kind: type[Kind],
    values: dict[str, Any],
    document: Document,
    origin: Origin = lambda place: place,
) -> Kind:
    """Return a problem whose number of samples may be given in another unit."""
    for unit, amount in amounts_in_units(kind, values, document, origin).items():

        def as_given(place: Place, unit: str = unit) -> Place:
            return origin((unit,) if place == ("sample_ratio",) else place)

        others = {key: value for key, value in values.items() if key != unit}
        at_one = validate(kind, others | {"sample_ratio": 1}, document, origin, kind.ratio_units)
        ratio = float(f"{amount / at_one.per_sample_ratio(unit):.12g}")
        return validate(kind, dict(at_one) | {"sample_ratio": ratio}, document, as_given)
    return validate(kind, values, document, origin, kind.ratio_units)
