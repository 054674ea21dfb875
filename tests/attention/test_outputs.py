"""Each output has code for the theory and code for training. Both are set against autograd."""

import numpy as np
import pytest
import torch
from problems import attention, product

from attnlaws import AttentionProblem, draw, load, predict, simulate
from attnlaws._models.attention.masks import MASKS
from attnlaws._models.attention.outputs.coupled import CoupledLoss
from attnlaws._models.attention.problem import output_of
from attnlaws._models.attention.scoring import Scoring


def squared(logits, target):
    return (logits.softmax(-1) - target.softmax(-1)).square().sum(-1)


def divergence(logits, target):
    return (target.softmax(-1) * (target.log_softmax(-1) - logits.log_softmax(-1))).sum(-1)


def entropy(logits, target):
    return -(target.softmax(-1) * logits.log_softmax(-1)).sum(-1)


def linear(logits, target):
    return (logits - target).square().sum(-1)


OUTPUTS = {
    "squared": ({}, squared),
    "cross-entropy": ({"loss": "cross_entropy"}, divergence),
    "linear": ({"activation": "linear"}, linear),
    "own": ({"loss": entropy}, entropy),
}
LBFGS = {"solver": "lbfgs", "test_samples": 2000}
SOURCE = "def {}(logits, target):\n    return {} * (logits - target).square().sum(-1)\n"


@pytest.fixture(params=OUTPUTS)
def pair(request):
    settings, function = OUTPUTS[request.param]
    return output_of(attention(0.1, 0.1, **settings)), function


@pytest.mark.parametrize("length", [2, 5])
def test_the_theory_has_autograds_value_gradient_and_curvature(pair, length):
    (output, function), rng = pair, np.random.default_rng(length)
    logits, target, direction = rng.standard_normal((3, length, 7))
    rows, labels = output.activate(logits), output.activate(target)
    x = torch.tensor(logits.T, requires_grad=True)
    value = function(x, torch.tensor(target.T))
    (slope,) = torch.autograd.grad(value.sum(), x, create_graph=True)
    (bend,) = torch.autograd.grad(slope, x, torch.tensor(direction.T))
    curvature = output.curvature(rows, labels)
    assert output.value(rows, labels) == pytest.approx(value.detach().numpy())
    assert output.gradient(rows, labels) == pytest.approx(slope.detach().numpy().T)
    assert curvature.times(direction) == pytest.approx(bend.numpy().T)
    step = curvature.solver(3.0)(direction)
    assert output.curvature(rows, labels).times(step) + 3 * step == pytest.approx(direction)


@pytest.mark.parametrize("mask", MASKS)
def test_training_has_autograds_value_and_gradient(pair, mask):
    (output, function), lengths = pair, MASKS[mask].lengths(4)
    logits, target = np.random.default_rng(0).standard_normal((2, 4, 4, 7))
    x, labels, total = torch.tensor(logits, requires_grad=True), np.zeros_like(target), 0
    labels[0, 0] = 1
    for a, length in enumerate(lengths):
        if length:
            labels[a, :length] = output.activate(target[a, :length])
            total += function(x[a, :length].T, torch.tensor(target[a, :length].T)).sum()
    hidden = torch.tensor(logits + MASKS[mask].bias(4)[..., None])
    losses, slopes = output.comparison(torch.tensor(labels), lengths)(hidden)
    assert float(losses.sum()) == pytest.approx(total.item())
    assert 2 * slopes.numpy() == pytest.approx(torch.autograd.grad(total, x)[0].numpy())


@pytest.mark.parametrize("symmetric", [True, False])
def test_the_proximal_point_of_coupled_rows_is_stationary(pair, symmetric):
    loss, rng = CoupledLoss(pair[0], 3, symmetric), np.random.default_rng(0)
    truth, centre = rng.standard_normal((2, loss.coordinates, 50))
    labels, variance = loss.attention(truth), rng.uniform(0.5, 3, (loss.coordinates, 1))
    point = loss.proximal(labels, centre, variance, truth).point
    pull = (centre - point) / variance
    assert loss.gradient(loss.attention(point), labels) == pytest.approx(pull, abs=1e-5)


