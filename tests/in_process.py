"""Runs a config's stages in this process, for tests of results rather than of the workflow."""

from attnlaws import load
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._schedule import stages
from attnlaws._schedule.batches import pack
from attnlaws._store.layout import Store
from attnlaws._summaries.collect import collect
from attnlaws._summaries.fitting import fit_study


def compute(config, folder):
    """Return the store, with every run, summary and fit."""
    store, plan = Store(folder), make_plan(parse_document(config, "test"))
    for batch in pack(plan):
        if batch.role == "theory":
            stages.theory(store, batch.runs)
        else:
            stages.generate(store, batch.runs, store.data(batch.name))
            stages.train(store, batch.runs, store.data(batch.name))
            stages.spectrum(store, batch.runs)
    for name, study in plan.studies.items():
        collect(store, study.instructions)
        if study.study.fit:
            fit_study(load(store.summary(name)), store.fit(name))
    return store
