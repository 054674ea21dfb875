"""The jobs that a config asks for, and whether the output of each is still right.

The graph is the same whatever is stored, and Snakemake decides what to run. This adds the one check
that Snakemake cannot make: that of each output's content against its receipt.
"""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from attnlaws._config.plan import Plan
from attnlaws._config.released import with_released_runs
from attnlaws._core.settings import digest
from attnlaws._schedule.batches import Batch, pack
from attnlaws._schedule.forcing import OUTPUTS, trains_again
from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._store.receipts import Receipts


class Workload:
    """A plan's batches and views. `tracking` identifies where MLflow's runs go."""

    def __init__(self, plan: Plan, store: Store, tracking: str = "") -> None:
        plan = with_released_runs(plan, store)
        self.plan, self.store, self.receipts = plan, store, Receipts(store)
        self.batches = {batch.name: batch for batch in pack(plan)}
        #: The name of each study's plan, which changes with all that its views depend on.
        self.identities = {name: digest(plan.instructions(name).stored()) for name in plan.studies}
        self.identity = digest(list(self.identities.values()))
        self.tracking = digest([self.identity, tracking])
        self._verdicts: dict[Path, bool] = {}

    def write_plans(self) -> None:
        """Write the jobs' instructions."""
        for name, batch in self.batches.items():
            files.write_json(self.store.plan(name), [run.settings() for run in batch.runs])
        for name, identity in self.identities.items():
            files.write_json(self.store.plan(identity), self.plan.instructions(name).stored())

    def studies_asked(self, targets: Iterable[str]) -> list[str]:
        """Return the studies whose files are among Snakemake's targets, or else all."""
        folders = {folder for target in targets for folder in Path(target).parents}
        studies = list(self.plan.studies)
        return [name for name in studies if self.store.study(name) in folders] or studies

    def batch_receipts(self, batch: Batch) -> list[Path]:
        """Return the receipts of a batch's stages, in order. Generated data have none."""
        stages = [stage for stage in batch.runs[0].method.stages if stage != "generate"]
        return [self.store.batch_receipt(batch.name, OUTPUTS[stage]) for stage in stages]

    def batches_of(self, study: str) -> list[Batch]:
        return [batch for batch in self.batches.values() if study in batch.studies]

    def views(self, name: str) -> list[Path]:
        """Return the files of a study's summary, its fit and its figures."""
        study, store = self.plan.studies[name], self.store
        stems = [store.figure(name, figure) for figure in study.figures]
        figures = [
            stem.with_suffix(suffix) for stem in stems for suffix in (".png", ".pdf", ".csv")
        ]
        fit = [store.fit(name)] if study.study.fit else []
        return [store.summary(name), store.table(name), *fit, *figures]

    def view_receipts(self, name: str) -> list[Path]:
        """Return the receipts of a study's summary, its fit and its figures."""
        study = self.plan.studies[name]
        kinds = ["summary", "fit"] if study.study.fit else ["summary"]
        views = [self.store.view_receipt(name, kind) for kind in kinds]
        return views + [self.store.figure_receipt(name, figure) for figure in study.figures]

    @cached_property
    def expected(self) -> dict[Path, str]:
        """Every receipt, with the identity that it must have."""
        found = {path: name for name, b in self.batches.items() for path in self.batch_receipts(b)}
        for name, identity in self.identities.items():
            found |= dict.fromkeys(self.view_receipts(name), identity)
        found[self.store.receipt("report")] = self.identity
        return found | {self.store.receipt("track"): self.tracking}

    def is_current(self, receipt: Path) -> bool:
        """Tell whether a job's outputs are those that it would write now."""
        if receipt not in self._verdicts:
            self._verdicts[receipt] = self.receipts.holds(receipt, self.expected[receipt])
        return self._verdicts[receipt]

    def is_done(self, batch: Batch) -> bool:
        return all(map(self.is_current, self.batch_receipts(batch)))

    def needs_data(self, name: str) -> bool:
        """Tell whether a batch of simulations must start from the beginning."""
        batch = self.batches[name]
        return not self.is_done(batch) or trains_again(
            self.store, name, batch.runs[0].method.keeps_trained
        )

    def failure(self, name: str) -> str:
        """Return why a study's own data could not be read as they are now, or nothing."""
        match files.read_json(self.store.study_failure(name)):
            case {"digest": made_for, "reason": str(reason)}:
                return reason if made_for == self.plan.instructions(name).digest else ""
        return ""

    def troubles(self, name: str) -> list[str]:
        """Return what failed or did not converge when a study's views were last made."""
        if reason := self.failure(name):
            return [f"failed: {reason}"]
        found = filter(None, map(self.receipts.read, self.view_receipts(name)))
        return [text for r in found if r.identity == self.identities[name] for text in r.troubles]
