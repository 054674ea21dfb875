"""A layer's theory: known values, one head as a special case, its branches, and training."""

import numpy as np
import pytest
from layers import WISHART, drawn, layer
from scipy.special import softmax

from attnlaws import AttentionProblem, plot, predict, simulate, thresholds
from attnlaws._models.attention.masks import MASKS
from attnlaws._models.layer.matching import Overlaps
from attnlaws._models.layer.theory.sample import SampleLoss, logits_of

pytestmark = pytest.mark.filterwarnings("ignore:the theory is inexact")


def near(expected):
    return pytest.approx(expected, rel=0.02, abs=0.005)


#: From a separate NumPy solver of the same equations.
KNOWN = {
    "equal": ((80, 0.25, [1, 1]), {}, 0.179, 0.0347, [0.978, 0.262], [1.080, -0.068]),
    "unequal": ((80, 0.25, [1, 0.5]), {}, 0.192, 0.0334, [0.941, 0.127], [1.119, -0.112]),
    "too few": ((80, 0.25, [1, 1]), {"heads": 1}, 0.684, 0.131, [0.560, 0.615], [0.994]),
    "spare": ((80, 0.25, [1, 1]), {"heads": 3}, 0.179, 0.0342, None, None),
    "scarce": ((80, 0.25, [1, 1]), {"sample_ratio": 0.04}, 0.623, 0.0172, [0.513, 0.139], None),
    "large": ((160, 0.25, [1, 1]), {"sample_ratio": 0.04}, 0.633, 0.0170, [0.509, 0.127], None),
    "three": (
        (60, 0.2, [1, 1, 1]),
        {"sample_ratio": 0.3, "value_decay": 0.004},
        *(0.229, 0.0727, [1.093, 0.207, 0.169], [1.046, -0.020, -0.025]),
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_values(name):
    targets, changes, *expected = KNOWN[name]
    found = predict(layer(dim=targets[0], targets=drawn(*targets), **changes))
    ours = found.test_error, found.train_loss, found.overlap[0], found.value_mixing[0]
    for value, known in zip(ours, expected, strict=True):
        assert known is None or value.values.tolist() == near(known)


def test_the_test_error_is_that_of_plain_monte_carlo_on_the_predicted_overlaps():
    targets = drawn(80, 0.25, [1, 1])
    found, rng = predict(layer(targets=targets, heads=1)), np.random.default_rng(0)
    flat, m = np.array([each["values"].ravel() for each in targets]), found.overlap.values
    covariance = np.block(
        [[flat @ flat.T / 80 + 0.1 * np.eye(2), m.T], [m, found.second_moment.item()]]
    )
    z = rng.multivariate_normal(np.zeros(3), covariance, (100_000, 3, 3))
    attention = softmax((z + z.swapaxes(1, 2)) / 2**0.5, axis=2)
    miss = attention[..., :2] - attention[..., 2:] * found.value_mixing.values.T
    # Each of the two averages has an error of about 0.3%.
    assert found.test_error.item() == pytest.approx(np.sum(miss**2) / len(z), rel=0.012)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"tokens": 4, "mask": "causal", "sample_ratio": 0.1},
        {"tokens": 3, "mask": "strict", "noise": 0, "sample_ratio": 0.4},
        {"target": {"kind": "power_law", "exponent": 1}, "weight_decay": 0.1},
    ],
)
def test_one_head_with_fixed_values_is_attention(changes):
    fields = {"dim": 100, "sample_ratio": 0.2, "weight_decay": 0.02, "noise": 0.5, "tokens": 2}
    fields |= {"target": {"kind": "wishart", "rank_ratio": 0.5}} | changes
    head = predict(AttentionProblem(**fields))
    ours = predict(layer(targets=[fields.pop("target")], values="shared", **fields))
    names = ("test_error", "clean_test_error", "train_loss", "matrix_error", "overlap")
    # A drawn target of this size has 1% more power than the limit, and the nodes add 1–2%.
    for name in (*names, "second_moment", "rank_fraction"):
        assert ours[name].item() == pytest.approx(head[name].item(), rel=0.04), name


