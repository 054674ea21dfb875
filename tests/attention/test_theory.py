"""Reference values come from an independent solver with 2¹⁵ nodes, good to 0.3%."""

import numpy as np
import pytest
from problems import attention, power_law, wishart
from scipy.special import softmax

from attnlaws import fit_scaling, predict, thresholds
from attnlaws._models.attention.split import TERMS
from attnlaws._models.attention.theory.closed.solver import solve

NAMES = (
    *("second_moment", "overlap", "susceptibility", "effective_noise", "shrinkage", "gain"),
    *("test_error", "train_loss", "rank_fraction"),
)
DIRECT = {"parametrization": "direct", "target": wishart(0.2), "noise": 0.05}
# fmt: off
REFERENCE = [
    (0.05, 0.01, {}, (0.3826, 0.3637, 20.14, 2.831, 3.300, 0.7354, 0.3881, 0.002891, 0.2308)),
    (0.1, 0.01, {}, (0.6369, 0.6602, 18.93, 1.750, 1.531, 0.7798, 0.2983, 0.004579, 0.3531)),
    (0.5, 0.01, {}, (1.464, 1.382, 2.309, 0.5741, 0.06851, 0.9428, 0.1361, 0.02328, 0.6442)),
    (4, 0.01, {}, (1.195, 1.329, 0.1548, 0.1661, 0.004237, 0.8876, 0.08038, 0.2782, 0.7184)),
    (0.2, 0.001, {}, (2.345, 1.495, 61.27, 1.231, 0.1920, 1.029, 0.2833, 0.001266, 0.5818)),
    (0.3, 0.01, {"noise": 0},
     (1.048, 1.239, 5.174, 0.2158, 0.1772, 0.8996, 0.01390, 0.006254, 0.5415)),
    (0.3, 0.01, {"inverse_temperature": 2},
     (0.4521, 0.7198, 2.065, 0.8583, 0.1252, 0.4966, 0.1965, 0.007945, 0.6109)),
    (0.1, 0.01, {"tokens": 3},
     (1.139, 1.131, 10.21, 0.9089, 0.4134, 0.8875, 0.3096, 0.008401, 0.5254)),
    (0.25, 0.002, DIRECT, (0.7890, 0.8793, 24.45, 0.5190, None, None, 0.08394, 0.001884, 1)),
    (0.2, 0.05, {"target": power_law(0.75)},
     (0.7528, 1.186, 2.900, 1.169, 1.138, 0.6634, 0.1818, 0.02428, 0.4005)),
]
# fmt: on


@pytest.mark.parametrize(("ratio", "decay", "changes", "values"), REFERENCE)
def test_reference_fixed_points(ratio, decay, changes, values):
    result = predict(attention(ratio, decay, **changes), strong_modes=0)
    expected = {name: value for name, value in zip(NAMES, values, strict=True) if value}
    assert result.converged
    assert {name: float(result[name]) for name in expected} == pytest.approx(expected, rel=0.003)


@pytest.mark.parametrize(
    ("ratio", "overlap", "second_moment"),
    [(0.1, 0.6614, 0.6384), (0.5, 1.3815, 1.4647), (4, 1.3276, 1.1926)],
)
def test_fixed_points_released_with_the_paper(ratio, overlap, second_moment):
    result = predict(attention(ratio, 0.01))
    assert [result.overlap.item(), result.second_moment.item()] == pytest.approx(
        (overlap, second_moment), rel=0.003
    )


@pytest.mark.parametrize(("width", "error"), [(0.75, 0.186), (0.4, 0.210), (0.2, 0.396)])
def test_narrow_students(width, error):
    result = predict(attention(0.5, 0.02, width_ratio=width))
    assert result.matrix_error == pytest.approx(error, abs=0.0005 + 0.003 * error)  # Three digits.
    assert result.rank_fraction <= width + 1e-9


