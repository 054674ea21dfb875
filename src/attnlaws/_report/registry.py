"""The one table of models in this layer."""

from attnlaws._report import attention, checkpoint, curve, embeddings, head, layer, pooling
from attnlaws._report.entries import ModelReport

REPORTS: dict[str, ModelReport] = {
    "attention": attention.REPORT,
    "pooling": pooling.REPORT,
    "layer": layer.REPORT,
    "checkpoint": checkpoint.REPORT,
    "curve": curve.REPORT,
    "embeddings": embeddings.REPORT,
    "head": head.REPORT,
}


def drawing_modules() -> tuple[str, ...]:
    """Return the modules that hold the studies' figures."""
    kinds = (kind for report in REPORTS.values() for kind in report.figures.values())
    return tuple(sorted({f"attnlaws._report.{kind.draw.partition(':')[0]}" for kind in kinds}))
