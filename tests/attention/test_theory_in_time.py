"""The theory of a run, against a batch's real gradient, its own single steps, and training."""

import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from problems import attention, power_law, product, wishart

from attnlaws import AttentionProblem, plot, predict, simulate
from attnlaws._cli.predict import predict as command
from attnlaws._models.attention.stream_methods import course_of
from attnlaws._models.attention.theory.channels.output import OutputSide
from attnlaws._models.attention.theory.channels.target import split_target
from attnlaws._models.attention.theory.in_time import path
from attnlaws._models.attention.theory.in_time.frame import Frame
from attnlaws._models.attention.theory.in_time.token_scatter import rough_variance, token_scatter
from attnlaws._models.attention.training.batch_loss import batch_loss
from attnlaws._models.attention.training.fresh_batches import fresh_batches
from attnlaws._models.attention.training.settings import Training
from benchmarks.courses import outcome, random_run
from benchmarks.known_courses import ROWS, misses

STREAM = {"stream": True, "batch_size": 32, "start_scale": 0.3, "learning_rate": 0.02}
SMALL = attention(8, 0, dim=40, tokens=3, noise=0.2, target=wishart(0.5), width_ratio=0.5)
_FACTOR = np.random.default_rng(0).standard_normal((40, 10))
GIVEN = {"kind": "matrix", "values": _FACTOR @ _FACTOR.T / 20}


@pytest.mark.parametrize("row", [2, 3, 4, 5])
def test_known_runs_are_met(row):
    """The benchmark `known_courses` has all rows."""
    first, *later = misses(ROWS[row], strong_modes=0)
    assert first < 0.1
    assert max(later) < 0.05


def test_strong_modes_give_the_end_of_a_power_law():
    row = ROWS[3]
    assert predict(row.problem, training=row.training).test_error == pytest.approx(
        row.trained[-1], rel=0.03
    )


@pytest.mark.parametrize("index", [16, 19, 52])
def test_random_settings_agree_with_training(index):
    """The benchmark `courses` has sixty."""
    found = outcome(random_run(index))
    assert min(found.errors_within, found.eigenvalues_within) >= 0.9


def test_small_batches_of_long_sequences_agree_with_training():
    """Without the tokens' scatter, the theory ends over a third too low."""
    problem = SMALL.replace(
        sample_ratio=1.5, tokens=10, noise=0.05, activation="linear", target=GIVEN
    )
    run = STREAM | {"batch_size": 8, "learning_rate": 0.01, "snapshots": 12, "test_samples": 2000}
    assert outcome((problem, run)).errors_within >= 0.9


def gradients(problem, batch_size, rng):
    """Return the weights after 20 steps, their law, real gradients, and draws of the law's noise."""
    course = course_of(problem, Training(**STREAM | {"batch_size": batch_size}))
    target = split_target(problem, 4, problem.dim)
    frame, output = Frame(problem, target, 4, rng), OutputSide(problem, target, 1, 2)
    run = path.Path(problem, course, frame, output, 1)
    run.advance(20)
    moment, law = run.moment, run.law_at(run.moment.logits())
    weights = torch.from_numpy(moment.weights[0]).float().squeeze(0)
    loss = batch_loss(problem, batch_size, weights)
    batches = fresh_batches(problem, course, 0, weights.device)
    real = np.array([loss(weights, batch)[1].numpy() for batch in batches])
    drawn = np.array([moment.noise(law, 1) + moment.scattered(law) for _ in real])
    return moment, law, real, drawn.reshape(real.shape)


@pytest.mark.parametrize("parametrization", ["factorized", "direct"])
@pytest.mark.parametrize("head", ["tied", "untied"])
def test_the_law_is_that_of_real_gradients_in_the_weights_own_basis(head, parametrization):
    rng, dim = np.random.default_rng(0), 40
    left, right, mixing = rng.standard_normal((3, dim, dim)) / dim**0.5
    mixing = (np.eye(dim) + 0.3 * mixing) * np.linspace(0.6, 1.3, dim)
    problem = SMALL.replace(
        head=head,
        parametrization=parametrization,
        width_ratio=1,
        mask="causal",
        sample_ratio=300 * 256 / dim**2,
        target={"kind": "matrix", "values": left @ (left if head == "tied" else right).T},
        inputs={"kind": "covariance", "values": mixing.T @ mixing},
    )
    moment, law, real, drawn = gradients(problem, 256, rng)
    # Sampling and terms of order 1/d leave these gaps. Another basis would leave about 1.4.
    assert np.linalg.norm(moment.drift(law) - real.mean(0)) < 0.3 * np.linalg.norm(real.mean(0))
    by_row = real.var(0).mean(-1).ravel()
    assert drawn.var(0).mean(-1).ravel() == pytest.approx(by_row, rel=0.25)
    scattered = np.mean([rough_variance(moment.scattered(law)) for _ in range(30)], axis=0)
    assert (moment.variance(law) + scattered).mean(-1).ravel() == pytest.approx(by_row, rel=0.25)


