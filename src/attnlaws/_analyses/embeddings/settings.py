"""What the analysis of embeddings takes."""

from pathlib import Path
from typing import ClassVar

from attnlaws._analyses.settings import AnalysisSettings, Name
from attnlaws._readers.embeddings import files_in


class EmbeddingSettings(AnalysisSettings):
    """The mask, the labels and the token ids may be with the embeddings, or in files of their own."""

    path: Name
    mask: str | None = None
    labels: str | None = None
    token_ids: str | None = None
    numerics: ClassVar[int] = 3

    def paths(self) -> dict[str, Path]:
        """Return the files and folders that are named, by their setting."""
        return {name: Path(path).expanduser() for name, path in self if path}

    def inputs(self) -> list[Path]:
        return [file for path in self.paths().values() for file in files_in(path) or [path]]
