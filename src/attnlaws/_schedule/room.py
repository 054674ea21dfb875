"""Makes room for a run's outputs. Snakemake deletes whatever lies where a job is about to write."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from attnlaws._analyses.registry import ANALYSES
from attnlaws._schedule.workload import Workload
from attnlaws._store import timings
from attnlaws._store.damage import set_aside
from attnlaws._store.instructions import Instructions
from attnlaws._store.layout import Store
from attnlaws._store.ownership import Inputs, Standing, is_scratch, refuse_to_replace, standing


def _written_for(work: Workload, name: str) -> list[Path]:
    return [*work.views(name), work.store.description(name), work.store.study_failure(name)]


def _described_inputs(study: Instructions) -> list[Path]:
    with suppress(LookupError, ValueError):  # A simulation, or a description that is damaged.
        return ANALYSES[study.model].settings(**study.config["problem"]).inputs()
    return []


def read_by(loads: Iterable[Workload], descriptions: Iterable[Instructions]) -> list[Path]:
    """Return the files that the studies of some configs read, and those of some stored studies."""
    planned = (path for work in loads for s in work.plan.studies.values() for path in s.inputs())
    return [*planned, *(path for study in descriptions for path in _described_inputs(study))]


def _foreign(work: Workload) -> Iterator[Path]:
    store, studies = work.store, work.plan.studies
    outputs = [store.report, *store.logs({name: study.figures for name, study in studies.items()})]
    outputs += [path for name in studies for path in _written_for(work, name)]
    yield from (path for path in outputs if standing(path) is Standing.FOREIGN)
    for name in work.batches:
        yield from (path for path in store.data(name).glob("*") if not is_scratch(store.work, path))
    if timings.is_foreign(store):
        yield store.timings


def refuse_if_taken(work: Workload) -> None:
    """Raise a ValueError if a job would replace a user's file, or a study its own input."""
    for name, study in work.plan.studies.items():
        inputs = Inputs(study.inputs())
        own = [path for path in [*_written_for(work, name), work.store.report] if path in inputs]
        refuse_to_replace(own, f"which the study {name} reads", "move that, or rename the study")
    remedy = "move what is yours out of the way, or run in another folder"
    refuse_to_replace(list(_foreign(work)), "which attnlaws did not write", remedy)


def _dropped(work: Workload, name: str) -> Iterator[Path]:
    store, wanted = work.store, set(work.views(name))
    for path in (store.fit(name), *store.study(name).glob("figures/[!.]*")):
        if path not in wanted and not path.is_symlink() and standing(path) is Standing.OURS:
            yield path


def make_room(work: Workload, studies: Iterable[str]) -> None:
    """Set aside the views that have changed, and remove those that some studies no longer have."""
    store, studies = work.store, list(studies)
    for path in (store.report, *(path for name in studies for path in _written_for(work, name))):
        if standing(path) is Standing.CHANGED:
            set_aside(path, f"{path} is damaged or edited: it is not as it was written")
    if dropped := [path for name in studies for path in _dropped(work, name)]:
        others = [study for study in store.descriptions() if study.name not in studies]
        inputs = Inputs(read_by([work], others))
        for path in dropped:
            if path not in inputs:
                path.unlink()


def clear_scratch(store: Store, keep: set[Path]) -> None:
    """Remove the generated data that no batch in `keep` needs."""
    for folder in set(store.work.glob("*/")) - keep:
        for path in folder.glob("*"):
            if is_scratch(store.work, path):
                path.unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()
