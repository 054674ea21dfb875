"""What every analysis takes, as a command or as a study."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from attnlaws._core.settings import Settings

Name = Annotated[str, Field(min_length=1)]


class AnalysisSettings(Settings):
    """An analysis of the file or folder at `path`."""

    path: Any
    #: Raise this when a change alters the results, so that stored ones are computed again.
    numerics: ClassVar[int] = 1

    def inputs(self) -> list[Path]:
        """Return the local files that the result depends on."""
        return [Path(self.path).expanduser()]
