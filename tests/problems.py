"""Problems that many tests start from."""

from attnlaws import AttentionProblem, PoolingProblem


def wishart(rank_ratio):
    return {"kind": "wishart", "rank_ratio": rank_ratio}


def power_law(exponent):
    return {"kind": "power_law", "exponent": exponent}


def attention(sample_ratio, weight_decay, **changes):
    """The setting of the authors' published tables."""
    settings = {"dim": 100, "target": wishart(0.5), "noise": 0.5} | changes
    return AttentionProblem(sample_ratio=sample_ratio, weight_decay=weight_decay, **settings)


def product(rank_ratio):
    return {"kind": "product", "rank_ratio": rank_ratio}


def untied(sample_ratio, weight_decay=0.01, **changes):
    """The setting in which an untied head's theory is exact."""
    settings = {
        "head": "untied",
        "mask": "strict",
        "tokens": 4,
        "target": product(0.2),
        "noise": 0.2,
    }
    return attention(sample_ratio, weight_decay, **settings | changes)


def prefix(length, correlation):
    return {"kind": "prefix", "length": length, "correlation": correlation}


def pooling(dim=600, **changes):
    """δ = 0.5 and γ = 0.25, with the signal in the first three of ten tokens."""
    sizes = {"dim": dim, "vocabulary": 2 * dim, "samples": 4 * dim, "length": 10}
    return PoolingProblem(**sizes | {"signal": 1.5, "positions": prefix(3, 1)} | changes)


def picker(rng):
    """Return a function that draws one of its arguments, of any type."""
    return lambda *choices: choices[rng.integers(len(choices))]
