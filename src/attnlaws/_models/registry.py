"""The models that a problem can belong to."""

from attnlaws._models.attention.model import Attention
from attnlaws._models.base import Model
from attnlaws._models.pooling.model import Pooling

ATTENTION = Attention()
MODELS: dict[str, Model] = {model.name: model for model in (ATTENTION, Pooling())}