@pytest.mark.parametrize("parametrization", ["factorized", "direct"])
@pytest.mark.parametrize(
    ("head", "mask", "output"),
    [
        ("tied", "none", {"loss": "cross_entropy"}),
        ("tied", "strict", {"activation": "linear"}),
        ("untied", "none", {"activation": "linear"}),
        ("untied", "causal", {"activation": "linear"}),
    ],
)
def test_long_sequences_add_the_noise_that_the_law_says(head, mask, output, parametrization):
    problem = SMALL.replace(
        head=head,
        mask=mask,
        tokens=10,
        sample_ratio=400 * 16 / 40**2,
        parametrization=parametrization,
        width_ratio=1,
        target=GIVEN,
        **output,
    )
    moment, law, real, drawn = gradients(problem, 16, np.random.default_rng(0))
    assert real.var(0).mean() > 1.25 * np.mean(moment.variance(law))
    assert real.var(0).mean() == pytest.approx(drawn.var(0).mean(), rel=0.1)


@pytest.mark.parametrize(
    ("changes", "variance"),
    [
        ({"tokens": 8}, 1 / 8 * 6 / 7),
        ({"tokens": 8, "activation": "linear"}, 1 / 8 * 9 / 8),
        ({"tokens": 3, "mask": "strict"}, 0),
    ],
)
def test_the_queries_scatter_counts_pairs_of_logits_in_a_row(changes, variance):
    """A softmax over 8 tokens has 7 free logits, and so 7·6 pairs of different ones among 7²."""
    rows = token_scatter(SMALL.replace(head="untied", **changes), SMALL.dim)
    assert np.sum(rows[:, 0] ** 2) == pytest.approx(variance, abs=1e-12)


@pytest.mark.parametrize(("solver", "rate"), [("sgd", 2), ("adamw", 0.005)])
def test_strides_follow_single_steps(solver, rate, monkeypatch):
    problem = SMALL.replace(sample_ratio=30, weight_decay=1e-5)
    training = STREAM | {
        "solver": solver,
        "learning_rate": rate,
        "schedule": "wsd",
        "snapshots": 12,
    }
    strided = predict(problem, training=training)
    monkeypatch.setattr(path, "RELAXED", 0)
    single = predict(problem, training=training)
    assert 3 * strided.strides < single.strides == 1500
    # The two draw other noise.
    assert strided.test_error_snapshots.values == pytest.approx(
        single.test_error_snapshots, rel=0.03
    )


@pytest.mark.parametrize("changes", [{}, {"activation": "linear"}])
def test_a_rate_that_diverges_is_predicted_to(changes):
    problem, training = SMALL.replace(**changes), STREAM | {"solver": "sgd", "learning_rate": 300}
    with pytest.raises(FloatingPointError, match="lower its learning_rate"):
        simulate(problem, training=training)
    with pytest.warns(RuntimeWarning, match="sgd is predicted to diverge"):
        found = predict(problem, training=training, sweep={"training.learning_rate": [0.1, 300]})
    assert (
        found.diverges.values.tolist()
        == np.isnan(found.test_error).values.tolist()
        == [False, True]
    )


@pytest.mark.parametrize(
    ("changes", "training", "caveat"),
    [
        ({"sample_ratio": 0.5}, {"batch_size": 13}, "a batch has 39 tokens, fewer than d = 40"),
        (
            {"sample_ratio": 0.5, "inputs": {"kind": "power_law", "exponent": 1}},
            {},
            "11 directions",
        ),
        ({"noise": 0}, {"learning_rate": 0.05}, "falls towards 0"),
    ],
)
def test_a_run_that_the_theory_may_miss_has_a_caveat(changes, training, caveat):
    with pytest.warns(UserWarning, match=caveat):
        assert predict(SMALL.replace(**changes), training=STREAM | training).inexact


def test_the_command_takes_training_keys():
    keys = "dim=40 sample_ratio=1 weight_decay=0 target.kind=wishart target.rank_ratio=0.5 --json"
    run = ["training.stream=true", "training.batch_size=32"]
    assert json.loads(CliRunner().invoke(command, [*keys.split(), *run]).stdout)["steps"] == 50


def test_theory_and_training_share_their_names_and_their_figure():
    problem = SMALL.replace(sample_ratio=1, target=power_law(1))
    training = STREAM | {"snapshots": 5, "test_samples": 500}
    theory, run = predict(problem, training=training), simulate(problem, training=training)
    assert theory.identical(predict(problem, training=training))
    assert theory.snapshot_step.equals(run.snapshot_step)
    for name in ("test_error", "matrix_error", "eigenvalues"):
        for result in (theory, run):
            last = result[f"{name}_snapshots"][-1].values
            assert last == pytest.approx(result[name].values, abs=1e-5)
    for result in (theory, run):
        assert "theory|" in [line.get_gid() for line in plot(result).axes[0].lines]


def test_without_a_stream_the_theory_is_that_of_the_minimiser():
    problem = AttentionProblem(
        dim=400, sample_ratio=1, weight_decay=0.01, noise=1, target=wishart(1)
    )
    with pytest.warns(UserWarning, match="theory of the minimiser"):
        assert predict(problem, training={"solver": "muon"}).identical(predict(problem))


def test_a_tied_head_learns_only_the_symmetric_part():
    problem = SMALL.replace(target=product(0.5) | {"symmetry": 0.6})
    training = STREAM | {"test_samples": 4000}
    runs = [simulate(problem, seed, training).test_error for seed in range(3)]
    assert predict(problem, training=training).test_error == pytest.approx(np.mean(runs), rel=0.07)
