"""The losses of a row of logits. To add one, write its file and name it here."""

from attnlaws._models.attention.outputs.base import Output
from attnlaws._models.attention.outputs.cross_entropy import CrossEntropy
from attnlaws._models.attention.outputs.linear import Linear
from attnlaws._models.attention.outputs.squared import Squared

#: By the values of `loss` and `activation`.
OUTPUTS: dict[tuple[str, str], Output] = {
    ("squared", "softmax"): Squared(),
    ("squared", "linear"): Linear(),
    ("cross_entropy", "softmax"): CrossEntropy(),
}
