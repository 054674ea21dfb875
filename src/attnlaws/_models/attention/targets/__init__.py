"""The laws of the target S₀. To add one, write its file and name it here."""

from attnlaws._models.attention.targets.given import GivenTarget
from attnlaws._models.attention.targets.listed import ListedTarget
from attnlaws._models.attention.targets.power_law import PowerLawTarget
from attnlaws._models.attention.targets.product import ProductTarget
from attnlaws._models.attention.targets.wishart import WishartTarget

AnyTarget = WishartTarget | PowerLawTarget | ListedTarget | ProductTarget | GivenTarget
