"""The models that a study can name."""

from attnlaws._studies.models.attention import Attention
from attnlaws._studies.models.base import Cost, Model
from attnlaws._studies.models.pooling import Pooling

MODELS: dict[str, Model] = {model.name: model for model in (Attention(), Pooling())}

__all__ = ["MODELS", "Cost", "Model"]
