"""Theory against reference values, and simulation against both.

Each reference is (theory, simulated mean, its standard error), from an independent implementation.
The gap between the first two is the finite-size bias. Eigenvalues are divided by κ = ‖w‖².
"""

import numpy as np
import pytest
import xarray as xr
from problems import pooling, prefix

from attnlaws import predict, simulate, thresholds
from attnlaws._models.pooling import poolers, simulation
from attnlaws._models.pooling.data import draw_data, draw_words
from attnlaws._models.pooling.theory import limit_weights

# Harmonic weights on ten tokens are just past the concentration at which the theory warns.
pytestmark = pytest.mark.filterwarnings("ignore:the theory is inexact")

STRICT = {"kind": "causal_attention", "scale": 1, "mask": "strict"}
UNCORRELATED = {"vocabulary": 600, "positions": prefix(1, 0), "subtract_mean": True}
POPULATION, TOP, ERROR = "population_top_eigenvalue", "top_eigenvalue", "classification_error"
# fmt: off
ROWS = {
    "centred, mean": ({}, {
        POPULATION: (3.663158, 3.662, 0.006), "population_alignment": (0.861496, 0.864, 0.002),
        TOP: (4.145152, 4.156, 0.015), "alignment": (0.637312, 0.645, 0.006)}),
    "centred, optimal": ({"pooling": "optimal"}, {
        TOP: (5.976562, 5.977, 0.017), "alignment": (0.886029, 0.886, 0.001)}),
    "centred, softmax": ({"pooling": STRICT}, {
        TOP: (5.278559, 5.306, 0.022), "alignment": (0.844687, 0.843, 0.002)}),
    "iid, mean subtracted": ({"table": "iid", "subtract_mean": True}, {
        TOP: (4.791221, 4.823, 0.027), "alignment": (0.595330, 0.596, 0.004)}),
    "iid, mean outlier": ({"table": "iid"}, {
        TOP: (6.450617, 6.458, 0.044), "alignment": (0, 0.010, 0.003)}),
    "iid is visible": (UNCORRELATED | {"table": "iid"}, {
        "population_alignment": (0.333333, 0.325, 0.010)}),
    "centred is not": (UNCORRELATED, {"population_alignment": (0, 0.026, 0.004)}),
    "classifier, mean": ({"dim": 400}, {ERROR: (0.217264, 0.2169, 0.0007)}),
    "classifier, harmonic": ({"dim": 400, "pooling": "harmonic"}, {
        ERROR: (0.030186, 0.0310, 0.0005)}),
    "classifier, optimal": ({"dim": 400, "pooling": "optimal"}, {
        ERROR: (0.007740, 0.0087, 0.0002)}),
    "classifier, iid": ({"dim": 400, "table": "iid"}, {ERROR: (0.201431, 0.2016, 0.0006)}),
}
# fmt: on


def tables(problem, count):
    return xr.concat([simulate(problem, seed) for seed in range(count)], "repeat")


def assert_within_error_and_bias(values, theory, simulated, error):
    own = np.std(values, ddof=1) / len(values) ** 0.5
    assert abs(np.mean(values) - theory) <= abs(simulated - theory) + 3 * np.hypot(error, own)


@pytest.mark.parametrize(("changes", "references"), ROWS.values(), ids=ROWS)
def test_reference_rows(changes, references):
    problem = pooling(**changes)
    predicted, simulated = predict(problem), tables(problem, 40)
    for name, reference in references.items():
        unit = predicted.weight_norm.item() if "eigenvalue" in name else 1
        assert predicted[name].item() / unit == pytest.approx(reference[0], abs=1e-5)
        assert_within_error_and_bias(simulated[name].values / unit, *reference)
    if TOP in references:
        assert simulated[TOP].mean().item() == pytest.approx(predicted[TOP].item(), rel=0.02)
        for name in ("alignment", "signal_alignment"):
            assert abs(simulated[name].mean() - predicted[name]) < 0.02


def test_bulk_without_signal():
    problem = pooling(signal=0, positions=prefix(1, 0))
    values = 10 * tables(problem, 20).eigenvalues.values
    assert 10 * predict(problem).edges.values == pytest.approx([0.055936, 3.746690], abs=1e-5)
    assert_within_error_and_bias(values[:, -1], 0.055936, 0.0579, 0.0003)
    assert_within_error_and_bias(values[:, 0], 3.746690, 3.691, 0.013)
    transform = np.mean(1 / (values - (1 + 1j)), axis=1)
    assert_within_error_and_bias(transform.real, -0.096392, -0.0968, 0.0002)
    assert_within_error_and_bias(transform.imag, 0.692847, 0.6927, 0.0002)


@pytest.mark.parametrize(
    ("vocabulary", "samples"), [(200, 1600), (800, 200), (400, 400), (200, 100)]
)
def test_whole_spectrum_and_its_atom(vocabulary, samples):
    problem = pooling(400, vocabulary=vocabulary, samples=samples, signal=0)
    simulated, predicted = simulate(problem), predict(problem)
    assert abs(simulated.zero_fraction - predicted.zero_fraction) <= 3 / 400  # Two class means.
    assert abs(simulated.eigenvalues - predicted.eigenvalues).mean() < 0.03 * predicted.weight_norm


