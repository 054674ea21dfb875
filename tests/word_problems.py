"""Pooling problems whose words differ in frequency or in weight. A benchmark uses them too."""

import numpy as np

from attnlaws import predict, simulate
from tests.problems import pooling, prefix

FEW_TESTS = {"test_samples": 10}


def by_frequency(smoothing):
    return {"kind": "inverse_frequency", "smoothing": smoothing}


def by_content(sharpness):
    return {"kind": "content_attention", "sharpness": sharpness, "separation": 3}


def simulated(problem, name, count):
    values = [simulate(problem, seed, FEW_TESTS)[name].values for seed in range(count)]
    return np.mean(values, axis=0), np.std(values, axis=0, ddof=1) / count**0.5


def random_problem(seed):
    rng = np.random.default_rng([29, seed])
    dim, length = int(rng.integers(150, 250)), int(rng.integers(12, 33))
    strength = rng.uniform(0.15, 0.8)
    positions = [
        {"kind": "equicorrelated", "correlation": strength},
        {"kind": "markov", "correlation": strength},
        prefix(length // 2, strength),
    ]
    weights = [
        "mean",
        "optimal",
        by_frequency(10 ** rng.uniform(-4, -1.5)),
        by_content(rng.uniform(0.05, 1)),
    ]
    return pooling(
        dim,
        vocabulary=2 * int(dim * rng.uniform(1, 4)),
        samples=int(dim * rng.uniform(2, 8)),
        length=length,
        signal=np.exp(rng.uniform(np.log(0.5), np.log(8))),
        positions=positions[rng.integers(3)],
        pooling=weights[seed % 4],
        table=["centred", "iid"][rng.integers(2)],
        subtract_mean=bool(rng.random() < 0.7),
        zipf=rng.choice([0, rng.uniform(0.3, 1.2)], p=[0.25, 0.75]),
        filler=rng.choice([0, rng.uniform(0.2, 0.85)]),
    )


def against_simulation(seed):
    """Return a random problem's theory, and whether its alignment is within 3 s.e. + 0.02."""
    problem = random_problem(seed)
    theory, (mean, error) = predict(problem), simulated(problem, "alignment", 8)
    return theory, bool(abs(theory.alignment - mean) <= 3 * error + 0.02)
