"""The numerical solver: against the closed forms, against check values and against training."""

import numpy as np
import pytest
from agreement import runs
from problems import attention, picker, power_law, product, untied, wishart

from attnlaws import AttentionProblem, draw, predict, thresholds
from attnlaws._models.attention.theory.channels.solver import NumericalSolver
from attnlaws._models.attention.theory.closed.solution import ClosedSolver

pytestmark = pytest.mark.filterwarnings("ignore:the theory is inexact")
LARGE = {"dim": 1000}
CLOSED = {
    "tied": attention(0.1, 0.01, **LARGE),
    "tied, narrow": attention(0.3, 0.01, width_ratio=0.3, **LARGE),
    "tied, direct": attention(0.3, 0.01, parametrization="direct", **LARGE),
    "tied, no decay": attention(0.05, 0, **LARGE),
    "tied, causal, linear": attention(0.1, 0.05, mask="causal", activation="linear", **LARGE),
    "tied, cross-entropy": attention(0.2, 0.05, loss="cross_entropy", tokens=3, **LARGE),
    "tied, strong modes": attention(0.14, 0.5, dim=150, target=power_law(1)),
    "tied, anisotropic": attention(0.3, 0.05, dim=200, inputs=power_law(0.3)),
    "untied": untied(1, **LARGE),
    "untied, narrow": untied(1 / 3, 0.02, width_ratio=0.25, **LARGE),
    "untied, direct": untied(1, 0.05, parametrization="direct", **LARGE),
    "untied, partly symmetric": untied(1, target=product(0.3) | {"symmetry": 0.7}, **LARGE),
}


@pytest.mark.parametrize("problem", CLOSED.values(), ids=CLOSED)
def test_it_reproduces_each_closed_form(problem):
    found, known = (kind("auto").solve(problem, 0) for kind in (NumericalSolver, ClosedSolver))
    assert found.converged
    assert found.errors() == pytest.approx(known.errors(), rel=0.01)


def test_both_ways_to_cut_singular_values_agree():
    """A covariance that is the identity takes the turns in two factors."""
    problem = untied(0.2, dim=80, mask="causal", target=drawn(80, 0.2, 0.5))
    white = problem.replace(inputs={"kind": "covariance", "values": np.ones(80)})
    whole, turns = predict(problem, strong_modes=0), predict(white, strong_modes=0)
    for name in ("test_error", "matrix_error", "train_loss", "rank_fraction"):
        assert turns[name].item() == pytest.approx(whole[name].item(), rel=0.01)
    assert turns.eigenvalues.values == pytest.approx(whole.eigenvalues.values, abs=0.02)


def drawn(dim, rank_ratio, symmetry):
    rng, rank = np.random.default_rng(0), round(rank_ratio * dim)
    left, other = rng.normal(size=(dim, rank)), rng.normal(size=(dim, rank))
    right = symmetry * left + (1 - symmetry**2) ** 0.5 * other
    return {"kind": "matrix", "values": left @ right.T / (rank * dim) ** 0.5}


def checked(dim, head, mask, tokens, loss, rank, symmetry, exponent, width, ratio, decay):
    inputs = power_law(exponent) if exponent else "isotropic"
    settings = {"head": head, "mask": mask, "tokens": tokens, "loss": loss, "inputs": inputs}
    target = drawn(dim, rank, symmetry)
    return attention(ratio, decay, dim=dim, noise=0.2, width_ratio=width, target=target, **settings)


S, K = "squared", "cross_entropy"


