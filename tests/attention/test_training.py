import numpy as np
import pytest
import torch
from problems import attention, power_law, wishart

from attnlaws import simulate
from attnlaws._models.attention import fresh
from attnlaws._models.attention.data import draw_data, draw_target, logits
from attnlaws._models.attention.results import Data
from attnlaws._models.attention.training import loss as loss_module
from attnlaws._models.attention.training import products
from attnlaws._models.attention.training.full_batch import adam
from attnlaws._models.attention.training.growth import Growth
from attnlaws._models.attention.training.objective import Objective
from attnlaws._models.attention.training.solvers import adam as adam_solver
from benchmarks.baselines import plain_objective

CPU = torch.device("cpu")


def both_forms(problem, dtype):
    drawn = draw_data(problem, 0)
    data = Data(tokens=drawn.tokens.astype(dtype), labels=drawn.labels.astype(dtype))
    data.labels[:] /= data.labels.sum(axis=2, keepdims=True)  # Rows sum to 1 in this precision too.
    tokens, labels = torch.tensor(data.tokens).transpose(0, 1), torch.tensor(data.labels)
    objective = Objective(problem, loss_module.SampleLoss(problem, data, CPU))
    return objective, lambda weights: plain_objective(problem, weights, tokens, labels)


@pytest.mark.parametrize("tokens", [2, 3, 5])
@pytest.mark.parametrize("task", ["seq2lab", "seq2seq"])
@pytest.mark.parametrize("form", [{}, {"width_ratio": 0.5}, {"parametrization": "direct"}])
@pytest.mark.parametrize(("dtype", "rounding"), [("float64", 1e-11), ("float32", 2e-5)])
def test_gradient_equals_autograd_on_the_plain_formula(
    tokens, task, form, dtype, rounding, monkeypatch
):
    monkeypatch.setattr(loss_module, "_CPU_CHUNK_VALUES", 1000)  # Several chunks, of unequal size.
    monkeypatch.setattr(loss_module, "_LEAST_CHUNK_TOKENS", 1)
    problem = attention(
        0.7, 0.03, dim=12, tokens=tokens, task=task, inverse_temperature=1.7, **form
    )
    objective, plain = both_forms(problem, dtype)
    weights = torch.tensor(
        np.random.default_rng(1).standard_normal(objective.start(0).shape).astype(dtype)
    )
    weights = (weights + weights.T) if "parametrization" in form else weights
    state, gradient = objective(weights)
    expected = plain(weights.requires_grad_())
    expected.backward()
    assert state.value == pytest.approx(expected.item(), rel=rounding)
    assert (gradient - weights.grad).norm() < rounding * weights.grad.norm()
    if "parametrization" not in form:
        thin, gradient = Growth(objective, adam, 1)(weights.detach())
        assert thin.value == pytest.approx(expected.item(), rel=rounding)
        assert (gradient - weights.grad).norm() < rounding * weights.grad.norm()
        full = objective.state(thin.matrix, objective.loss.in_matrix(thin.found))
        assert (full.slope - state.slope).norm() < rounding * state.slope.norm()


def test_several_threads_give_the_gradient_of_one(monkeypatch):
    objective, _ = both_forms(attention(0.7, 0.03, dim=12, tokens=3), "float64")
    _, expected = objective(objective.start(0))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    _, gradient = objective(objective.start(0))
    assert (gradient - expected).norm() < 1e-11 * expected.norm()


def test_adam_takes_the_steps_of_torch_optim():
    objective, plain = both_forms(attention(0.5, 0.01, dim=10), "float64")
    weights = objective.start(0).requires_grad_()
    optimiser = torch.optim.Adam([weights], lr=0.1)
    for _, state in zip(range(50), adam(objective, objective.start(0), 0.1), strict=False):
        optimiser.zero_grad()
        (value := plain(weights)).backward()
        optimiser.step()
        assert state.value == pytest.approx(value.item(), rel=1e-9)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"parametrization": "direct"},
        {"task": "seq2seq", "tokens": 3},
        {"inverse_temperature": 0.6},
    ],
)
def test_three_solvers_reach_one_minimiser(changes):
    problem = attention(0.5, 0.02, dim=40, **changes)
    first, *others = (simulate(problem, training={"solver": s}) for s in ("adam", "lbfgs", "amp"))
    for other in others:
        assert other.residual <= 1e-3
        # A residual of 1e-3 leaves errors of that order in S, and of its square in the objective.
        assert np.linalg.norm(other.matrix - first.matrix) < 5e-3 * np.linalg.norm(first.matrix)
        assert other.train_loss == pytest.approx(first.train_loss.item(), rel=1e-4)


THIN = {
    "scouted": attention(0.05, 0.1, dim=200, target=power_law(1)),
    "three tokens": attention(0.3, 0.3, dim=40, target=power_law(1), tokens=3, task="seq2seq"),
    "outgrows its columns": attention(0.03, 0.01, dim=200),
    "wide": attention(0.5, 0.3, dim=40, target=power_law(1), width_ratio=2),
    "no mode": attention(0.05, 1, dim=40),
}


@pytest.mark.parametrize("problem", THIN.values(), ids=THIN)
def test_a_grown_factor_is_the_minimiser_over_all_columns(problem, monkeypatch):
    settings = {"test_samples": 100, "tolerance": 2e-4}
    plain = simulate(problem, training=settings)
    monkeypatch.setattr(adam_solver, "_COSTLY", 0)
    for solver in ("lbfgs", "adam"):
        grown = simulate(problem, training=settings | {"solver": solver})
        assert grown.train_loss_curve[0] != plain.train_loss_curve[0]
        assert grown.train_loss <= plain.train_loss * (1 + 1e-5)
        assert np.linalg.norm(grown.matrix - plain.matrix) < 2e-3 * problem.dim**0.5
        assert abs(grown.rank_fraction - plain.rank_fraction) <= 1.001 / problem.dim


