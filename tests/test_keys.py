"""A key that changes has users' results computed again. stored/keys.json has those of 5142ca8."""

import json
from contextlib import chdir

import pytest
from project import CHECKOUT

from attnlaws._config.plan import make_plan
from attnlaws._config.reading import read_document
from attnlaws._store.layout import Store

STORED = CHECKOUT / "tests/stored"
PINNED = json.loads((STORED / "keys.json").read_text())
#: Since then, attention's theory has gained its range and its test set is drawn in another way.
#: Only the runs whose algorithm depended on `max_steps` have other weights.
RETRAINED = {"attention costly_and_short": {"trained"}}


@pytest.fixture(scope="module")
def keys():
    with chdir(CHECKOUT):
        plan = make_plan(read_document(STORED / "keys.yaml"))
    return {
        f"{name} {case}": {
            "theory": theory.key,
            "trained": Store().trained(run).stem,
            "measured": run.key,
        }
        for name, study in plan.studies.items()
        for case, theory, (run,) in zip(
            study.axes["case"], study.theory, study.simulations, strict=True
        )
    }


@pytest.mark.parametrize("case", PINNED)
def test_only_corrected_results_have_new_keys(case, keys):
    changed = {stage for stage, key in PINNED[case].items() if keys[case][stage] != key}
    revised = {"theory", "measured"} if not case.startswith("pooling") else set()
    assert changed == revised | RETRAINED.get(case, set())
