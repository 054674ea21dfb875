"""Training depends neither on one processor's rounding nor on how the process has set torch up."""

from itertools import count, islice
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from problems import attention

from attnlaws import simulate
from attnlaws._models.attention.training import multipliers, run
from attnlaws._models.attention.training.lbfgs import lbfgs
from attnlaws._models.pooling import simulation

LBFGS = {"solver": "lbfgs", "test_samples": 100}
PROBLEM = attention(0.3, 0.01, dim=16)
BACKENDS = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul


@pytest.mark.parametrize("first", [0, 1, 4])
def test_a_singular_matrix_leaves_the_run_to_plain_lbfgs(first, monkeypatch):
    problem = attention(0.04, 1e-4, dim=30, tokens=3)
    expected, inverses, calls = simulate(problem, training=LBFGS), multipliers._inverses, count()

    def singular(matrices):
        if next(calls) >= first:
            matrices[0, :, :, 0] = 1
        return inverses(matrices)

    monkeypatch.setattr(multipliers, "_inverses", singular)
    result = simulate(problem, training=LBFGS)
    assert next(calls) == first + 1
    assert result.converged
    assert result.train_loss == pytest.approx(expected.train_loss.item(), rel=1e-3)


def test_a_direction_that_rounding_turned_uphill_ends_the_search():
    class Flat:
        def __call__(self, variable):
            return SimpleNamespace(value=1.0, scale=1.0), torch.ones(3)

        def preconditioner(self, variable, scale):
            return lambda direction: -direction

    assert len(list(islice(lbfgs(Flat(), torch.zeros(3)), 100))) < 100


def test_a_failed_factorisation_is_named_as_divergence(monkeypatch):
    cholesky = torch.linalg.cholesky
    monkeypatch.setattr(torch.linalg, "cholesky", lambda gram: cholesky(0 * gram))
    with pytest.raises(FloatingPointError, match=r"lbfgs diverged.*float32"):
        simulate(PROBLEM, training=LBFGS)


def test_a_ridge_below_rounding_gives_the_shortest_classifier():
    found = simulation._ridge_solution(np.ones((2, 2)), 1e-30, np.ones(2))
    assert found == pytest.approx([0.5, 0.5])


def precisions():
    return [backend.fp32_precision for backend in BACKENDS]


@pytest.fixture
def torch_defaults():
    yield
    torch.set_float32_matmul_precision("highest")
    for backend in (torch.backends, *BACKENDS):
        backend.fp32_precision = "none"


SWITCHES = {
    "high": lambda: torch.set_float32_matmul_precision("high"),
    "medium": lambda: torch.set_float32_matmul_precision("medium"),
    "allow_tf32": lambda: setattr(BACKENDS[0], "allow_tf32", True),
    "one backend": lambda: setattr(BACKENDS[0], "fp32_precision", "tf32"),
    "all backends": lambda: setattr(torch.backends, "fp32_precision", "tf32"),
}


@pytest.mark.usefixtures("torch_defaults")
@pytest.mark.parametrize("name", SWITCHES)
def test_training_turns_tf32_off_and_back_on(name, monkeypatch):
    SWITCHES[name]()
    before, during, build = precisions(), [], run.objective_for
    monkeypatch.setattr(run, "objective_for", lambda *a: during.extend(precisions()) or build(*a))
    assert simulate(PROBLEM, training=LBFGS).converged
    assert during == ["ieee", "ieee"]
    assert precisions() == before
    if name in ("high", "medium"):
        assert torch.get_float32_matmul_precision() == name


def test_autocast_and_the_default_type_change_no_number():
    expected = simulate(PROBLEM, training=LBFGS)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.autocast("cpu"):
            result = simulate(PROBLEM, training=LBFGS)
            assert torch.is_autocast_enabled("cpu")
    finally:
        torch.set_default_dtype(torch.float32)
    assert np.array_equal(result.matrix, expected.matrix)
