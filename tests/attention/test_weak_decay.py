import numpy as np
import pytest
import torch
from problems import attention, power_law

from attnlaws import simulate
from attnlaws._models.attention.data import draw_data
from attnlaws._models.attention.training import loss, multipliers, run
from attnlaws._models.attention.training.lbfgs import Memory
from attnlaws._models.attention.training.multipliers import with_multipliers
from attnlaws._models.attention.training.settings import Training

LBFGS = {"solver": "lbfgs", "test_samples": 100}
WEAK = {
    "two tokens": attention(0.1, 1e-4, dim=30),
    "three tokens": attention(0.04, 1e-4, dim=30, tokens=3, task="seq2seq"),
    "direct": attention(0.14, 3e-5, dim=30, parametrization="direct"),
    "sharp and wide": attention(
        0.1, 2e-4, dim=30, target=power_law(1), inverse_temperature=2, width_ratio=2
    ),
}


def objective_of(problem):
    return run.objective_for(problem, draw_data(problem, 0), Training())


@pytest.mark.parametrize("problem", WEAK.values(), ids=WEAK)
def test_multipliers_reach_the_minimiser_of_plain_lbfgs_in_half_the_steps(problem, monkeypatch):
    quick = simulate(problem, training=LBFGS)
    monkeypatch.setattr(multipliers, "with_multipliers", lambda *_: None)
    plain = simulate(problem, training=LBFGS)
    assert quick.converged
    assert quick.steps < plain.steps / 2
    assert quick.train_loss == pytest.approx(plain.train_loss.item(), rel=1e-4)
    assert np.linalg.norm(quick.matrix - plain.matrix) < 1e-2 * np.linalg.norm(plain.matrix)


@pytest.mark.parametrize("problem", WEAK.values(), ids=WEAK)
def test_the_recorded_curve_is_the_true_objective(problem, monkeypatch):
    monkeypatch.setattr(loss, "_CPU_CHUNK_VALUES", 1500)  # Several chunks.
    monkeypatch.setattr(loss, "_LEAST_CHUNK_TOKENS", 1)
    objective = objective_of(problem)
    assert len(objective.loss.chunks) > 1
    for _, state in zip(range(40), with_multipliers(objective, 0), strict=False):
        assert state.value == pytest.approx(objective.at_matrix(state.matrix).value, rel=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"weight_decay": 0.01},
        {"sample_ratio": 0.25},
        {"target_inverse_temperature": 10},
        {"width_ratio": 0.3},
        {"mask": "causal"},
    ],
)
def test_multipliers_are_not_used_where_they_would_not_pay(changes):
    assert with_multipliers(objective_of(WEAK["two tokens"].replace(**changes)), 0) is None


@pytest.mark.parametrize("tokens", [2, 3])
def test_a_decay_beyond_float32_does_not_converge_and_says_so(tokens):
    with pytest.warns(RuntimeWarning, match="did not converge"):
        result = simulate(
            attention(0.05, 1e-30, dim=24, tokens=tokens), training=LBFGS | {"max_steps": 150}
        )
    assert np.isfinite(result.test_error)


def test_the_memory_gives_the_bfgs_step_of_its_last_ten_pairs():
    rng, size = np.random.default_rng(0), 15
    root, scales = rng.standard_normal((size, 2 * size)), rng.uniform(1, 3, size)
    steps, gradient = rng.standard_normal((14, size)), rng.standard_normal(size)
    changes = steps @ root @ root.T + rng.standard_normal(steps.shape)
    memory = Memory(torch.tensor(gradient))
    memory.precondition = lambda direction: direction * torch.tensor(scales)
    for first, last in ((0, 3), (3, 14)):
        for pair in zip(steps[first:last], changes[first:last], strict=True):
            memory.add(*map(torch.tensor, pair))
        s, y = steps[last - 1], changes[last - 1]
        inverse = np.diag(scales) * (s @ y) / (y @ (scales * y))
        for s, y in list(zip(steps[first:last], changes[first:last], strict=True))[-10:]:
            turn = np.eye(size) - np.outer(s, y) / (s @ y)
            inverse = turn @ inverse @ turn.T + np.outer(s, s) / (s @ y)
        assert memory.direction(torch.tensor(gradient)).numpy() == pytest.approx(
            -inverse @ gradient
        )
        assert memory.forget()
    assert not memory.forget()