@pytest.mark.filterwarnings("ignore:the theory is inexact")
@pytest.mark.parametrize("name", ["cross-entropy", "linear"])
def test_an_own_loss_gives_the_numbers_of_the_one_it_equals(name):
    settings, function = OUTPUTS[name]
    head = {"dim": 24, "tokens": 3, "head": "untied", "mask": "strict", "target": product(0.5)}
    named, own = (attention(1, 0.1, **head, **x) for x in (settings, {"loss": function}))
    for quantity in ("test_error", "matrix_error", "error_floor", "train_loss"):
        assert predict(own)[quantity] == pytest.approx(predict(named)[quantity].item(), rel=1e-4)
    runs = [simulate(problem, 0, LBFGS) for problem in (named, own)]
    assert runs[1].converged
    assert runs[1].test_error.item() == pytest.approx(runs[0].test_error.item(), rel=0.01)


def test_a_loss_that_does_not_vanish_has_the_labels_entropy_as_its_floor():
    own, named = (
        attention(0.3, 0.1, noise=0, loss=x, dim=1000) for x in (entropy, "cross_entropy")
    )
    with_entropy, without = predict(own), predict(named)
    assert without.error_floor == 0
    assert with_entropy.error_floor > 0.5
    assert with_entropy.excess_error.item() == pytest.approx(without.excess_error.item(), rel=1e-3)


@pytest.mark.filterwarnings("ignore:the theory is inexact")
def test_a_loss_in_a_file_is_known_by_its_content_and_is_not_run_by_load(tmp_path):
    def problem(name, factor):
        (tmp_path / name).write_text(SOURCE.format("loss", factor))
        loss = {"kind": "own", "path": tmp_path / name, "name": "loss"}
        return attention(0.5, 0.1, dim=12, loss=loss)

    first, moved, other = problem("a.py", 1), problem("b.py", 1), problem("c.py", 2)
    assert first.loss.content == moved.loss.content != other.loss.content
    predict(first).to_netcdf(tmp_path / "result.nc")
    (tmp_path / "a.py").write_text("raise SystemExit")
    assert load(tmp_path / "result.nc").converged
    assert AttentionProblem(**first.model_dump(mode="json")) == first
    (tmp_path / "c.py").write_text(SOURCE.format("loss", 30))
    with pytest.raises(ValueError, match="has changed since"):
        predict(other)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "hinge"}, "squared, cross_entropy, a torch function"),
        ({"loss": "cross_entropy", "activation": "linear"}, "has no linear activation"),
        ({"loss": "cross_entropy", "task": "seq2seq"}, "its loss is squared"),
        ({"loss": lambda a, b: (a - b).square().mean()}, "one value for each row"),
        ({"loss": lambda a, b: (a.detach() - b).sum(-1)}, "has no gradient"),
        ({"loss": lambda a, b: (a - b).log().sum(-1)}, "NaN or infinite"),
        ({"loss": lambda a: a}, "failed on logits of shape"),
        ({"loss": {"kind": "own", "path": "missing.py", "name": "f"}}, "is not a file"),
        ({"loss": {"kind": "own", "path": __file__, "name": "f"}}, "which has: squared, div"),
    ],
)
def test_a_loss_that_cannot_serve_is_refused_by_its_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        attention(0.1, 0.1, **settings)


def test_linear_labels_are_the_visible_logits():
    data = draw(attention(0.1, 0.1, dim=20, noise=0, tokens=3, mask="causal", activation="linear"))
    x, target = data.tokens.values, data.target.values
    logits = (x @ target @ x.mT - np.trace(target) * np.eye(3)) / 20**0.5
    assert data.labels.values == pytest.approx(np.tril(logits), abs=1e-4)


def test_a_function_survives_replace_and_a_sweep():
    problem = attention(0.2, 0.1, loss=linear).replace(noise=0.1)
    own, named = (
        predict(each, sweep={"target.rank_ratio": [0.3, 0.6]}).matrix_error.values
        for each in (problem, problem.replace(loss="squared", activation="linear"))
    )
    assert own == pytest.approx(named, rel=1e-4)


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("size", [0.1, 100])
def test_multiples_of_the_logits_have_their_own_attention(output, mask, size):
    scoring = Scoring(attention(0.1, 0.1, tokens=4, mask=mask, **OUTPUTS[output][0]))
    logits = size * np.random.default_rng(0).standard_normal((4, 4, 50))
    multiples = scoring.of_multiples(logits.astype(np.float32))
    for multiple in range(16):
        expected = scoring.attention(multiple * logits)
        assert next(multiples) == pytest.approx(expected, rel=1e-5, abs=1e-4)
