"""Training at d = 100 against the theory. The two share only the problem's settings."""

import numpy as np
import pytest
import xarray as xr
from problems import attention, power_law, wishart

from attnlaws import predict, simulate, thresholds
from attnlaws._models.attention.split import TERMS
from attnlaws._models.attention.students.base import Learned
from attnlaws._models.attention.theory.solver import output_side


def runs(problem, repeats=4, **training):
    results = [simulate(problem, seed, {"solver": "lbfgs"} | training) for seed in range(repeats)]
    return xr.concat(results, "repeat", join="outer")


def assert_agree(trained, predicted, name):
    """Three standard errors, plus 5% for the bias at this size."""
    values = trained[name]
    allowed = 3 * values.std("repeat", ddof=1) / values.sizes["repeat"] ** 0.5 + 0.05 * abs(
        predicted[name]
    )
    assert (abs(values.mean("repeat") - predicted[name]) <= allowed).all(), (
        name,
        values.mean("repeat"),
        predicted[name],
    )


@pytest.mark.parametrize("ratio", [0.05, 0.1, 0.2, 0.5, 1])
def test_adam_sits_on_the_theory(ratio):
    problem = attention(ratio, 0.01)
    trained, predicted = runs(problem, 8, solver="adam"), predict(problem)
    assert abs(trained.test_error.mean() - predicted.test_error) < 0.01
    assert abs(trained.eigenvalues**0.5 - predicted.eigenvalues**0.5).mean() < 0.015


LOW_RANK = {"target": wishart(0.05), "noise": 0.05}
VARIANTS = {
    "weak decay": attention(0.2, 1e-3),
    "weaker decay": attention(0.5, 1e-5),
    "no noise": attention(0.3, 0.01, noise=0),
    "tuned factorized": attention(0.15, "optimal", **LOW_RANK),
    "tuned direct": attention(0.15, "optimal", parametrization="direct", **LOW_RANK),
    "seq2seq": attention(0.3, 0.01, task="seq2seq"),
    "three tokens": attention(0.1, 0.01, tokens=3),
    "five tokens": attention(0.05, 0.01, tokens=5),
    "sharp student": attention(0.3, 0.01, inverse_temperature=2),
    "sharp target": attention(0.3, 0.01, target_inverse_temperature=2),
    "narrow": attention(0.5, 0.02, width_ratio=0.2),
    "wide": attention(0.2, 0.01, width_ratio=2),
    "listed": attention(0.2, 0.02, target={"kind": "spectrum", "eigenvalues": [2] * 25 + [0] * 75}),
}


@pytest.mark.parametrize("problem", VARIANTS.values(), ids=VARIANTS)
def test_variants_agree(problem):
    trained, predicted = runs(problem, 6), predict(problem)
    for name in ("test_error", "clean_test_error", "matrix_error", "train_loss", "rank_fraction"):
        assert_agree(trained, predicted, name)
    assert (trained.weight_decay_used == predicted.weight_decay_used).all()


def test_power_law_targets_agree_up_to_their_non_gaussian_logits():
    """The top mode carries a finite share of each logit at any d, so the logits are not Gaussian.

    The matrix follows the theory. The test error does so once it is averaged over Gaussian logits;
    on real samples it is higher, by about as much as the error of the target itself.
    """
    problem = attention(0.2, 0.05, target=power_law(0.75))
    trained, predicted = runs(problem, 6), predict(problem)
    for name in ("matrix_error", "overlap", "second_moment", "train_loss", "rank_fraction"):
        assert_agree(trained, predicted, name)
    output = output_side(problem)
    gaussian = [
        output.test_errors(Learned(m, q - m * m / output.power, 0, 0, 0)).mean()
        for m, q in zip(trained.overlap.values, trained.second_moment.values, strict=True)
    ]
    assert np.mean(gaussian) == pytest.approx(
        0.186, abs=0.003
    )  # An independent trainer's 0.186(1).
    assert_agree(trained.assign(test_error=("repeat", gaussian)), predicted, "test_error")
    assert trained.error_floor.min() > predicted.error_floor
    relative = [
        data.assign(test_error=data.test_error / data.error_floor) for data in (trained, predicted)
    ]
    assert_agree(*relative, "test_error")


def test_trained_split_and_top_modes_agree():
    problem = attention(0.3, 0.05, target=power_law(0.75))
    trained, predicted = runs(problem, 6), predict(problem)
    assert sum(trained[term] for term in TERMS).values == pytest.approx(trained.excess_error.values)
    for term in TERMS:
        assert_agree(trained, predicted, term)
    top = {"mode": slice(3), "leading_mode": slice(3)}
    for name in ("eigenvalues", "mode_overlaps"):
        assert_agree(trained.isel(top), predicted.isel(top), name)


def test_message_passing_follows_state_evolution():
    problem = attention(1, 0.01)
    trained = runs(problem, solver="amp", damping=1).isel(step=slice(9))
    predicted = predict(problem, amp_steps=8)
    assert predicted.matrix_error_curve[0] > 10 * predicted.matrix_error_curve[-1]
    assert_agree(trained, predicted, "matrix_error_curve")


def test_training_recovers_the_target_only_above_the_threshold():
    problem = attention(1, 1e-4, dim=60, target=wishart(0.2), noise=0)
    edge = float(thresholds(problem).recovery)
    below, above = (
        runs(problem.replace(sample_ratio=f * edge), 2).matrix_error for f in (0.7, 1.4)
    )
    assert np.all(below > 0.1)
    assert np.all(above < 1e-3)