def test_a_thin_run_needs_few_products_of_full_size(monkeypatch):
    calls, pull_back = [], loss_module.SampleLoss.pull_back
    monkeypatch.setattr(
        loss_module.SampleLoss, "pull_back", lambda *a: calls.append(a[1]) or pull_back(*a)
    )
    result = simulate(THIN["scouted"], training={"solver": "lbfgs"})
    assert result.converged
    assert len(calls) / len(set(map(id, calls))) <= 3 < result.steps / 5


def test_a_run_that_ends_on_a_thin_factor_is_still_tested_in_full():
    with pytest.warns(RuntimeWarning, match="did not converge"):
        result = simulate(THIN["scouted"], training={"solver": "lbfgs", "max_steps": 3})
    assert 1e-3 < result.residual < np.inf


def test_a_shared_test_set_gives_what_a_new_one_does(monkeypatch):
    problem = attention(0.5, 0.05, dim=20, target=power_law(1))
    simulate(problem.replace(sample_ratio=1, parametrization="direct"))
    shared = simulate(problem).drop_vars("seconds")
    fresh._latest.cache_clear()
    monkeypatch.setattr(fresh, "MOST_KEPT_VALUES", 0)
    assert shared.equals(simulate(problem).drop_vars("seconds"))


def test_an_unfinished_run_says_so():
    with pytest.warns(RuntimeWarning, match="did not converge"):
        result = simulate(attention(0.5, 0.01, dim=20), training={"max_steps": 5})
    assert not result.converged
    assert result.residual > 1e-3
    assert result.train_loss_curve.size == 6


def test_a_stalled_loss_is_not_taken_for_convergence():
    with pytest.warns(RuntimeWarning, match="did not converge"):
        result = simulate(
            attention(0.5, 0.01, dim=20), training={"learning_rate": 1e-9, "max_steps": 50}
        )
    assert np.ptp(result.train_loss_curve.values) < 1e-7


def test_rank_is_that_of_the_exact_minimiser():
    problem = attention(0.1, 0.01, dim=40)
    exact = simulate(problem, training={"solver": "lbfgs", "tolerance": 2e-5})
    assert exact.rank_fraction == (exact.eigenvalues > 1e-3).mean()
    assert abs(simulate(problem).rank_fraction - exact.rank_fraction) <= 1.001 / 40


def test_a_seed_fixes_the_result_and_the_data_across_students():
    problem = attention(0.3, 0.01, dim=20)
    assert np.array_equal(simulate(problem, 3).matrix, simulate(problem, 3).matrix)
    assert not np.array_equal(draw_target(problem, 3), draw_target(problem, 4))
    other = draw_data(problem.replace(weight_decay=1, sample_ratio=0.6, width_ratio=2), 3)
    assert np.array_equal(draw_data(problem, 3).tokens, other.tokens[:, :120])
    assert draw_data(problem, 3).labels == pytest.approx(other.labels[:120], rel=1e-5)


def test_logits_have_the_stated_normalisation():
    target = draw_target(attention(1, 1, dim=60), 0)
    drawn = logits(
        attention(1, 1, dim=60), np.random.default_rng(0).standard_normal((40_000, 2, 60)), target
    )
    power = np.sum(target**2) / 60
    # Each is the difference of a self logit, of variance 2Q₀, and another one. The bound is 5 s.e.
    assert drawn[..., 0].var(axis=0) == pytest.approx([3 * power] * 2, rel=0.04)
    assert np.mean(drawn[:, 0, 0] * drawn[:, 1, 0]) == pytest.approx(-power, abs=0.08 * power)
    assert np.abs(drawn.mean(axis=0)).max() < 0.04


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (attention(1e-5, 0.1), "no sample"),
        (attention(1, 0), "weight_decay 0"),
        (attention(1, 0.1, target=wishart(0.001)), "rank 0"),
        (attention(1, 0.1, dim=100_000), "GB of memory"),
    ],
)
def test_untrainable_problems_are_refused(problem, cause):
    with pytest.raises(ValueError, match=cause):
        simulate(problem)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_device_without_a_gpu():
    problem = attention(0.3, 0.01, dim=20)
    assert simulate(problem, training={"device": "auto"}).test_error == simulate(problem).test_error
    with pytest.raises(ValueError, match="no GPU"):
        simulate(problem, training={"device": "cuda"})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(
    ("solver", "head"), [("adam", "tied"), ("lbfgs", "tied"), ("amp", "tied"), ("lbfgs", "untied")]
)
def test_gpu_reaches_the_same_objective(solver, head):
    problem = attention(0.5, 0.02, dim=40, head=head)
    cpu, gpu = (
        simulate(problem, training={"solver": solver, "device": d}) for d in ("cpu", "cuda")
    )
    assert gpu.train_loss == pytest.approx(cpu.train_loss.item(), rel=1e-4)


@pytest.mark.skipif(not products._has_onednn(), reason="this torch has no oneDNN")
def test_both_libraries_give_the_same_products(monkeypatch):
    """A processor uses only one of them, so the other would go untested."""
    left, right = torch.randn(2, 40, 70, generator=torch.Generator().manual_seed(0))
    monkeypatch.setattr(products, "_INTEL", False)
    for chosen in (True, False):
        monkeypatch.setattr(products, "_ONEDNN", chosen)
        for pair in ((left, right.T), (left.T, right)):
            exact = pair[0].double() @ pair[1].double()
            assert (products.product(*pair) - exact).abs().max() < 1e-4
