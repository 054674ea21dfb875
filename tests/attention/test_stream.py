"""Training on a stream: its optimisers, gradients and settings, against torch's own."""

import math
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import attention, product, wishart

from attnlaws import predict, simulate
from attnlaws._models import optimisers
from attnlaws._models.attention.data import draw_target, logits
from attnlaws._models.attention.problem import mask_of
from attnlaws._models.attention.scoring import Scoring
from attnlaws._models.attention.stream_methods import course_of
from attnlaws._models.attention.theory.in_time.optimisers import STRIDERS
from attnlaws._models.attention.training.batch_loss import ThroughFactors, ThroughMatrix
from attnlaws._models.attention.training.fresh_batches import fresh_batches
from attnlaws._models.attention.training.settings import Training
from attnlaws._models.attention.training.streamed import starting_weights
from attnlaws._models.schedules import SCHEDULES, Rates

TORCH = {
    "sgd": torch.optim.SGD,
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "muon": torch.optim.Muon,
}
# torch's Muon rounds to bfloat16, which has three digits.
ROUNDING = {"sgd": 1e-4, "adam": 1e-3, "adamw": 1e-3, "muon": 0.04}
CPU, STREAM = torch.device("cpu"), {"stream": True, "batch_size": 12, "test_samples": 50}
UNTIED = {"head": "untied", "target": product(0.5)}
SKEWED = {"inputs": {"kind": "power_law", "exponent": 0.7}}


def small(**changes):
    shape = {"dim": 12, "tokens": 3, "width_ratio": 0.5, "inverse_temperature": 1.3} | changes
    return attention(1, shape.pop("weight_decay", 0.05), **shape)


def mean_loss(problem, factors, batch):
    """The model as it is documented, for autograd."""
    x, labels = torch.cat([p.tokens for p in batch]), torch.cat([p.labels for p in batch], 2)
    dim, labels = problem.dim, labels.permute(2, 0, 1)
    matrix = factors[0] @ factors[-1].T / math.sqrt(dim * factors[0].shape[1])
    covariance = problem.inputs.covariance(dim)
    covariance = torch.eye(dim) if covariance is None else torch.tensor(covariance).float()
    logits = x @ matrix @ x.mT - torch.eye(problem.tokens) * (matrix * covariance).sum()
    logits = logits * problem.inverse_temperature / math.sqrt(dim)
    visible = torch.from_numpy(mask_of(problem).visible(problem.tokens))
    rows = (
        logits.masked_fill(~visible, -1e9).softmax(2) if problem.activation == "softmax" else logits
    )
    if problem.loss == "cross_entropy":
        terms = labels * ((labels + 1e-30).log() - (rows + 1e-30).log())
        return (terms * visible).sum() / len(x)
    miss = (rows - labels) * visible
    return (miss @ x / math.sqrt(dim) if problem.task == "seq2seq" else miss).square().sum() / len(
        x
    )


@pytest.mark.parametrize("route", [ThroughFactors, ThroughMatrix])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"task": "seq2seq"},
        {"mask": "strict", "loss": "cross_entropy"} | SKEWED,
        UNTIED | SKEWED,
        UNTIED | {"mask": "causal", "activation": "linear"},
    ],
)
def test_a_batch_has_the_gradient_of_its_mean_loss(route, changes):
    problem = small(**changes)
    course = course_of(problem, Training(**STREAM))
    batch, weights = (
        [*next(fresh_batches(problem, course, 0, CPU))],
        starting_weights(problem, course, 0),
    )
    value, gradient = route(problem, 12, weights)(weights, batch)
    expected = mean_loss(problem, weights.requires_grad_().view(-1, 12, 6), batch)
    expected.backward()
    assert value == pytest.approx(expected.item(), rel=1e-4)
    assert torch.dist(gradient, weights.grad) < 1e-4 * weights.grad.norm()


