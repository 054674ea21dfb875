"""Runs the analysis that some settings describe, importing only that one."""

from typing import Any

from attnlaws._analyses.settings import AnalysisSettings, CurveSettings, EmbeddingSettings
from attnlaws._files import Table


def analyse(settings: AnalysisSettings) -> tuple[Table, dict[str, Any]]:
    """Return the table of results, and the settings to store with it."""
    if isinstance(settings, CurveSettings):
        from attnlaws._analyses import curves

        return curves.analyse(settings)
    if isinstance(settings, EmbeddingSettings):
        from attnlaws._analyses import embeddings

        return embeddings.analyse(settings)
    from attnlaws._analyses import checkpoint

    return checkpoint.analyse(settings.path)
