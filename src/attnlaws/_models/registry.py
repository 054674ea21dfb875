"""The models that a problem can belong to."""

from attnlaws._models.attention.model import Attention
from attnlaws._models.base import AnyModel
from attnlaws._models.layer.model import Layer
from attnlaws._models.pooling.model import Pooling

ATTENTION = Attention()
MODELS: dict[str, AnyModel] = {model.name: model for model in (ATTENTION, Pooling(), Layer())}
