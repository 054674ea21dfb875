"""The theory in time against training, on seeded random settings and on rates that diverge."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from attnlaws import AttentionProblem, predict, simulate
from attnlaws._models.attention.sizes import stiffness
from benchmarks.timing import report
from tests.problems import picker

SETTINGS, REPEATS, MORE_REPEATS, FIRST_STEP, TOP = 60, 4, 24, 50, 3
Run = tuple[AttentionProblem, dict[str, Any]]


def _inputs(rng: np.random.Generator, dim: int) -> Any:
    if (kind := rng.integers(4)) < 2:
        return "isotropic"
    if kind == 2:
        return {"kind": "power_law", "exponent": rng.choice([0.5, 1.0])}
    axes, variances = np.linalg.qr(rng.standard_normal((dim, dim)))[0], np.geomspace(2.5, 0.25, dim)
    return {"kind": "covariance", "values": (axes * variances) @ axes.T}


def _sgd_rate(problem: AttentionProblem, batch: int) -> float:
    """Return about the rate at which SGD diverges."""
    dim, loudest = problem.dim, problem.inputs.principal(problem.dim)[0].max()
    curvature = 40 * stiffness(problem) * loudest / (dim * (dim * problem.student.width) ** 0.5)
    return min(batch / 64, 1) / curvature


def random_run(index: int) -> Run:
    """Return one of a seeded series of problems, with its training."""
    rng = np.random.default_rng([0, index])
    pick = picker(rng)
    dim, head, batch = pick(48, 64), pick("tied", "untied"), pick(8, 16, 32, 64, 128)
    solver = pick("sgd", "adam", "adamw", "muon")
    random = {"kind": "wishart" if head == "tied" else "product", "rank_ratio": pick(0.25, 0.5)}
    output = pick(
        {}, {}, {"loss": "cross_entropy"}, {"loss": "cross_entropy"}, {"activation": "linear"}
    )
    problem = AttentionProblem(
        dim=dim,
        sample_ratio=pick(300, 500) * batch / dim**2,
        weight_decay=pick(0, 0.05 if solver in ("adamw", "muon") else 2e-5),
        target=pick(random, random, {"kind": "power_law", "exponent": pick(0.75, 1)}),
        noise=pick(0.05, 0.2, 0.5),
        tokens=pick(3, 4, 6),
        head=head,
        mask=pick("none", "causal", "strict"),
        inputs=_inputs(rng, dim),
        **output,
        **pick(
            *({"width_ratio": ratio} for ratio in (0.25, 0.5, 1)), {"parametrization": "direct"}
        ),
    )
    usual = {"sgd": 0.15 * _sgd_rate(problem, batch), "muon": 0.06}.get(solver, 0.02)
    return problem, {
        "stream": True,
        "solver": solver,
        "batch_size": batch,
        "learning_rate": usual * math.exp(rng.uniform(-1, 1)),
        "schedule": pick("cosine", "constant", "linear", "wsd"),
        "warmup": pick(0, 0.1),
        "start_scale": pick(0.1, 0.3, 1),
        "snapshots": 20,
        "test_samples": 3000,
    }


def small_batch_run(index: int) -> Run:
    """Return one of a series with longer sequences, and d to 8d tokens in a batch.

    The target is given, so that no scatter between its draws hides a miss.
    """
    rng = np.random.default_rng([1, index])
    pick = picker(rng)
    dim, head = pick(32, 48, 64), pick("tied", "untied")
    tokens, solver = min(pick(3, 6, 8, 12), max(8, dim // 4)), pick("adam", "adam", "adamw", "muon")
    batch, sides = math.ceil(pick(1, 2, 4, 8) * dim / tokens), rng.normal(size=(2, dim, dim // 4))
    problem = AttentionProblem(
        dim=dim,
        sample_ratio=300 * batch / dim**2,
        weight_decay=0,
        target={"kind": "matrix", "values": sides[0] @ sides[int(head != "tied")].T * 2 / dim},
        noise=pick(0.05, 0.2),
        tokens=tokens,
        head=head,
        mask=pick("none", "causal", "strict"),
        **pick({}, {"loss": "cross_entropy"}, {"activation": "linear"}),
        **pick({"width_ratio": 0.25}, {"width_ratio": 0.5}, {"parametrization": "direct"}),
    )
    return problem, {
        "stream": True,
        "solver": solver,
        "batch_size": batch,
        "learning_rate": (0.06 if solver == "muon" else 0.02) * math.exp(rng.uniform(-1, 1)),
        "schedule": pick("constant", "cosine"),
        "start_scale": 0.3,
        "snapshots": 20,
        "test_samples": 3000,
    }


def trained(run: Run, repeats: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each repeat's test errors and top eigenvalues at the snapshots."""
    runs = [simulate(run[0], seed, run[1]) for seed in range(repeats)]
    errors = np.array([each.test_error_snapshots for each in runs])
    return errors, np.array([each.eigenvalues_snapshots[:, :TOP] for each in runs])