def assert_checked(found, test_error, matrix_error):
    """The values are an independent implementation's, with one draw of Z and few nodes.

    With those, this solver's matrix error scatters by 1.5–3%, and the test error by 1%.
    """
    assert found.test_error.item() == pytest.approx(test_error, rel=0.025)
    assert found.matrix_error.item() == pytest.approx(matrix_error, rel=0.05)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (("causal", 4, S, 0.2, 0, 0, 1, 1 / 6, 0.01), (0.1122, 0.1535, 0.0059)),
        (("none", 4, S, 0.2, 0, 0, 1, 1 / 12, 0.01), (0.1504, 0.1471, 0.0054)),
        (("causal", 4, S, 0.2, 0.8, 0.5, 0.25, 1 / 6, 0.01), (0.1098, 0.1694, 0.0042)),
        (("none", 4, S, 0.2, 0.8, 1, 0.25, 1 / 12, 0.01), (0.1269, 0.1231, 0.0035)),
        (("causal", 8, S, 0.25, 0.5, 1, 0.125, 1 / 28, 0.01), (0.2946, 0.1968, 0.0039)),
        (("strict", 4, K, 0.2, 0, 0, 1, 1 / 3, 0.03), (0.0887, 0.1141, 0.0176)),
        (("causal", 4, K, 0.2, 0.8, 0.5, 0.25, 1 / 6, 0.03), (0.1311, 0.1018, 0.0113)),
    ],
)
def test_check_values_with_gaussian_logits(settings, expected):
    found = predict(checked(120, "untied", *settings), strong_modes=0)
    assert_checked(found, *expected[:2])
    assert found.train_loss.item() == pytest.approx(expected[2], rel=0.025)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (("tied", "none", 2, S, 0.5, 1, 1, 1, 0.3, 0.02), (0.0532, 0.181)),
        (("tied", "causal", 3, S, 0.2, 1, 1.5, 1, 0.15, 0.02), (0.0451, 0.0721)),
        (("tied", "strict", 4, S, 0.2, 1, 1.5, 1, 0.04, 0.05), (0.0732, 0.282)),
        (("untied", "causal", 3, S, 0.2, 0.8, 1.5, 0.25, 0.25, 0.02), (0.0414, 0.0651)),
        (("untied", "none", 3, S, 0.2, 0.8, 1.5, 0.25, 0.1, 0.02), (0.0737, 0.0692)),
    ],
)
def test_check_values_with_strong_modes(settings, expected):
    found = predict(checked(100, *settings), strong_modes=8)
    assert found.strong_modes == 8
    assert_checked(found, *expected)


SMALL = {"dim": 60, "tokens": 3, "noise": 0.2}
TRAINED = {
    "untied on a symmetric target": attention(0.3, 0.02, head="untied", dim=60, noise=0.1),
    "power laws": attention(0.3, 0.02, dim=60, noise=0.1, target=power_law(1), inputs=power_law(1)),
    "steep": untied(0.04, 0.005, dim=60, tokens=8, noise=0),
    "a real head": untied(
        0.3, 0.05, mask="causal", loss=K, width_ratio=0.25, inputs=power_law(0.7), **SMALL
    ),
    "tied on a partly symmetric target": attention(
        0.3, 0.05, target=product(0.3) | {"symmetry": 0.7}, **SMALL
    ),
    "direct and linear": attention(
        0.2, 0.1, parametrization="direct", activation="linear", inputs=power_law(0.5), **SMALL
    ),
}


@pytest.mark.parametrize("problem", TRAINED.values(), ids=TRAINED)
def test_training_lands_in_the_range(problem):
    theory, trained = predict(problem), runs(problem, test_samples=4000, tolerance=3e-3)
    for name in ("test_error", "matrix_error"):
        mean, slack = trained[name].mean(), 3 * trained[name].std(ddof=1) / 2
        assert theory[f"{name}_low"] - slack <= mean <= theory[f"{name}_high"] + slack
        assert theory[f"{name}_low"] < theory[name] < theory[f"{name}_high"] < 1.8 * theory[name]
    top = trained.eigenvalues[:, :10].mean().item()
    assert theory.eigenvalues[:10].mean().item() == pytest.approx(top, rel=0.1)


def test_an_untied_head_on_a_symmetric_target_has_two_channels():
    found = predict(attention(0.3, 0.02, noise=0.1, head="untied"))
    assert found.test_error.item() == pytest.approx(0.0889, rel=0.025)  # One channel gives 0.117.
    assert np.isnan(thresholds(attention(0.3, 0.02, head="untied")).recovery)


def test_the_range_shrinks_with_d_and_marks_a_result_when_it_is_wide():
    steep = [predict(untied(0.04, 0.005, tokens=8, noise=0, dim=dim)) for dim in (100, 2000)]
    widths = [((x.test_error_high - x.test_error_low) / x.test_error).item() for x in steep]
    assert widths[1] < 0.1 < 0.2 < widths[0]
    assert [x.inexact.item() for x in steep] == [True, False]
    assert "anywhere from" in steep[0].caveat.item()


