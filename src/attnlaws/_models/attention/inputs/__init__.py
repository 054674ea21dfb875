"""The laws of the tokens. To add one, write its file and name it here."""

from attnlaws._models.attention.inputs.base import Isotropic
from attnlaws._models.attention.inputs.gaussian import GivenCovariance, PowerLawCovariance
from attnlaws._models.attention.inputs.sequences import TokenSequences
from attnlaws._models.attention.inputs.table import TokenTable

AnyInputs = Isotropic | PowerLawCovariance | GivenCovariance | TokenTable | TokenSequences
ISOTROPIC = Isotropic(kind="isotropic")
