"""The analyses that a command or a study can name. Planning imports only their settings."""

from importlib import import_module
from typing import NamedTuple

from attnlaws._analyses.checkpoint.settings import CheckpointSettings
from attnlaws._analyses.curves.settings import CurveSettings
from attnlaws._analyses.embeddings.settings import EmbeddingSettings
from attnlaws._analyses.head.settings import HeadSettings
from attnlaws._analyses.settings import AnalysisSettings
from attnlaws._readers.results import Stored


class Analysis(NamedTuple):
    """What an analysis takes, and the module whose `analyse` carries it out."""

    settings: type[AnalysisSettings]
    module: str
    #: The dimensions that summary.csv has a row for.
    rows: tuple[str, ...]

    def run(self, settings: AnalysisSettings) -> Stored:
        """Return the results and the settings to store with them."""
        return import_module(f"attnlaws._analyses.{self.module}").analyse(settings)


ANALYSES = {
    "checkpoint": Analysis(
        CheckpointSettings, "checkpoint.analysis", ("checkpoint", "layer", "head")
    ),
    "curve": Analysis(CurveSettings, "curves.logs", ("group", "variable")),
    "embeddings": Analysis(EmbeddingSettings, "embeddings.analysis", ("pooling",)),
    "head": Analysis(HeadSettings, "head.analysis", ("rung", "sequences")),
}
