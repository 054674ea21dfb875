"""The laws of the tokens. To add one, write its file and name it here."""

from attnlaws._models.attention.inputs.base import Isotropic
from attnlaws._models.attention.inputs.gaussian import GivenCovariance, PowerLawCovariance
from attnlaws._models.attention.inputs.table import TokenTable

AnyInputs = Isotropic | PowerLawCovariance | GivenCovariance | TokenTable
ISOTROPIC = Isotropic(kind="isotropic")
