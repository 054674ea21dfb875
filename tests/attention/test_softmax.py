import numpy as np
import pytest
from scipy.optimize import minimize

from attnlaws._models.attention.outputs.squared_sample import softmax_loss

pytestmark = [pytest.mark.parametrize("tokens", [2, 3, 5]), pytest.mark.parametrize("gram", [0, 1])]


def sample(tokens, gram, count=20):
    loss, rng = softmax_loss(tokens), np.random.default_rng(tokens)
    truth, centre = rng.standard_normal((2, loss.coordinates, count))
    labels = loss.attention(truth)
    if gram:
        x = rng.standard_normal((count, tokens, 10))
        labels = np.vstack([labels, np.einsum("nad,nbd->abn", x, x) / 10])
    return loss, labels, truth, centre


def test_proximal_point_is_what_a_general_minimiser_finds(tokens, gram):
    loss, labels, truth, centre = sample(tokens, gram, 4)
    found = loss.proximal(labels, centre, 0.4, truth)  # Convex at this variance.
    assert found.unfinished == 0
    for i in range(4):

        def objective(u, i=i):
            u = u[:, None]
            return loss.objective(u, loss.attention(u), labels[..., [i]], centre[:, [i]], 0.4)[0]

        assert found.point[:, i] == pytest.approx(minimize(objective, centre[:, i]).x, abs=1e-4)


def test_proximal_point_is_stationary_where_the_problem_is_not_convex(tokens, gram):
    loss, labels, truth, centre = sample(tokens, gram, 500)
    point = loss.proximal(labels, 3 * centre, 50, truth).point
    slope = loss.gradient(loss.attention(point), labels) + (point - 3 * centre) / 50
    assert np.abs(slope).max() < 1e-8


def test_sensitivity_is_the_divergence_of_the_proximal_map(tokens, gram):
    loss, labels, truth, centre = sample(tokens, gram)
    point, step = loss.proximal(labels, centre, 1.0, truth).point, 1e-4
    divergence = sum(
        (loss.proximal(labels, centre + step * unit[:, None], 1.0, point).point - point)[i] / step
        for i, unit in enumerate(np.eye(loss.coordinates))
    )
    exact = loss.sensitivity(loss.attention(point), labels, 1.0)
    assert exact == pytest.approx(divergence, rel=1e-3)  # A one-sided difference.
