import numpy as np
import pytest
from problems import pooling, prefix


def equal(length, correlation):
    return np.where(np.eye(length), 1, correlation)


def matrix(values):
    return {"kind": "matrix", "values": values}


CASES = {
    "prefix": (6, prefix(3, 0.5)),
    "markov": (6, {"kind": "markov", "correlation": 0.6}),
    "alternating": (6, {"kind": "Markov", "correlation": -0.8}),
    "equal": (5, {"kind": "equicorrelated", "correlation": 0.3}),
    "equal, negative, odd": (5, {"kind": "equicorrelated", "correlation": -0.15}),
    "equal, lowest, even": (4, {"kind": "equicorrelated", "correlation": -1 / 3}),
    "arcsine": (3, matrix([[1, 0.5, -0.2], [0.5, 1, 0.1], [-0.2, 0.1, 1]])),
    "beyond the arcsine law": (4, matrix(equal(4, -1 / 3))),
    "singular": (3, matrix(np.ones((3, 3)))),
}


@pytest.mark.parametrize(("length", "positions"), CASES.values(), ids=CASES)
def test_signs_have_mean_zero_and_the_stated_correlation(length, positions):
    model, count = pooling(length=length, positions=positions).positions, 400_000
    signs = model.draw(length, count, np.random.default_rng(0)).signs.astype(float)
    assert set(np.unique(signs)) == {-1, 1}
    limit = 4.5 / count**0.5  # Standard errors, for some 200 entries in all.
    assert np.abs(signs.mean(axis=0)).max() < limit
    assert np.abs(signs.T @ signs / count - model.matrix(length)).max() < limit


@pytest.mark.parametrize(
    ("length", "positions", "reason"),
    [
        (3, matrix(equal(3, -0.4)), "no sequence of signs has it"),
        (3, {"kind": "equicorrelated", "correlation": -0.4}, "most balanced ones have -0.333"),
        (3, matrix(equal(3, -0.6)), "has the eigenvalue -0.2"),
        (2, matrix([[1, 0.2], [0.3, 1]]), "not symmetric"),
        (2, matrix([[2, 0], [0, 1]]), "ones on its diagonal"),
        (3, matrix(np.eye(2)), "3 rows of 3 numbers"),
        (20, matrix(equal(20, -0.05)), "only up to length 16"),
        (2, prefix(3, 1), "sequences have length 2"),
    ],
)
def test_impossible_correlations_are_refused_with_the_reason(length, positions, reason):
    with pytest.raises(ValueError, match=reason):
        pooling(length=length, positions=positions)
