"""The gradients of every head, the solvers of practice, and `draw` and `measure`."""

import numpy as np
import pytest
import torch
from problems import attention, power_law, untied

from attnlaws import draw, measure, simulate
from attnlaws._models.attention.data import draw_data
from attnlaws._models.attention.results import Data
from attnlaws._models.attention.training import sequences
from attnlaws._models.attention.training.objective import Objective
from attnlaws._models.attention.training.run import objective_for
from attnlaws._models.attention.training.settings import Training

pytestmark = pytest.mark.filterwarnings("ignore:did not converge")


def plain_matrix(problem, weights):
    if problem.parametrization == "direct":
        matrix = (
            weights if problem.head == "untied" else (weights + weights.T) / 2
        ) / problem.dim**0.5
        return matrix, problem.dim * matrix.square().sum()
    queries, keys = weights if problem.head == "untied" else (weights, weights)
    return queries @ keys.T / keys.numel() ** 0.5, (queries.square() + keys.square()).sum() / 2


def plain_loss(problem, instance, matrix):
    x, labels = (torch.tensor(instance[name].values).to(matrix) for name in ("tokens", "labels"))
    covariance = torch.tensor(np.asarray(instance.get("covariance", np.eye(problem.dim)))).to(x)
    length, first = problem.tokens, int(problem.mask == "strict")
    logits = x @ matrix @ x.mT - (matrix @ covariance).trace() * torch.eye(length).to(x)
    hidden = torch.ones(length, length).triu(
        {"none": length, "causal": 1, "strict": 0}[problem.mask]
    )
    logits = (logits * problem.inverse_temperature / problem.dim**0.5).masked_fill(
        hidden > 0, -np.inf
    )
    miss = logits[:, first:].softmax(2) - labels[:, first:]
    return (
        (miss @ x / covariance.trace() ** 0.5 if problem.task == "seq2seq" else miss).square().sum()
    )


@pytest.mark.parametrize("head", ["tied", "untied"])
@pytest.mark.parametrize("mask", ["none", "causal", "strict"])
@pytest.mark.parametrize("form", [{"width_ratio": 0.5}, {"parametrization": "direct"}])
@pytest.mark.parametrize(
    "data", [{}, {"task": "seq2seq", "inputs": {"kind": "covariance", "values": np.eye(12) + 0.3}}]
)
def test_gradient_equals_autograd(head, mask, form, data, monkeypatch):
    monkeypatch.setattr(sequences, "_CPU_CHUNK_VALUES", 1500)
    monkeypatch.setattr(sequences, "_LEAST_CHUNK_TOKENS", 1)
    settings = {"head": head, "mask": mask, "dim": 12, "tokens": 4, "inverse_temperature": 1.7}
    problem = attention(0.7, 0.03, **settings | form | data)
    drawn = draw_data(problem, 0)
    double = Data(tokens=drawn.tokens.astype(float), labels=drawn.labels.astype(float))
    objective = Objective(problem, sequences.SequenceLoss(problem, double, torch.device("cpu")))
    weights = torch.tensor(np.random.default_rng(1).standard_normal(objective.start(0).shape))
    weights = weights + weights.T if (head, *form) == ("tied", "parametrization") else weights
    state, gradient = objective(weights)
    matrix, penalty = plain_matrix(problem, weights.requires_grad_())
    (expected := plain_loss(problem, draw(problem), matrix) + 0.03 * penalty).backward()
    assert state.value == pytest.approx(expected.item(), rel=1e-11)
    assert (gradient - weights.grad).norm() < 1e-11 * weights.grad.norm()


@pytest.mark.parametrize("solver", ["adamw", "sgd"])
def test_full_batch_steps_are_those_of_torch(solver):
    problem, steps = untied(0.5, 0.2, dim=20), 30
    weights = objective_for(problem, draw_data(problem, 0), Training()).start(0).requires_grad_()
    kind = {"adamw": torch.optim.AdamW, "sgd": torch.optim.SGD}[solver]
    optimiser, instance = kind([weights], lr=0.1, weight_decay=0.2), draw(problem)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        plain_loss(problem, instance, plain_matrix(problem, weights)[0]).backward()
        optimiser.step()
        schedule.step()
    ours = simulate(problem, training={"solver": solver, "max_steps": steps})
    theirs = plain_matrix(problem, weights)[0].detach().numpy()
    assert ours.matrix.values == pytest.approx(theirs, abs=1e-4)
    assert ("decoupled" in ours.caveat.item()) == (solver == "adamw")
    assert measure(problem, theirs).test_error == pytest.approx(ours.test_error.item(), rel=1e-4)