def test_top_eigenvalues_of_a_power_law_target():
    result = predict(attention(0.2, 0.05, target=power_law(0.75)), strong_modes=0)
    # The reference has three digits from another discretisation of the islands around outliers,
    # whose half-width 2ηδ/√d is 0.15. Training gives 5.9(1), 3.47(7), 2.47(6).
    assert result.eigenvalues[:3].values == pytest.approx([5.94, 3.37, 2.33], abs=0.15 / 2)
    assert result.outliers[:3].values == pytest.approx(result.eigenvalues[:3].values)


def test_floor_and_the_scale_that_reaches_it():
    result = predict(attention(1e5, 0.01))
    assert [result.error_floor.item(), result.gain.item()] == pytest.approx(
        (0.07407, 0.876), rel=0.003
    )
    assert 0 < result.excess_error < 1e-6


def test_limit_of_no_decay():
    assert predict(attention(0.1, 0)).test_error == pytest.approx(0.3304, rel=0.003)
    above, weak = predict(attention(0.5, 0)), predict(attention(0.5, 1e-7))
    assert above.test_error == pytest.approx(weak.test_error.item(), rel=1e-4)


@pytest.mark.parametrize(("rank", "noise", "value"), [(0.5, 0.5, 0.306964), (0.2, 0.1, 0.294643)])
def test_interpolation_threshold(rank, noise, value):
    found = thresholds(attention(1, 0, target=wishart(rank), noise=noise))
    assert 2 * found.interpolation == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("noise", [0, 1e-14])
@pytest.mark.parametrize("width", [0.3, 1])
def test_interpolation_threshold_as_the_noise_vanishes(noise, width):
    problem = attention(1, 0, target=wishart(0.3), noise=noise, width_ratio=width)
    # A student of exactly the target's rank interpolates up to its number of parameters.
    expected = (1 + 2 * 0.3 - 0.3**2) / 4 if width == 1 else 0.3 - 0.3**2 / 2
    assert 2 * thresholds(problem).interpolation == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("rank", "value"),
    [(0.05, 0.092007), (0.2, 0.255562), (0.5, 0.422175), (0.8, 0.489198), (2, 0.5)],
)
def test_recovery_thresholds(rank, value):
    problem = attention(1, 0, target=wishart(rank), noise=0, tokens=3)
    found, rank = thresholds(problem), min(rank, 1)
    assert 5 * found.recovery == pytest.approx(value, abs=1e-6)
    assert 5 * found.bayes_recovery == pytest.approx(rank - rank**2 / 2)
    assert 5 * thresholds(problem.replace(parametrization="direct")).recovery == 0.5


@pytest.mark.parametrize("changes", [{}, {"width_ratio": 0.55}, {"parametrization": "direct"}])
def test_error_vanishes_exactly_at_the_recovery_threshold(changes):
    problem = attention(1, 0, noise=0, **changes)
    edge = float(thresholds(problem).recovery)
    errors = [
        predict(problem.replace(sample_ratio=edge * f)).matrix_error for f in (0.9, 0.999, 1.001)
    ]
    assert errors[0] > 30 * errors[1] > 1e-7
    assert errors[2] < 1e-10


def test_a_student_narrower_than_its_target_never_recovers_it():
    assert thresholds(attention(1, 0, noise=0, width_ratio=0.4)).recovery == np.inf


def test_strong_decay_gives_the_zero_matrix():
    result = predict(attention(0.1, 10))
    assert result.converged
    assert (result.rank_fraction, result.second_moment, result.matrix_error) == (0, 0, 1.5)
    assert not result.eigenvalues.any()
    assert result.edges.size == 0


def test_competing_minima_are_marked_past_the_peak_only():
    assert predict(attention(0.298, 1e-5)).competing_minima
    assert not predict(attention(0.298, 1e-2)).competing_minima


@pytest.mark.parametrize(("ratio", "intervals"), [(0.05, 1), (4, 1), (40, 2)])
def test_spectrum_is_consistent_with_the_order_parameters(ratio, intervals):
    result = predict(attention(ratio, 0.01, dim=2000))
    assert result.edges.size == 2 * intervals
    assert np.all(np.diff(result.eigenvalues) <= 0)
    # Both are quadratures of a few hundred points.
    assert np.trapezoid(result.density, result.density_at) == pytest.approx(
        result.rank_fraction.item(), rel=2e-3
    )
    assert np.mean(result.eigenvalues**2) == pytest.approx(result.second_moment.item(), rel=2e-3)


