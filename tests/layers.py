"""Layers that several tests use."""

import numpy as np

from attnlaws import LayerProblem

WISHART = {"kind": "wishart", "rank_ratio": 0.25}


def layer(count=2, **changes):
    fields = {"dim": 80, "sample_ratio": 0.2, "weight_decay": 0.02, "noise": 0.2, "tokens": 3}
    return LayerProblem(**fields | {"targets": [WISHART] * count} | changes)


def drawn(dim, rank_ratio, scales):
    """Return Wishart targets as given matrices, drawn in order from one seed."""
    rng, rank = np.random.default_rng(0), round(rank_ratio * dim)
    factors = [rng.normal(size=(dim, rank)) for _ in scales]
    return [
        {"kind": "matrix", "values": w @ w.T / np.sqrt(rank * dim), "scale": scale}
        for w, scale in zip(factors, scales, strict=True)
    ]
