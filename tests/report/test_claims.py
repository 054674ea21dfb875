"""The table must be able to fail, and in the right rows."""

import pytest
from in_process import compute

from attnlaws._readers.results import read
from attnlaws._report.claims import check_claims
from attnlaws._report.claims.evidence import Evidence

CONFIG = """
studies:
  trained: &trained
    model: attention
    problem: {dim: 100, sample_ratio: 0.2, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.5,
              weight_decay: 0.01}
    repeats: 8
  stopped early: {<<: *trained, training: {tolerance: 10}}
  cut short: {<<: *trained, training: {max_steps: 10}}
  too few: {<<: *trained, repeats: 7}
  pooled:
    model: pooling
    problem: {dim: 600, vocabulary: 1200, samples: 2400, length: 10, signal: 2.5,
              positions: {kind: prefix, length: 3, correlation: 1}}
    sweep: {pooling: [optimal, {kind: causal_attention}, mean]}
    repeats: 8
"""
TEST_ERROR = "The test error is the predicted one (Wishart targets)"
ADAM = "Adam converges, to the predicted m and q"
SPECTRUM = "The singular values follow the predicted spectrum"
TRAINED_ROWS = {
    TEST_ERROR,
    ADAM,
    SPECTRUM,
    "The train loss is the predicted one (Wishart targets)",
    "The rank collapses to the predicted fraction",
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return compute(CONFIG, tmp_path_factory.mktemp("claims"))


def verdicts(store, study, **factors):
    stored = read(store.summary(study))
    summary, settings = stored.arrays, stored.settings
    evidence = Evidence()
    evidence.add(
        summary | {name: summary[name] * factor for name, factor in factors.items()}, settings, None
    )
    rows = check_claims(evidence)
    return (
        {row.claim.statement for row in rows if row.verdict == verdict}
        for verdict in ("holds", "fails")
    )


def test_the_table_fails_in_exactly_the_rows_that_a_fault_touches(store):
    assert list(verdicts(store, "trained")) == [TRAINED_ROWS, set()]
    assert list(verdicts(store, "too few")) == [set(), set()]
    for wrong, row in (("test_error", TEST_ERROR), ("overlap", ADAM), ("eigenvalues", SPECTRUM)):
        assert list(verdicts(store, "trained", **{f"theory_{wrong}": 1.2})) == [
            TRAINED_ROWS - {row},
            {row},
        ]
    for undertrained in ("stopped early", "cut short"):
        assert list(verdicts(store, undertrained)) == [set(), TRAINED_ROWS]

    holds, fails = verdicts(store, "pooled")
    assert (len(holds), fails) == (8, set())
    assert list(verdicts(store, "pooled", theory_top_eigenvalue=1.1))[1] == {
        "The outlier lies where predicted"
    }
    assert list(verdicts(store, "pooled", theory_weights=1.05))[1] == {
        "Strict causal attention pools with harmonic weights"
    }
