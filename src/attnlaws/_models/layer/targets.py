"""Attention's symmetric targets, each with a factor of its own."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from attnlaws._core.settings import Positive, Settings, fold_case
from attnlaws._models.attention.targets.given import GivenTarget
from attnlaws._models.attention.targets.listed import ListedTarget
from attnlaws._models.attention.targets.power_law import PowerLawTarget
from attnlaws._models.attention.targets.wishart import WishartTarget


class Scaled(Settings):
    """S₀ is `scale` times what attention's target draws."""

    scale: Annotated[Positive, Field(ge=1e-6, le=1e3)] = 1.0


class ScaledWishart(Scaled, WishartTarget):
    """A random matrix of a given rank."""


class ScaledPowerLaw(Scaled, PowerLawTarget):
    """A few strong modes, and many weak ones."""


class ScaledListed(Scaled, ListedTarget):
    """The user's eigenvalues."""


class ScaledGiven(Scaled, GivenTarget):
    """The user's matrix."""


_Kinds = ScaledWishart | ScaledPowerLaw | ScaledListed | ScaledGiven


def _scalable(target: Any) -> Any:
    """The target of an `AttentionProblem` serves as it is."""
    if isinstance(target, Settings) and not isinstance(target, Scaled):
        target = target.kept_beside("scale")
    target = fold_case(target)
    if isinstance(target, dict) and target.get("kind") == "product":
        raise ValueError("a product is not symmetric, and a layer's heads are tied; use wishart")
    return target


TargetHead = Annotated[_Kinds, Field(discriminator="kind"), BeforeValidator(_scalable)]
