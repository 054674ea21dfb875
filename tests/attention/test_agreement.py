"""Training at d = 100 against the theory. The two share only the problem's settings."""

import numpy as np
import pytest
from agreement import assert_agree, runs
from problems import attention, power_law, wishart

from attnlaws import predict, thresholds
from attnlaws._models.attention.split import TERMS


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


STRONG = {
    "first outlier": attention(0.14, 0.5, target=power_law(1)),
    "steep": attention(0.2, 0.05, target=power_law(1.5)),
    "direct": attention(0.5, 0.05, target=power_law(1.5), parametrization="direct"),
    "rank 5": attention(0.06, 0.004, **LOW_RANK),
}


@pytest.mark.parametrize("problem", STRONG.values(), ids=STRONG)
def test_strong_modes_agree_where_the_gaussian_theory_does_not(problem):
    trained, predicted = runs(problem, 6), predict(problem)
    names = ("test_error", "clean_test_error", "excess_error", "error_floor", "matrix_error")
    for name in (*names, "train_loss", "rank_fraction"):
        assert_agree(trained, predicted, name)
    assert_agree(trained.isel(mode=0), predicted.isel(mode=0), "eigenvalues")
    with pytest.raises(AssertionError), pytest.warns(UserWarning):
        gaussian = predict(problem, strong_modes=0)
        for name in names:
            assert_agree(trained, gaussian, name)


def test_trained_split_and_top_modes_agree():
    problem = attention(0.3, 0.05, target=power_law(0.75))
    trained, predicted = runs(problem, 6), predict(problem)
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