@pytest.mark.parametrize("solver", TORCH)
@pytest.mark.parametrize("changes", [{}, UNTIED], ids=["tied", "untied"])
def test_a_run_is_what_torch_makes_of_the_same_batches(solver, changes):
    training = STREAM | {"solver": solver, "schedule": "linear", "warmup": 0.25, "start_scale": 0.7}
    problem, rate = small(**changes), 0.1
    course = course_of(problem, Training(**training))
    start = starting_weights(problem, course, 3).view(-1, 12, 6)
    factors = [factor.clone().requires_grad_() for factor in start]
    optimiser = TORCH[solver](factors, lr=rate, weight_decay=0.05)
    for step, batch in enumerate(fresh_batches(problem, course, 3, CPU)):
        optimiser.param_groups[0]["lr"] = rate * ((step + 1) / 3 if step < 3 else (12 - step) / 9)
        optimiser.zero_grad()
        mean_loss(problem, factors, [*batch]).backward()
        optimiser.step()
    first, last = ((w[0] @ w[-1].T).detach().numpy() / 72**0.5 for w in (start, factors))
    run = simulate(problem, 3, training)
    assert run.steps == 12
    assert np.linalg.norm(run.matrix - last) < ROUNDING[solver] * np.linalg.norm(last - first)


@pytest.mark.parametrize("solver", TORCH)
@pytest.mark.parametrize("shape", [(12, 5), (5, 12)])
def test_the_theory_takes_torchs_steps(solver, shape):
    start, *gradients = torch.randn(9, *shape, generator=torch.Generator().manual_seed(0))
    theirs, ours, trained = start.clone(), start.numpy().astype(float), start.clone()
    reference, strider = (
        TORCH[solver]([theirs], lr=0.1, weight_decay=0.3),
        STRIDERS[solver](ours, 0.3),
    )
    muon = optimisers.Muon([trained], 0.3)
    for gradient in gradients:
        theirs.grad = gradient.clone()
        reference.step()
        muon.step([gradient], 0.1)
        ours = ours - strider.change(ours, gradient.numpy() + strider.penalty * ours, None, 0.1, 1)
    assert np.linalg.norm(ours - theirs.numpy()) < ROUNDING[solver] * torch.dist(start, theirs)
    assert (solver == "muon") == np.allclose(ours, trained, atol=1e-4)


@pytest.mark.parametrize("solver", ["sgd", "adam", "adamw"])
def test_a_stride_is_its_steps_while_the_gradient_stays(solver):
    weights, earlier, gradient = np.random.default_rng(0).normal(1, 0.2, (3, 6, 4))
    ends = []
    for lengths in ([1] * 10, [10]):
        now, strider = weights, STRIDERS[solver](weights, 0.5)
        for own, steps in [(earlier, 1)] * 200 + [(gradient, steps) for steps in lengths]:
            now = now - strider.change(now, own, lambda: 0, 0.001, steps)
        ends.append(now)
    # The ten steps move each weight by about 0.01, and a stride is right to second order.
    assert ends[1] == pytest.approx(ends[0], abs=2e-5)


@pytest.mark.parametrize(
    ("name", "shares"),
    [
        ("constant", [0.1, 1, 1, 1, 1]),
        ("linear", [0.1, 1, 1, 0.5, 1 / 9]),
        ("cosine", [0.1, 1, 1, 0.5, (1 + math.cos(math.pi * 8 / 9)) / 2]),
        ("wsd", [0.1, 1, 1, 1, 0.5]),
    ],
)
def test_a_schedule_follows_its_warm_up(name, shares):
    rates = Rates(2, SCHEDULES[name], 0.1, 100)
    assert [rates.at(step) / 2 for step in (0, 9, 10, 55, 90)] == pytest.approx(shares)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.integers(1, 300) | st.integers(1, 10**8), st.integers(1, 200))
def test_snapshots_are_distinct_and_end_with_the_run(steps, count):
    problem = small().replace(sample_ratio=steps / 144)
    found = course_of(
        problem, Training(stream=True, batch_size=1, snapshots=count)
    ).snapshot_steps()
    assert found == sorted(set(found))
    assert (len(found), found[-1], found[0] >= 1) == (min(count, steps), steps, True)