@pytest.mark.parametrize("loss", [S, K])
def test_a_narrow_student_near_interpolation_has_no_errors(loss):
    with pytest.warns(UserWarning, match="not identified: a narrow student"):
        found = predict(attention(0.1, 0.002, dim=60, width_ratio=0.1, loss=loss))
    assert all(np.isnan(found[name]) for name in ("test_error", "matrix_error", "test_error_high"))


def test_auto_takes_the_strong_modes_that_a_caveat_would_ask_for():
    problem = attention(0.2, 0.05, dim=60, target=wishart(0.12))
    assert predict(problem).strong_modes > 0
    assert "strong_modes" not in predict(problem).caveat.item()
    assert "'auto' keeps them" in predict(problem, strong_modes=0).caveat.item()


def test_a_sweep_gives_the_cold_points():
    problem, ratios = untied(0.1, dim=60, mask="causal", tokens=3), [0.1, 0.2, 0.4]
    curve = predict(problem, sweep={"sample_ratio": ratios})
    alone = [predict(problem.replace(sample_ratio=x)).matrix_error.item() for x in ratios]
    assert curve.matrix_error.values == pytest.approx(alone, rel=0.005)


@pytest.mark.parametrize("symmetry", [-1, 0.5, 1])
def test_a_product_has_its_symmetry(symmetry):
    target = draw(untied(0.01, dim=200, target=product(0.5) | {"symmetry": symmetry})).target.values
    mirrored = np.sum(target * target.T) / 200
    assert mirrored == pytest.approx(symmetry**2 * 1.5, abs=0.05)
    assert np.trace(target) / 200 == pytest.approx(symmetry * 0.5**0.5, abs=0.02)


def test_matrices_by_path_give_the_numbers_of_their_values(tmp_path):
    target, covariance = drawn(16, 0.5, 0.5)["values"], np.diag(np.linspace(0.5, 2, 16))
    np.save(tmp_path / "target.npy", target)
    np.savetxt(tmp_path / "covariance.csv", covariance, delimiter=",")

    def problem(first, second, dim=16):
        parts = {"target": {"kind": "matrix"} | first, "inputs": {"kind": "covariance"} | second}
        return untied(1, 0.1, dim=dim, tokens=3, **parts)

    paths = {"path": tmp_path / "target.npy"}, {"path": tmp_path / "covariance.csv"}
    by_path = problem(*paths)
    by_values = problem({"values": target}, {"values": covariance})
    assert (
        predict(by_path, strong_modes=0).test_error == predict(by_values, strong_modes=0).test_error
    )
    with pytest.raises(ValueError, match=r"target.npy is 16 × 16, but dim is 20"):
        problem(*paths, dim=20)
    with pytest.raises(ValueError, match="either values or the path"):
        problem(paths[0] | {"values": target}, paths[1])
    (tmp_path / "covariance.csv").unlink()
    assert AttentionProblem(**by_path.model_dump(mode="json")) == by_path


def odd_problem(seed):
    rng = np.random.default_rng(seed)
    pick = picker(rng)
    dim = pick(2, 5, 12, 24)
    singular = {"kind": "covariance", "values": [0] + [pick(1, 100)] * (dim - 1)}
    return attention(
        pick(0.3, 1, 30),
        pick(0, 1e-3, 0.1, 100),
        dim=dim,
        head=pick("untied", "untied", "tied"),
        mask=pick("none", "causal", "strict"),
        tokens=pick(3, 4),
        noise=pick(0, 0.3),
        target=pick(wishart(0.5), power_law(2), product(0.5) | {"symmetry": pick(0.3, 1)}),
        inputs=pick("isotropic", power_law(3), singular),
        inverse_temperature=pick(0.3, 1, 3),
        **pick({}, {"width_ratio": 0.5}, {"width_ratio": 3}, {"parametrization": "direct"}),
        **pick({}, {"loss": K}, {"activation": "linear"}),
    )


@pytest.mark.filterwarnings("ignore:did not converge")
@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 24))]
)
def test_an_odd_problem_gets_ordered_numbers_or_a_reason(seed):
    found = predict(odd_problem(seed), strong_modes=2 * (seed % 2))
    if np.isnan(found.test_error_high):
        assert found.caveat.item()
    else:
        assert found.converged or found.competing_minima
        assert 0 <= found.matrix_error_low <= found.matrix_error <= found.matrix_error_high
        assert found.test_error_low <= found.test_error <= found.test_error_high