def test_a_listed_spectrum_equals_the_same_power_law():
    listed = {"kind": "spectrum", "eigenvalues": 10 * np.arange(100.0, 0, -1) ** -0.75}
    first, second = (predict(attention(0.2, 0.05, target=t)) for t in (listed, power_law(0.75)))
    assert first.test_error == pytest.approx(second.test_error.item(), rel=1e-9)


@pytest.mark.parametrize(("ratio", "changes"), [(0.1, {}), (0.5, {}), (0.1, {"tokens": 3})])
def test_error_estimate_covers_a_finer_solution(ratio, changes):
    problem = attention(ratio, 0.01, **changes)
    result, fine = predict(problem), solve(problem, 0, refine=8)
    miss = abs(result.matrix_error - fine.matrix.distance(fine.estimate.learned))
    # 4.5 is the 98% quantile of Student's t for the estimate's three degrees of freedom.
    assert miss < 4.5 * result.matrix_error_uncertainty < 3e-3
    assert predict(problem).identical(result)


@pytest.mark.parametrize("parametrization", ["factorized", "direct"])
def test_optimal_decay_is_recorded_and_beats_its_neighbours(parametrization):
    problem = attention(0.3, "optimal", parametrization=parametrization)
    best = predict(problem)
    for factor in (0.1, 0.7, 1.4, 10):
        other = problem.replace(weight_decay=factor * float(best.weight_decay_used))
        assert predict(other).test_error > best.test_error


def test_tuned_factorized_error_is_under_a_third_of_the_direct_one():
    problem = attention(0.15, "optimal", target=wishart(0.05), noise=0.05)
    assert (
        3 * predict(problem).test_error
        < predict(problem.replace(parametrization="direct")).test_error
    )


@pytest.mark.parametrize("target", [wishart(0.5), power_law(0.75)])
@pytest.mark.parametrize(("ratio", "decay"), [(0.02, 0.01), (0.5, 0.01), (0.5, 0.5)])
def test_four_terms_are_those_of_a_drawn_matrix(target, ratio, decay):
    """Denoise T + δZ at d = 1,000, and take the parts of its error from its own eigenvectors."""
    dim, rng = 1000, np.random.default_rng(0)
    problem = attention(ratio, decay, dim=dim, target=target)
    result = predict(problem)
    seen = problem.target.typical_spectrum(dim)
    if "mode_ratios" in result:
        seen[:16] *= result.mode_ratios.values
    noise = rng.standard_normal((dim, dim)) * float(result.effective_noise) / (2 * dim) ** 0.5
    x, vectors = (a[..., ::-1] for a in np.linalg.eigh(np.diag(seen) + noise + noise.T))
    learned, signal = np.maximum(x - float(result.shrinkage), 0), seen @ vectors**2
    top = np.arange(dim) < np.sum((seen > float(result.effective_noise)) & (learned > 0))
    bulk = ~top & (learned > 0)
    parts = np.array(
        [
            np.sum((learned - signal)[bulk] ** 2),
            np.sum(seen[~top] ** 2) - np.sum(signal[bulk] ** 2),
            np.sum((learned**2 - 2 * learned * signal + seen**2)[top]),
        ]
    )
    terms = np.array([result[term] for term in TERMS])
    # One draw's shares scatter by about 1%.
    assert terms[:3] / terms[:3].sum() == pytest.approx(parts / parts.sum(), abs=0.03)
    assert terms.sum() == pytest.approx(result.excess_error.item(), rel=1e-9)


def test_mismatch_is_the_cost_of_the_wrong_scale_on_real_samples():
    problem = attention(0.05, 0.05, dim=100)
    result, rng = predict(problem), np.random.default_rng(0)
    logits, noise = rng.standard_normal((2, 400_000, 2, 2))
    logits, noise = (x + x.swapaxes(1, 2) for x in (logits * (1.5 / 2) ** 0.5, noise * 0.125**0.5))
    labels = softmax(logits + noise, axis=2)
    scaled, floor = (
        np.sum((softmax(c * logits, axis=2) - labels) ** 2, axis=(1, 2)).mean()
        for c in (float(result.gain), 0.876)
    )
    assert result.mismatch == pytest.approx(scaled - floor, rel=0.02)
    assert result.mismatch > 0.005