@pytest.mark.parametrize(
    "changes", [{}, UNTIED | SKEWED | {"activation": "linear", "mask": "causal"}]
)
def test_labels_are_those_of_a_stored_set(changes):
    problem = small(noise=0, target_inverse_temperature=0.7, **changes)
    ((tokens, labels),) = next(
        fresh_batches(problem, course_of(problem, Training(**STREAM)), 0, CPU)
    )
    scores = 0.7 * logits(problem, tokens.numpy(), draw_target(problem, 0))
    expected = Scoring(problem).attention(np.moveaxis(scores, 0, 2))
    assert labels.numpy() == pytest.approx(expected, abs=1e-5)


def test_each_sample_is_seen_once_whatever_the_batch():
    problem, seen = small(dim=100).replace(sample_ratio=0.3), []
    for size in (100, 1500):
        course = course_of(problem, Training(stream=True, batch_size=size))
        batches = [torch.cat([p.tokens for p in b]) for b in fresh_batches(problem, course, 0, CPU)]
        assert {len(batch) for batch in batches} == {size}
        seen.append(torch.cat(batches))
    assert torch.equal(*seen)
    assert len(seen[0].unique(dim=0)) == 3000


@pytest.mark.parametrize("size", [100, 1024, 2001])
def test_pieces_have_few_shapes(size):
    """torch keeps about a megabyte for each shape of a product."""
    problem = small(dim=100)
    course = course_of(problem, Training(stream=True, batch_size=size))
    assert len({len(p.tokens) for b in fresh_batches(problem, course, 0, CPU) for p in b}) <= 2


def test_a_file_of_sequences_is_a_stream_while_it_lasts(tmp_path):
    np.save(path := tmp_path / "tokens.npy", np.random.default_rng(0).normal(size=(200, 3, 12)))
    problem = small(inputs={"kind": "sequences", "path": str(path)})
    batches = fresh_batches(problem, course_of(problem, Training(**STREAM)), 0, CPU)
    assert len(torch.cat([p.tokens for batch in batches for p in batch]).unique(dim=0)) == 144
    with pytest.raises(ValueError, match="asks for 288 sequences"):
        simulate(problem.replace(sample_ratio=2), 0, STREAM)


def test_memory_does_not_grow_with_the_samples():
    peaks = []
    for ratio in (2, 2, 20):
        tracemalloc.start()
        simulate(small(dim=64).replace(sample_ratio=ratio), 0, STREAM | {"batch_size": 4096})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]  # The tokens alone would be 60 MB more.


@pytest.mark.filterwarnings("ignore")
def test_a_budget_takes_schedules_a_start_and_muon():
    def trained(**training):
        training = {"solver": "muon", "max_steps": 2, "test_samples": 50} | training
        return simulate(small(weight_decay=0), 0, training).matrix.values

    still = trained(learning_rate=1e-12)
    assert trained(learning_rate=1e-12, start_scale=0.5) == pytest.approx(still / 4, abs=1e-6)
    moved = [
        np.linalg.norm(trained(learning_rate=0.001, **more) - still)
        for more in ({"schedule": "constant"}, {}, {"schedule": "constant", "warmup": 0.99})
    ]
    assert np.array(moved) / moved[0] == pytest.approx([1, 0.75, 0.75], abs=0.02)


@pytest.mark.parametrize("call", [simulate, predict])
@pytest.mark.parametrize(
    ("changes", "training", "message"),
    [
        ({}, {"stream": True}, "needs a batch_size"),
        ({}, {"stream": True, "solver": "lbfgs"}, "stream is for adam with a batch_size"),
        ({}, {"schedule": "wsd"}, "schedule is for adam with a batch_size"),
        ({}, STREAM | {"warmup": 60}, "warmup"),
        ({}, STREAM | {"batch_size": 145}, "144 samples in batches of 145 are no step"),
        ({}, STREAM | {"max_steps": 5}, "max_steps does not shorten a stream"),
        ({}, STREAM | {"learning_rate": 1e60}, "limit of learning_rate"),
        ({"weight_decay": "optimal"}, STREAM, "needs numbers"),
        ({"dim": 10**5, "target": wishart(0.5)}, STREAM, "the limit is 100,000,000"),
    ],
)
def test_what_is_no_stream_is_refused(call, changes, training, message):
    with pytest.raises(ValueError, match=message):
        call(small(**changes), training=training)