def test_one_head_with_fixed_values_trains_as_attention_does():
    fields = {"dim": 40, "sample_ratio": 0.5, "weight_decay": 0.05, "noise": 0.2, "tokens": 3}
    head = simulate(AttentionProblem(target=WISHART, **fields), 1, {"solver": "lbfgs"})
    ours = simulate(layer(1, values="shared", **fields), 1)
    # The same samples, but the layer weighs each by its tokens' Gram matrix, which is I + O(d^−½).
    for name in ("test_error", "train_loss", "matrix_error", "overlap"):
        assert ours[name].item() == pytest.approx(head[name].item(), rel=0.08), name


def test_both_branches_are_reported_and_the_best_has_the_lower_train_loss():
    problem = layer(dim=48, values="shared", value_overlap=1, sample_ratio=0.6)
    best, mixed = predict(problem), predict(problem, branch="Mixed")
    assert (best.branch, mixed.branch, mixed.best_branch) == ("specialised", "mixed", "specialised")
    assert best.train_loss == best.specialised_train_loss < best.mixed_train_loss
    assert mixed.test_error == best.mixed_test_error > best.test_error
    assert mixed.specialisation < 0.05 < 0.9 < best.specialisation
    assert mixed.overlap[0].values == pytest.approx(mixed.overlap[1].values, abs=0.02)


def test_a_branch_without_a_fixed_point_is_named():
    with pytest.warns(UserWarning, match="no specialised fixed point was found"):
        found = predict(layer(dim=40, heads=1), branch="specialised")
    assert found.branch == "mixed"
    assert np.isnan(found.specialised_test_error)


@pytest.mark.parametrize(("heads", "branch", "live"), [(1, "mixed", 1), (3, "specialised", 2)])
def test_too_few_heads_mix_and_a_spare_one_dies_in_theory_and_training(heads, branch, live):
    problem = layer(dim=48, heads=heads, sample_ratio=0.3, weight_decay=0.04)
    theory, run = predict(problem), simulate(problem, 0, {"test_samples": 4000})
    for found in (theory, run):
        assert (found.converged, found.branch, found.live_heads) == (True, branch, live)
        assert (found.rank_fraction[live:] <= 1 / 48).all()
        assert found.overlap.dims == ("head", "target_head")
        assert found.value_mixing.dims == ("target_head", "head")
    assert run.on_best_branch == 1
    assert run.branch_test_error == theory.test_error
    # One drawn target scatters by about 7% at this size.
    assert 0.85 * theory.test_error_low < run.test_error < 1.15 * theory.test_error_high
    assert run.value_mixing.values == pytest.approx(theory.value_mixing.values, abs=0.1)


def test_the_thresholds_are_where_the_prediction_changes_and_a_strong_head_comes_first():
    problem = layer(dim=40, targets=[WISHART | {"scale": 0.5}, WISHART], tokens=2)
    found = thresholds(problem)
    assert 0 < found.emergence[1] < found.emergence[0] < np.inf
    ratios = found.specialisation.item() * np.array([0.7, 1.4])
    around = predict(problem, sweep={"sample_ratio": ratios})
    assert around.branch.values.tolist() == ["mixed", "specialised"]
    assert plot(found).axes


def test_a_strong_decay_leaves_no_head():
    found = predict(layer(dim=40, weight_decay=100))
    assert (found.converged, found.live_heads, found.specialisation) == (True, 0, 0)


@pytest.mark.parametrize("seed", range(5))
def test_matching_undoes_any_order_of_the_heads(seed):
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((rng.integers(2, 6), 60, 15))
    targets = factors @ factors.mT / 30
    order = rng.permutation(len(targets) + 1)
    found = Overlaps.of(np.concatenate([targets, 0 * targets[:1]])[order, None], targets)
    assert order[found.order()].tolist() == sorted(order)
    assert found.matrix_error == pytest.approx(0, abs=1e-9)
    assert found.specialisation > 0.95
    mixed = Overlaps.of(np.array([targets.mean(axis=0)] * 3)[:, None], targets)
    assert mixed.specialisation == pytest.approx(0, abs=1e-6)


def test_a_sample_that_is_at_its_minimum_takes_no_step():
    logits = logits_of(MASKS["none"], 3)
    loss = SampleLoss(logits, np.eye(2), np.eye(2))
    attention = loss.attention(np.random.default_rng(0).standard_normal((loss.coordinates, 2)))
    pull = np.outer(np.ones(loss.coordinates), [0, 1])
    step = loss.newton(attention, attention, pull, 1.0)
    assert not step[:, 0].any()
    assert step[:, 1] @ pull[:, 1] > 0
