"""Problems that many tests start from."""

from attnlaws import AttentionProblem


def wishart(rank_ratio):
    return {"kind": "wishart", "rank_ratio": rank_ratio}


def power_law(exponent):
    return {"kind": "power_law", "exponent": exponent}


def attention(sample_ratio, weight_decay, **changes):
    """The setting of the authors' published tables."""
    settings = {"dim": 100, "target": wishart(0.5), "noise": 0.5} | changes
    return AttentionProblem(sample_ratio=sample_ratio, weight_decay=weight_decay, **settings)