@pytest.mark.parametrize("training", [{"solver": "adam"}, {"solver": "sgd", "learning_rate": 1}])
@pytest.mark.parametrize("problem", [attention(0.5, 0.05, dim=40), untied(0.4, 0.05, dim=40)])
def test_minibatches_reach_the_minimiser_and_adamw_does_not(problem, training):
    exact = simulate(problem, training={"solver": "lbfgs"})
    budget = {"batch_size": 64, "max_steps": 1500}
    ours = simulate(problem, training=training | budget)
    decoupled = simulate(problem, training=budget | {"solver": "adamw"})
    assert ours.steps == 1500
    assert ours.train_loss == pytest.approx(exact.train_loss.item(), rel=2e-3)
    assert decoupled.train_loss > 1.03 * exact.train_loss


@pytest.mark.parametrize(
    "training", [{"solver": "lbfgs"}, {"max_steps": 3}, {"batch_size": 50, "max_steps": 900}]
)
def test_snapshots_are_the_same_run_stopped_early(training):
    problem = attention(0.5, 0.05, dim=20, target=power_law(1))
    run, plain = (simulate(problem, training=training | {"snapshots": count}) for count in (7, 0))
    steps = run.snapshot_step.values
    assert (run.matrix == plain.matrix).all()
    assert (steps.size, steps[0], steps[-1]) == (min(7, run.steps), 1, run.steps)
    assert (np.diff(steps) > 0).all()
    assert steps[-1] < 4 or steps == pytest.approx(np.geomspace(1, steps[-1], 7), rel=0.3, abs=1)
    assert run.test_error_snapshots[-1] == run.test_error
    if "batch_size" not in training:  # The schedule of its rate depends on the budget.
        early = simulate(problem, training=training | {"max_steps": int(steps[1])})
        assert run.test_error_snapshots[1] == early.test_error
        assert (run.eigenvalues_snapshots[1] == early.eigenvalues).all()


@pytest.mark.parametrize(
    "problem",
    [attention(0.5, 0.05, dim=30), untied(0.4, 0.05, dim=30, inputs=power_law(1), width_ratio=0.5)],
)
def test_measure_repeats_simulate(problem):
    run = simulate(problem, 3, {"solver": "lbfgs"})
    again = measure(problem, torch.tensor(run.matrix.values, requires_grad=True), 3)
    assert set(run) - set(again) == {
        "steps",
        "seconds",
        "device",
        "train_loss_curve",
        "matrix_error_curve",
    }
    for name in ("test_error", "train_loss", "matrix_error", "rank_fraction", "eigenvalues"):
        assert again[name].values == pytest.approx(run[name].values, rel=1e-4, abs=1e-6)
    assert again.converged
    assert not measure(problem, run.matrix, 4).converged
    assert measure(problem.replace(width_ratio=1), draw(problem, 3).target, 3).matrix_error < 1e-12


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.ones((20, 10)), "20 × 20"),
        (np.full((20, 20), np.nan), "NaN"),
        (np.eye(20, k=1), "not symmetric"),
        (-np.eye(20), "parametrization: direct"),
        (np.eye(20), "rank 20"),
    ],
)
def test_measure_refuses_what_the_student_cannot_be(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        measure(attention(0.5, 0.05, dim=20, width_ratio=0.5), matrix)


def test_solvers_refuse_what_they_cannot_do():
    with pytest.raises(ValueError, match="amp needs a tied, unmasked head"):
        simulate(untied(0.3), training={"solver": "amp"})
    with pytest.raises(ValueError, match="takes no batch_size"):
        simulate(untied(0.3), training={"solver": "lbfgs", "batch_size": 8})
    with pytest.raises(FloatingPointError, match="lower its learning_rate"):
        simulate(untied(0.3, 1, dim=20), training={"solver": "sgd", "learning_rate": 100})


def test_only_a_run_on_a_budget_may_go_without_decay():
    problem, budget = attention(1, 0, dim=12), {"max_steps": 50, "test_samples": 500}
    run = simulate(problem, training=budget | {"snapshots": 3})
    assert run.train_loss_curve[-1] < run.train_loss_curve[0] / 2
    assert "without decay" in run.caveat.item()
    with pytest.raises(ValueError, match="cannot select"):
        simulate(problem, training=budget)