@pytest.mark.parametrize(
    ("mask", "reference"),
    [("strict", (0.314330, 0.31442, 8e-5)), ("inclusive", (0.233041, 0.23304, 6e-5))],
)
def test_softmax_weights_at_large_dimension(mask, reference):
    problem = pooling(
        4000, vocabulary=4000, samples=400, table="iid", pooling=STRICT | {"mask": mask}
    )
    data, words = draw_data(problem, 0), draw_words(problem, 0)
    weights = problem.pooler.weigh(problem.positions, data.embeddings, data.sequences.tokens, words)
    assert limit_weights(problem)[0] == pytest.approx(reference[0], abs=1e-6)
    assert_within_error_and_bias(weights[:, 0], *reference)


@pytest.mark.parametrize("mask", ["strict", "inclusive"])
@pytest.mark.parametrize("largest_gram", [0, 1000])
def test_covariance_equals_the_plain_computation(mask, largest_gram, monkeypatch):
    monkeypatch.setattr(poolers, "_LARGEST_GRAM", largest_gram)
    monkeypatch.setattr(simulation, "_CHUNK_VALUES", 50)
    problem = pooling(12, subtract_mean=True, pooling=STRICT | {"mask": mask, "scale": 3})
    data, pooled = draw_data(problem, 0), []
    for x in data.embeddings[data.sequences.tokens].astype(float):
        outputs = []
        for t in range(mask == "strict", 10):
            seen = x[: t + (mask == "inclusive")]
            scores = np.exp(3 * seen @ x[t] / 12)
            outputs.append(scores @ seen / scores.sum())
        pooled.append(np.mean(outputs, axis=0))
    expected = np.cov(np.transpose(pooled), bias=True)
    assert simulation.pool(problem, data, 0, 10).covariance == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("table", ["centred", "iid"])
def test_alignment_sets_in_at_each_threshold(table):
    problem = pooling(table=table, subtract_mean=True)
    found = thresholds(problem)
    shift = 0.5 * (table == "iid")
    assert found.population == pytest.approx((0.5 + 0.5**0.5) / 1.6 - shift)
    assert found["sample"] == pytest.approx((0.5 + 1.054547) / 1.6 - shift, abs=1e-6)
    for name, quantity in (("population", "population_alignment"), ("sample", "alignment")):
        below, above = (
            predict(problem.replace(signal=found[name].item() * f))[quantity]
            for f in (0.999, 1.001)
        )
        assert below == 0 < above < 0.01


def test_an_iid_table_can_have_an_outlier_without_any_signal():
    problem = pooling(table="iid", signal=0, subtract_mean=True, positions=prefix(8, 1))
    simulated, predicted = tables(problem, 8), predict(problem)
    assert thresholds(problem)["sample"] == 0 == predicted.alignment
    assert simulated.top_eigenvalue.min() > 1.05 * predicted.edges[1]


def test_long_sequences_classify_as_predicted():
    problem = pooling(
        400, length=40, signal=0.5, positions=prefix(20, 0.3), pooling="harmonic", ridge=0.3
    )
    errors = tables(problem, 12)[ERROR].values
    assert_within_error_and_bias(errors, *[predict(problem)[ERROR].item()] * 2, 0.001)


def test_the_scale_of_given_weights_changes_only_the_scale_of_the_spectrum():
    small, large = (simulate(pooling(100, pooling=[size] * 10)) for size in (0.1, 2))
    assert large.top_eigenvalue == pytest.approx(400 * small.top_eigenvalue.item(), rel=1e-5)
    assert large[ERROR] == pytest.approx(small[ERROR].item(), abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"length": 2, "positions": prefix(2, 1)}, "few positions"),
        ({"vocabulary": 600, "samples": 600, "length": 4}, "tokens occur"),
    ],
)
def test_inexact_settings_come_with_a_warning(changes, reason):
    with pytest.warns(UserWarning, match=reason):
        assert predict(pooling(**changes)).inexact
    assert not predict(pooling()).inexact


def test_a_late_block_has_its_own_theory_and_classification():
    early = pooling(signal=2.5, pooling={"kind": "causal_attention"})
    late = early.replace(positions=prefix(3, 1) | {"start": 5})
    assert predict(late).equals(predict(late.replace(positions=prefix(3, 1) | {"start": -5})))
    runs = [simulate(late, seed) for seed in range(4)]
    for name, slack in (("alignment", 0.03), ("classification_error", 0.01)):
        mean = np.mean([run[name] for run in runs])
        assert abs(mean - predict(late)[name]) < slack < abs(mean - predict(early)[name]) / 3
    with pytest.raises(ValueError, match="start 8"):
        late.replace(positions=prefix(3, 1) | {"start": 8})
