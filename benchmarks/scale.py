"""Large problems against the first release, from the same data."""

from benchmarks.timing import report
from benchmarks.versions import version
from tests.problems import attention, power_law

LBFGS = {"seed": 0, "training": {"solver": "lbfgs"}}


def balanced(dim: int, samples_per_dim: int) -> object:
    """Return the problem with γ = 1 and λ = 0.5√α."""
    ratio = samples_per_dim / dim
    return attention(ratio, 0.5 * ratio**0.5, dim=dim, target=power_law(1))


def main() -> None:
    cases = {
        "d=1000 n/d=100, thin": (balanced(1000, 100), ">= 10"),
        "d=300 α=0.5, rank 0.64d": (attention(0.5, 0.01, dim=300), ">= 1"),
        "d=300 α=1, full rank": (
            attention(1, 0.01, dim=300, target={"kind": "wishart", "rank_ratio": 4}),
            ">= 1",
        ),
    }
    with version(released=True) as released, version(released=False) as present:
        for case, (problem, target) in cases.items():
            old, new = released(problem, **LBFGS), present(problem, **LBFGS)
            before, now = (run["seconds"]["train"] for run in (old, new))
            detail = (
                f"{before:.1f} s in {old['steps']:.0f}, {now:.1f} s in {new['steps']:.0f}; "
                f"residuals {old['residual']:.1e}, {new['residual']:.1e}; "
                f"objective {new['train_loss'] / old['train_loss'] - 1:+.0e}; "
                f"ranks {old['rank_fraction']:.3f}, {new['rank_fraction']:.3f}"
            )
            report(f"{case}: training, release / present", before / now, target, detail)
    with version(released=False) as present:
        run = present(balanced(2000, 300), **LBFGS)
    stages = ", ".join(f"{name} {took:.0f} s" for name, took in run["seconds"].items())
    detail = f"{stages}; {run['peak'] / 1e9:.1f} GB; rank {2000 * run['rank_fraction']:.0f}"
    report("d=2000 n/d=300: residual / tolerance", run["residual"] / 1e-3, "<= 1", detail)
