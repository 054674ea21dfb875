"""Pooling by frequency and by content: its agreement, its false alarms and its cost."""

import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from attnlaws import analyze_embeddings, pool, predict
from benchmarks.timing import report, seconds
from tests.planted import marked_tokens, nothing_to_find, zipf_ids
from tests.problems import pooling
from tests.word_problems import against_simulation, by_content, by_frequency


def _cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    return seconds(work, repeats, time.process_time)


def agreement() -> None:
    found = [against_simulation(seed) for seed in range(60)]
    missed = [theory for theory, agrees in found if not agrees]
    flagged = sum(bool(theory.inexact) for theory, _ in found)
    report(
        "random problems that agree, of 60", 60 - len(missed), ">= 54", f"{flagged} have a caveat"
    )
    report("misses without a caveat", sum(not theory.inexact for theory in missed), "<= 0")


def fairness() -> None:
    for name, labelled in (("with labels", True), ("without", False)):
        results = (analyze_embeddings(*nothing_to_find(seed, labelled)) for seed in range(400))
        alarms = sum(result.recommended.item() != "mean" for result in results)
        report(f"false recommendations in % of 400, {name}", alarms / 4, "<= 5")
    scores = []
    for seed in range(5):
        x, labels, best = marked_tokens(3000, seed=seed)
        accuracy = analyze_embeddings(x, labels=labels).held_out_accuracy
        scores.append(accuracy.sel(pooling=["mean", "query"]).values)
    mean, query = np.mean(scores, axis=0)
    detail = f"mean {mean:.1%}, query {query:.1%}, best {best:.1%}"
    report(
        "marked tokens: points below the best, worst of 5",
        100 * (best - np.min(scores, axis=0)[1]),
        "<= 5",
        detail,
    )


def theory_cost() -> None:
    forms = {"mean": "mean", "inverse frequency": by_frequency(1e-3), "attention": by_content(0.5)}
    for name, form in forms.items():
        small, large = (
            partial(
                predict, pooling(300, vocabulary=size, length=32, zipf=1, filler=0.5, pooling=form)
            )
            for size in (1000, 50_000)
        )
        times = _cpu_seconds(small), _cpu_seconds(large)
        report(
            f"{name}: theory at V = 50,000 / 1,000",
            times[1] / times[0],
            "<= 20",
            f"{times[0]:.2f} s, {times[1]:.2f} s",
        )
        tracemalloc.start()
        large()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        report(f"{name}: peak memory / a V × V matrix", peak / (8 * 50_000**2), "<= 0.01")


def _texts(count: int, dim: int) -> tuple[np.ndarray, ...]:
    x, labels, _ = marked_tokens(count, dim=dim, length=40)
    rng = np.random.default_rng(0)
    mask = np.arange(40) < rng.integers(20, 41, (count, 1))
    return x, mask, labels, zipf_ids(rng, 30_000, mask.shape)


def pool_cost() -> None:
    for dim in (64, 384):
        x, mask, labels, ids = _texts(2000, dim)
        result = analyze_embeddings(x[:100], mask[:100], labels[:100], ids[:100])
        parts, rows = ([row[kept] for row, kept in zip(a, mask, strict=True)] for a in (x, ids))
        forms = {
            "array": (partial(pool, x, result, token_ids=ids), partial(x.mean, axis=1)),
            "masked": (partial(pool, x, result, mask, token_ids=ids), partial(x.mean, axis=1)),
            "list": (
                partial(pool, parts, result, token_ids=rows),
                lambda parts=parts: np.array([part.mean(axis=0) for part in parts]),
            ),
        }
        for form, (pooled, plain) in forms.items():
            costs = {n: _cpu_seconds(partial(pooled, pooling=n)) for n in result.pooling.values}
            worst = max(costs, key=costs.__getitem__)
            report(
                f"pool / plain mean: {form}, d = {dim}",
                costs[worst] / _cpu_seconds(plain),
                "<= 3",
                worst,
            )


def analysis_cost() -> None:
    """Both sizes are past the 2,000 held-out sequences among which neighbours are sought."""
    small, large = (
        _cpu_seconds(partial(analyze_embeddings, *_texts(n, 16)), 1) for n in (5000, 20_000)
    )
    report(
        "analysis of 20,000 sequences / 5,000",
        large / small,
        "<= 5",
        f"{small:.1f} s, {large:.1f} s",
    )


def main() -> None:
    warnings.filterwarnings("ignore", "the theory is inexact")
    for part in (agreement, fairness, theory_cost, pool_cost, analysis_cost):
        part()