def test_overfitting_is_zero_exactly_when_the_threshold_removes_the_bulk():
    problem = attention(0.05, 0.5, target=power_law(1), dim=10_000)
    removed, kept = predict(problem), predict(problem.replace(weight_decay=0.02))
    assert removed.shrinkage > 2.5 * removed.effective_noise
    assert removed.overfitting == 0 < removed.recovered_modes
    assert kept.shrinkage < 2 * kept.effective_noise
    assert kept.overfitting > 0.01 * kept.excess_error


def test_modes_emerge_in_order_and_where_their_eigenvalue_leaves_zero():
    problem = attention(1, 0.5, target=power_law(1), dim=10_000)
    onsets = thresholds(problem).emergence.values
    assert np.all(np.diff(onsets) > 0)
    before, after = (predict(problem.replace(sample_ratio=onsets[2] * f)) for f in (0.97, 1.03))
    assert before.eigenvalues[1] > 0 == before.eigenvalues[2]
    assert after.eigenvalues[2] > 0 == after.eigenvalues[3]


def fitted_exponent(regime, samples_per_dim, **settings):
    dim = 10**6
    results = [predict(attention(n / dim, dim=dim, **settings)) for n in samples_per_dim]
    inside = [
        (n, r.excess_error)
        for n, r in zip(samples_per_dim, results, strict=True)
        if r.regime == regime
    ]
    return float(fit_scaling(*np.array(inside).T, shape="plain").exponent)


@pytest.mark.parametrize("gamma", [0.75, 1, 1.5])
def test_exponent_along_the_balanced_decay(gamma):
    settings = {"weight_decay": 0.5, "weight_decay_exponent": 0.5, "target": power_law(gamma)}
    exponent = fitted_exponent("balanced", np.geomspace(10, 1e7, 13), **settings)
    assert exponent == pytest.approx(1 - 1 / (2 * gamma), abs=0.03)


@pytest.mark.parametrize("gamma", [0.75, 1, 1.5])
def test_exponent_at_a_large_fixed_decay(gamma):
    settings = {"weight_decay": 0.5, "target": power_law(gamma)}
    exponent = fitted_exponent("overregularised", np.geomspace(1e3, 1e6, 13), **settings)
    assert exponent == pytest.approx(2 - 1 / gamma, abs=0.07)


@pytest.mark.parametrize(("regime", "decay", "law"), [("variance", 0.01, 1), ("bias", 1e4, 2)])
def test_exponents_once_every_mode_is_recovered(regime, decay, law):
    settings = {"weight_decay": decay, "target": power_law(0.75)}
    exponent = fitted_exponent(regime, np.geomspace(1e10, 1e15, 11), **settings)
    assert exponent == pytest.approx(law, abs=0.07)


def test_an_infinite_error_is_not_given_as_a_number():
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert not predict(attention(0.25, 0, parametrization="direct")).converged


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sample_ratio": 1e308}, r"sample_ratio is 1e\+308; it must lie between"),
        ({"noise": 1e99}, r"noise 1e\+99 is too extreme"),
    ],
)
def test_a_setting_too_extreme_for_the_numerics_is_named(changes, cause):
    with pytest.raises(ValueError, match=cause):
        predict(attention(0.2, 0.01).replace(**changes))


@pytest.mark.parametrize("ratio", [0.05, 0.5, 5])
@pytest.mark.parametrize("noise", [0.1, 0.5])
def test_a_flat_spectrum_gives_no_warning_and_the_limit_of_nearly_flat_ones(ratio, noise):
    def error(values):
        target = {"kind": "spectrum", "eigenvalues": list(values)}
        problem = attention(ratio, 0.02, target=target, noise=noise)
        thresholds(problem)
        return predict(problem).test_error.item()

    assert error([1.0] * 100) == pytest.approx(error(np.linspace(0.999, 1.001, 100)), rel=1e-3)
