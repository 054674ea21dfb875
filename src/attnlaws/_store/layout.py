"""Where everything lies under results/."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from attnlaws._models.methods import AnySimulation
from attnlaws._store.files import read_json
from attnlaws._store.instructions import Instructions, instructions_from
from attnlaws._store.ledger import write_bytes
from attnlaws._store.runs import AnyRun, Run

#: The folder of the methods of each role.
FOLDERS = {"simulation": "runs", "theory": "theory"}
#: The suffixes of a figure's files.
FIGURE_FILES = (".png", ".pdf", ".csv")


@dataclass(frozen=True)
class Store:
    """The layout of one results folder. No result holds a path, so the folder can move."""

    root: Path = Path("results")

    @property
    def work(self) -> Path:
        """Generated data and other files that last only while their batch runs."""
        return self.root / ".work"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.root / "mlartifacts"

    @property
    def sources(self) -> Path:
        """The config that each study was last run from, so that `clean` can spare its results."""
        return self.root / ".sources.json"

    @property
    def timings(self) -> Path:
        return self.root / "logs" / "seconds.tsv"

    def logs(self, figures: Mapping[str, Iterable[str]]) -> list[Path]:
        """Return the logs that are not named by a hash, given each study's figures."""
        names = ["report", "track", "track_runs"]
        for study, own in figures.items():
            names += [f"collect/{study}", f"fit/{study}", *(f"plot/{study}/{name}" for name in own)]
        return [self.root / "logs" / f"{name}.log" for name in names]

    def stored(self, role: str, key: str) -> Path:
        return self.root / FOLDERS[role] / f"{key}.nc"

    def result(self, run: AnyRun) -> Path:
        return self.stored(run.method.role, run.key)

    def trained(self, run: Run[AnySimulation]) -> Path:
        if not run.method.keeps_trained:
            return self.work / "weights" / f"{run.key}.nc"
        return self.root / "weights" / f"{run.method.trained_key(run.problem)}.nc"

    def failure(self, key: str) -> Path:
        return self.root / "failures" / f"{key}.json"

    def study_failure(self, name: str) -> Path:
        """Why a study of the user's own data could not be read."""
        return self.study(name) / "failure.json"

    def plan(self, name: str) -> Path:
        """What a job is to do. The name is a hash of the content, so no other run can change it."""
        return self.root / ".plans" / f"{name}.json"

    def data(self, batch: str) -> Path:
        return self.work / f"{batch}.data"

    def batch_receipt(self, batch: str, stage: str) -> Path:
        return self.root / "batches" / f"{batch}.{stage}"

    def study(self, name: str) -> Path:
        return self.root / "studies" / name

    def summary(self, name: str) -> Path:
        return self.study(name) / "summary.nc"

    def table(self, name: str) -> Path:
        return self.study(name) / "summary.csv"

    def fit(self, name: str) -> Path:
        return self.study(name) / "fit.nc"

    def figure(self, name: str, figure: str) -> Path:
        """A figure's path, without its suffix."""
        return self.study(name) / "figures" / figure

    def view_receipt(self, name: str, view: str) -> Path:
        """The receipt of a study's "summary", its "fit", or a figure."""
        return self.study(name) / ".receipts" / f"{view}.json"

    def figure_receipt(self, name: str, figure: str) -> Path:
        return self.view_receipt(name, f"figure-{figure}")

    def receipt(self, step: str) -> Path:
        """The receipt of a step that covers all studies."""
        return self.root / ".receipts" / f"{step}.json"

    def description(self, name: str) -> Path:
        """A study's axes and the keys of its runs, as last started."""
        return self.study(name) / "study.json"

    def describe(self, study: Instructions) -> None:
        """Write a study's description."""
        write_bytes(self.description(study.name), json.dumps(study.stored()).encode())

    def described(self) -> dict[str, Instructions | None]:
        """Return every study that has been started here by its folder, or None if it is damaged."""
        paths = sorted(self.root.glob("studies/*/study.json"))
        found = ((path.parent.name, read_json(path)) for path in paths)
        return {name: instructions_from(study) for name, study in found if isinstance(study, dict)}

    def descriptions(self) -> list[Instructions]:
        """Return those that can be read."""
        return [study for study in self.described().values() if study]
