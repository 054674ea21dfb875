"""Where everything lies under results/."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from attnlaws._files import is_whole, read_json
from attnlaws._studies.runs import Run, digest


@dataclass(frozen=True)
class Store:
    """The layout of one results folder. No stored file holds a path, so the folder can move."""

    root: Path = Path("results")

    @property
    def work(self) -> Path:
        """Manifests, markers and generated data. They last for one invocation."""
        return self.root / ".work"

    @property
    def database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.root / "mlartifacts"

    @property
    def tracked(self) -> Path:
        """What the last complete sync put into MLflow."""
        return self.root / ".tracked.json"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    def report_mark(self, studies: Sequence[str]) -> str:
        """Return the last line of a report that shows these studies as they now stand."""
        return f"<!-- {digest([(name, read_json(self.stamp(name))) for name in studies])} -->"

    def is_reported(self, studies: Sequence[str]) -> bool:
        """Tell whether the report is whole and up to date."""
        return self.report.is_file() and self.report.read_bytes().endswith(
            self.report_mark(studies).encode()
        )

    def simulation(self, key: str) -> Path:
        return self.root / "runs" / f"{key}.nc"

    def theory(self, key: str) -> Path:
        return self.root / "theory" / f"{key}.nc"

    def result(self, run: Run) -> Path:
        return self.theory(run.key) if run.seed is None else self.simulation(run.key)

    def trained(self, run: Run) -> Path:
        folder = self.root if run.model.keeps_trained else self.work
        return folder / "weights" / f"{run.trained_key}.nc"

    def failure(self, key: str) -> Path:
        return self.root / "failures" / f"{key}.json"

    def manifest(self, batch: str) -> Path:
        return self.work / f"{batch}.json"

    def study(self, name: str) -> Path:
        return self.root / "studies" / name

    def description(self, name: str) -> Path:
        """A study's axes and the keys of its runs."""
        return self.study(name) / "study.json"

    def stamp(self, name: str) -> Path:
        """Written when a study's summary, fit and figures are all done; it lists those files."""
        return self.study(name) / ".done.json"

    def descriptions(self) -> list[dict[str, Any]]:
        """Return the description of every study that has been started here."""
        found = (read_json(path) for path in sorted(self.root.glob("studies/*/study.json")))
        return [description for description in found if description]

    def is_current(self, name: str, wanted: str) -> bool:
        """Tell whether a study's summary, fit and figures are whole and show these very runs."""
        stamp, description = read_json(self.stamp(name)), read_json(self.description(name))
        if not (stamp and description and stamp["digest"] == description["digest"] == wanted):
            return False
        files = {self.study(name) / file: size for file, size in stamp["files"].items()}
        return all(
            is_whole(path)
            if path.suffix == ".nc"
            else path.is_file() and path.stat().st_size == size
            for path, size in files.items()
        )