def share_within(predicted: np.ndarray, runs: np.ndarray) -> float:
    """Return the share of values that lie within 3 s.e. + 5% of the mean of the runs."""
    mean, error = runs.mean(axis=0), runs.std(axis=0, ddof=1) / len(runs) ** 0.5
    return float(np.mean(np.abs(predicted - mean) <= 3 * error + 0.05 * np.abs(mean)))


class Outcome(NamedTuple):
    errors_within: float
    eigenvalues_within: float
    last_gap: float
    caveat: str


def outcome(run: Run, repeats: int = REPEATS) -> Outcome:
    problem, training = run
    theory, (errors, eigenvalues) = predict(problem, training=training), trained(run, repeats)
    late = theory.snapshot_step.values > FIRST_STEP
    return Outcome(
        share_within(theory.test_error_snapshots.values[late], errors[:, late]),
        share_within(theory.eigenvalues_snapshots.values[late, :TOP], eigenvalues[:, late]),
        theory.test_error.item() / errors[:, -1].mean() - 1,
        theory.caveat.item(),
    )


def summarise(runs: list[Run]) -> None:
    """Four trainings give a poor standard error, so a miss is also judged on more, more strictly."""
    outcomes = [*map(outcome, runs)]
    exact = [(run, each) for run, each in zip(runs, outcomes, strict=True) if not each.caveat]
    for name, field in (("test error", 0), ("top three eigenvalues", 1)):
        agree = sum(each[field] >= 0.9 for each in outcomes)
        report(
            f"{name}: settings that agree at 90% of snapshots", agree, detail=f"of {len(outcomes)}"
        )
        missed = [run for run, each in exact if each[field] < 0.9]
        report(f"{name}: others without a caveat", len(missed), "<= 0", f"of {len(exact)}")
        still = sum(outcome(run, MORE_REPEATS)[field] < 0.9 for run in missed)
        report(f"{name}: of those, misses of {MORE_REPEATS} trainings", still, "<= 0")
    report(
        "median gap in the last test error, %", 100 * np.median([abs(o.last_gap) for o in outcomes])
    )


def _diverges(problem: AttentionProblem, training: dict[str, Any]) -> bool:
    try:
        simulate(problem, 0, training | {"test_samples": 10})
    except FloatingPointError:
        return True
    return False


def divergence() -> None:
    """Raise the rate of the first six settings with SGD, and of two others, by factors of 4."""
    runs, verdicts = [*map(random_run, range(SETTINGS))], []
    with_sgd = [
        [run for run in runs if (run[1]["solver"] == "sgd") == sgd] for sgd in (True, False)
    ]
    for problem, training in with_sgd[0][:6] + with_sgd[1][:2]:
        for factor in (4, 16, 64, 256):
            faster = training | {
                "learning_rate": factor * training["learning_rate"],
                "snapshots": 0,
            }
            theory = predict(problem, training=faster)
            verdicts.append(
                (_diverges(problem, faster), bool(theory.diverges), bool(theory.inexact))
            )
    really, predicted, marked = np.array(verdicts).T
    detail = f"of {really.size} rates, of which {really.sum()} diverge"
    report("wrong verdicts on divergence", np.sum(really != predicted), detail=detail)
    report("divergence without a warning", np.sum(really & ~marked), "<= 0")


def main() -> None:
    warnings.simplefilter("ignore")
    for name, series in (("Random settings", random_run), ("Small batches", small_batch_run)):
        print(name)
        summarise([*map(series, range(SETTINGS))])
    divergence()
