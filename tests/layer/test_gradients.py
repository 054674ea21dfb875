"""The hand-written derivatives of training and of the theory, against autograd."""

import numpy as np
import pytest
import torch
from layers import layer

from attnlaws._models.attention.masks import MASKS
from attnlaws._models.layer.data import draw_data, draw_target
from attnlaws._models.layer.problem import values_of
from attnlaws._models.layer.theory.sample import Logits, SampleLoss
from attnlaws._models.layer.training import loss as training_loss
from attnlaws._models.layer.training.objective import Objective


def output(x, matrices, maps, mask):
    """The layer as it is defined, for tokens (samples, T, d)."""
    _, length, dim = x.shape
    visible = torch.from_numpy(MASKS[mask].visible(length))
    traces = torch.einsum("hii->h", matrices)[:, None, None] * torch.eye(length)
    logits = (torch.einsum("nai,hij,nbj->nhab", x, matrices, x) - traces) / dim**0.5
    attention = logits.masked_fill(~visible, -1e30).softmax(-1) * visible
    return torch.einsum("nhab,nbi,hij->naj", attention, x, maps)


@pytest.mark.parametrize("values", ["learned", "shared"])
@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("seed", range(3))
def test_the_objective_and_its_gradient(seed, mask, values, monkeypatch):
    monkeypatch.setattr(training_loss, "_CPU_CHUNK_VALUES", 1)
    monkeypatch.setattr(training_loss, "_LEAST_CHUNK", 20)
    rng, dim = np.random.default_rng(seed), 8
    heads, count, tokens = rng.integers(1, 5), rng.integers(1, 5), rng.integers(3, 6)
    problem = layer(
        count, dim=dim, sample_ratio=0.8, heads=heads, tokens=tokens, mask=mask, values=values
    )
    data, learned = draw_data(problem, seed), values_of(problem).trained
    fixed = rng.standard_normal((heads, dim, dim)) / dim**0.5
    objective = Objective(
        problem, training_loss.LayerLoss(problem, data, torch.device("cpu")), fixed
    )
    start = objective.start(rng)
    state, gradient = objective(start)

    variable = start.double().requires_grad_()
    factors = variable[:heads]
    maps = variable[heads:] / dim**0.5 if learned else torch.from_numpy(fixed)
    x, y = (torch.from_numpy(part).transpose(0, 1).double() for part in (data.tokens, data.outputs))
    value = (output(x, factors @ factors.mT / dim, maps, mask) - y).square().sum() / dim
    value = value + problem.weight_decay * factors.square().sum()
    if learned:
        value = value + problem.value_decay * dim * maps.square().sum()
    value.backward()
    # The tolerances are the rounding of float32.
    assert state.value == pytest.approx(value.item(), rel=1e-5)
    assert (gradient - variable.grad).abs().max() < 1e-4 * variable.grad.abs().max()


@pytest.mark.parametrize("mask", MASKS)
def test_labels_without_noise_are_the_output_of_the_target_layer(mask):
    problem = layer(3, dim=8, noise=0, mask=mask, value_overlap=0.5)
    data, target = draw_data(problem, 1), map(torch.from_numpy, draw_target(problem, 1))
    expected = output(torch.from_numpy(data.tokens).transpose(0, 1).double(), *target, mask)
    assert data.outputs.swapaxes(0, 1) == pytest.approx(expected.numpy(), abs=1e-4)


@pytest.mark.parametrize("mask", MASKS)
def test_the_theorys_gradient_and_newton_step(mask):
    rng, logits, heads = np.random.default_rng(0), Logits(MASKS[mask], 3), 3
    mixing, axes = rng.standard_normal((2, heads)), np.linalg.qr(rng.random((heads, heads)))[0]
    loss = SampleLoss(logits, mixing, axes)
    labels = logits.attention(rng.standard_normal((logits.coordinates, 2, 1)))
    u, pull = rng.standard_normal((2, loss.coordinates, 1))
    hidden = torch.from_numpy(labels[:, :, :1, 0] == 0)

    def value(flat):
        square = torch.from_numpy(logits.embed) @ flat.view(-1, heads) @ torch.from_numpy(axes).T
        attention = square.view(*hidden.shape[:2], heads).masked_fill(hidden, -np.inf).softmax(0)
        return (
            (attention @ torch.from_numpy(mixing).T - torch.tensor(labels[..., 0])).square().sum()
        )

    at, p = torch.from_numpy(u[:, 0]), loss.attention(u)
    gradient = torch.autograd.functional.jacobian(value, at).numpy()
    hessian = torch.autograd.functional.hessian(value, at).numpy()
    assert loss.gradient(p, labels)[:, 0] == pytest.approx(gradient, abs=1e-12)
    step = loss.newton(p, labels, pull, np.full_like(u, 2.0))[:, 0]
    # Conjugate gradients stop at 3% of the force.
    left = (hessian + 2 * np.eye(len(step))) @ step - (pull[:, 0] - gradient)
    assert np.linalg.norm(left) < 0.05 * np.linalg.norm(pull[:, 0] - gradient)
