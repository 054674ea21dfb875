"""Each new part trains onto its own theory, and not onto that of the part beside it."""

import numpy as np
import pytest
from agreement import assert_agree, miss, runs
from problems import attention, power_law, product, untied, wishart

from attnlaws import predict

STEPS = [2] * 10 + [1] * 20 + [0] * 70
TURNS = np.linalg.qr(np.random.default_rng(0).standard_normal((2, 100, 100)))[0]
SKEW = {"kind": "matrix", "values": TURNS[0] * STEPS @ TURNS[1]}
BLOCK = {"kind": "matrix", "values": np.diag([0] * 20 + [2] * 30 + [0] * 50)}
COVARIANCE = {"kind": "covariance", "values": np.repeat([1.8, 0.2], 50)}
TIED = {"tokens": 4, "noise": 0.2}
#: A problem, and what turns it into its neighbour.
PARTS = {
    "untied": (untied(0.2, target=wishart(0.5)), {"head": "tied"}),
    "product": (untied(0.3), {"target": wishart(0.2)}),
    "untied, narrow": (untied(0.3, 0.02, width_ratio=0.25), {"width_ratio": 1}),
    "untied, direct": (untied(0.3, 0.05, parametrization="direct"), {"weight_decay": 0.1}),
    "untied, listed": (
        untied(0.3, 0.02, target={"kind": "spectrum", "eigenvalues": STEPS}),
        {"head": "tied"},
    ),
    "given matrix": (untied(0.3, 0.02, target=SKEW), {"target": product(0.3)}),
    "causal": (attention(0.1, 0.01, mask="causal", **TIED), {"mask": "strict"}),
    "strict": (attention(0.2, 0.01, mask="strict", **TIED), {"mask": "causal"}),
    "long": (untied(0.012, tokens=32), {"tokens": 24}),
    "power-law inputs": (
        attention(0.3, 0.05, target=BLOCK, inputs=power_law(0.5)),
        {"inputs": "isotropic"},
    ),
    "covariance": (
        attention(0.2, 0.05, mask="causal", target=BLOCK, inputs=COVARIANCE, **TIED),
        {"inputs": "isotropic"},
    ),
    "optimal width": (untied(0.3, 0.02, width_ratio="optimal"), {"width_ratio": 1}),
}
NAMES = ("test_error", "matrix_error", "second_moment", "rank_fraction", "train_loss")


def assert_only_its_own(trained, own, neighbour):
    assert trained.converged.all()
    assert all("anywhere from" in reason for reason in own.caveat.item().split("; ") if reason)
    for name in NAMES:
        assert_agree(trained, own, name)
    assert abs(trained.eigenvalues.mean("repeat") - own.eigenvalues).mean() < 0.015
    assert max(miss(trained, neighbour, name) for name in NAMES) > 1


@pytest.mark.parametrize(
    "part",
    [pytest.param(p, marks=[pytest.mark.slow] * (p in ("long", "optimal width"))) for p in PARTS],
)
def test_part(part):
    problem, change = PARTS[part]
    assert_only_its_own(runs(problem), predict(problem), predict(problem.replace(**change)))


@pytest.mark.parametrize("head", [{"head": "untied"}, {"head": "tied", "mask": "causal"}])
def test_strong_modes_in_rows(head):
    problem = untied(0.15, 0.1, target=power_law(1), **head)
    trained, own = runs(problem), predict(problem)
    assert_only_its_own(trained, own, predict(problem, strong_modes=0))
    for name in ("error_floor", "underfitting", "approximation"):
        assert_agree(trained, own, name)
    assert abs(trained.mode_overlaps.mean("repeat") - own.mode_overlaps)[:3].max() < 0.04


def test_table(tmp_path):
    signs = np.random.default_rng(0).choice([-1.0, 1], (20_000, 100))
    np.save(path := tmp_path / "tokens.npy", 3 + signs * COVARIANCE["values"] ** 0.5)
    inputs = {"kind": "table", "path": path}
    problem = attention(0.3, 0.05, mask="strict", target=BLOCK, inputs=inputs, **TIED)
    neighbour = predict(problem.replace(inputs="isotropic"))
    assert_only_its_own(runs(problem), predict(problem), neighbour)
    assert "self logit" in predict(problem.replace(mask="causal")).caveat.item()


def test_tight_clusters_and_long_tied_sequences_carry_a_caveat(tmp_path):
    rng = np.random.default_rng(0)
    for spread, marked in ((0.01, True), (30, False)):
        rows = 40**0.5 * np.eye(40).repeat(75, 0) + spread * rng.standard_normal((3000, 40))
        np.save(path := tmp_path / f"{spread}.npy", rows / rows.std())
        inputs = {"kind": "table", "path": path}
        problem = attention(1, 0.05, dim=40, mask="strict", inputs=inputs, **TIED)
        assert ("close together" in predict(problem).caveat.item()) == marked
    long = attention(0.07, 0.05, dim=80, mask="causal", tokens=24)
    assert "24 tokens are too many" in predict(long).caveat.item()
