"""Calls of absurd size. Run as a script, it makes each under a cap on memory.

It prints how each ended, and the seconds of CPU time that it took.
"""

import itertools
import json
import resource
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from click.testing import CliRunner

import attnlaws as a
from attnlaws._cli import main

CAP = 4 * 10**9
TARGET = {"kind": "wishart", "rank_ratio": 0.5}
HEAD = a.AttentionProblem(dim=20, sample_ratio=0.5, weight_decay=0.01, target=TARGET)
PREFIX = {"kind": "prefix", "length": 2, "correlation": 1}
POOL = a.PoolingProblem(dim=20, vocabulary=40, samples=50, length=4, signal=1, positions=PREFIX)
LAYER = a.LayerProblem(dim=20, sample_ratio=0.5, weight_decay=0.01, targets=[TARGET])
X = np.geomspace(1, 1000, 12)
Y = 1 + X**-0.5
TOKENS = np.random.default_rng(0).standard_normal((30, 4, 3))
RECOMMENDED = xr.Dataset({"recommended": "mean", "weights": ("position", np.ones(4))})
CURVE = xr.Dataset({"y": ("x", Y)}, {"x": X})


def flat(*shape):
    return np.broadcast_to(1.0, shape)


#: Each is cheap to make, and too much to copy.
LONG = {
    "range": lambda: range(1, 10**12),
    "range past a machine word": lambda: range(1, 10**30),
    "broadcast": lambda: flat(10**11),
    "wide broadcast": lambda: flat(4, 10**10),
    "nested range": lambda: [range(10**12)] * 3,
    "repeated rows": lambda: [[[1.0] * 10**4] * 10**4] * 10**3,
}
ENDLESS = {"endless": itertools.count, "endless rows": lambda: [[1] * 4, *[itertools.count()] * 3]}
TAKES_LIST = {
    "sweep": lambda v: a.predict(HEAD, sweep={"noise": v}),
    "simulate sweep": lambda v: a.simulate(HEAD, sweep={"seed": v}),
    "measure": lambda v: a.measure(HEAD, v),
    "fit_scaling x": lambda v: a.fit_scaling(v, Y),
    "fit_scaling y": lambda v: a.fit_scaling(X, v),
    "two_variable": lambda v: a.fit_scaling(v, Y, "two_variable"),
    "runs": lambda v: a.fit_scaling(X, Y, runs=v),
    "extrapolate_to": lambda v: a.fit_scaling(X, Y, extrapolate_to=v),
    "forecast x": lambda v: a.forecast(v, Y, 2000),
    "at": lambda v: a.forecast(X, Y, v),
    "rates": lambda v: a.forecast(X, Y, 2000, rates=v),
    "forecast runs": lambda v: a.forecast(X, Y, 2000, rates=Y, runs=v),
    "plan": lambda v: a.forecast(X, Y, 2000, rates=Y, plan=v),
    "plan's rates": lambda v: a.forecast(X, Y, 2000, rates=Y, plan=(X, v)),
    "allocate": lambda v: a.allocate(X, X, v),
    "allocate runs": lambda v: a.allocate(X, X, Y, runs=v),
    "budgets": lambda v: a.allocate(X, X, Y, at=v),
    "embeddings": a.analyze_embeddings,
    "mask": lambda v: a.analyze_embeddings(TOKENS, mask=v),
    "labels": lambda v: a.analyze_embeddings(TOKENS, labels=v),
    "token_ids": lambda v: a.analyze_embeddings(TOKENS, token_ids=v),
    "pool": lambda v: a.pool(v, RECOMMENDED),
    "pool's mask": lambda v: a.pool(TOKENS, RECOMMENDED, v),
    "pool's token_ids": lambda v: a.pool(list(TOKENS), RECOMMENDED, token_ids=v),
    "source": a.analyze_checkpoint,
    "revision": lambda v: a.analyze_checkpoint("./model", revision=v),
    "config": lambda v: a.analyze_checkpoint("./model", config={"layers": v}),
    "plot y": lambda v: a.plot(CURVE, x="x", y=v),
    "plot color": lambda v: a.plot(CURVE, x="x", y="y", color=v),
    "plot by": lambda v: a.plot(CURVE, x="x", y="y", by=v),
}
TAKES_MATRIX = {
    "target": lambda v: HEAD.replace(target={"kind": "matrix", "values": v}),
    "covariance": lambda v: HEAD.replace(inputs={"kind": "covariance", "values": v}),
    "positions": lambda v: POOL.replace(positions={"kind": "matrix", "values": v}),
}
TAKES_VECTOR = {
    "eigenvalues": lambda v: HEAD.replace(target={"kind": "spectrum", "eigenvalues": v}),
    "pooling": lambda v: POOL.replace(pooling=v),
}
TAKES_NUMBER = {
    "amp_steps": lambda n: a.predict(HEAD, amp_steps=n),
    "seed": lambda n: a.simulate(HEAD, n),
    "draw's seed": lambda n: a.draw(HEAD, n),
    "heads": lambda n: a.analyze_checkpoint("./model", heads=n),
    "tokens of a real head": lambda n: a.head_problem("./model", 0, 0, "text", tokens=n),
    "test_samples": lambda n: a.simulate(HEAD, 0, {"test_samples": n}),
    "test_samples of pooling": lambda n: a.simulate(POOL, 0, {"test_samples": n}),
    "max_steps": lambda n: a.simulate(HEAD, 0, {"max_steps": n}),
    "batch_size": lambda n: a.simulate(HEAD, 0, {"batch_size": n}),
    "vocabulary": lambda n: POOL.replace(vocabulary=n),
    "heads of a layer": lambda n: LAYER.replace(heads=n),
    "tokens of a layer": lambda n: LAYER.replace(tokens=n),
    "samples": lambda n: POOL.replace(samples=n),
    "prefix length": lambda n: POOL.replace(positions=PREFIX | {"length": n}),
    "prefix start": lambda n: POOL.replace(positions=PREFIX | {"start": -n}),
}
#: These name their limit as a bound.
BOUNDED = {
    "dim": (lambda n: HEAD.replace(dim=n), "10000000"),
    "tokens": (lambda n: HEAD.replace(tokens=n), "128"),
    "length": (lambda n: POOL.replace(length=n), "2048"),
    "snapshots": (lambda n: a.simulate(HEAD, 0, {"snapshots": n}), "200"),
    "strong_modes": (lambda n: a.thresholds(HEAD, strong_modes=n), "64"),
}


def command(*arguments):
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    if done.exit_code:
        raise ValueError(done.output)


def config(name, studies=1, top=None, **keys):
    """Give a config to a command."""
    study = {"model": "attention", "problem": HEAD.model_dump(), "repeats": 0} | keys
    content = {"studies": {f"s{index}": study for index in range(studies)}} | (top or {})
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "config.json")).write_text(json.dumps(content))
        command(name, str(path))


def _load_a_huge_file():
    with tempfile.NamedTemporaryFile(suffix=".nc") as file:
        file.truncate(10**12)  # It is a hole, and takes no space.
        a.load(file.name)


def span(points):
    return {"from": 1, "to": 2, "points": points}


SPECTRUM = HEAD.model_dump() | {
    "dim": 10**4,
    "target": {"kind": "spectrum", "eigenvalues": [1] * 10**4},
}
FINE = {"sweep": {"sample_ratio": [1e-9, 1e9]}, "theory_resolution": 1000}
CONFIGS = {
    "repeats": {"repeats": 10**400},
    "many ranges": {"sweep": {f"a{i}": span(200_000) for i in range(30)}, "studies": 100},
    "many axes": {"sweep": {f"a{i}": [1] for i in range(1000)}},
    "product": {"sweep": {f"a{i}": span(1000) for i in range(30)}},
    "far range": {"sweep": {"dim": {"from": -1e308, "to": 1e308, "points": 3}}},
    "long axis": {"sweep": {"noise": [1] * 10**6}},
    "deep key": {"sweep": {"a." * 499 + "a": [1]}},
    "copied spectra": {"problem": SPECTRUM, "sweep": {"noise": span(200_000)}},
    "fine lines": FINE | {"sweep": FINE["sweep"] | {"noise": span(1000)}},
    "fine lines in many studies": FINE | {"studies": 500},
    "studies": {"studies": 20_000, "problem": {}},
    "figures": {"figures": ["spectra"] * 10**4},
    "amp_steps": {"theory": {"amp_steps": 10**12}},
    "test_samples": {"training": {"test_samples": 10**400}},
    "time": {"top": {"time_limit_minutes": 10**400}},
    "memory": {"sweep": {"dim": [10**6]}, "repeats": 1},
}


def _cases():
    for takers, values in (
        (TAKES_LIST, LONG),
        (TAKES_MATRIX, LONG | ENDLESS),
        (TAKES_VECTOR, LONG | {"endless": itertools.count}),
        (TAKES_NUMBER, {"1e400": lambda: 10**400, "1e5000": lambda: 10**5000}),
    ):
        for (name, call), (kind, make) in itertools.product(takers.items(), values.items()):
            yield (
                f"{name}: {kind}",
                (lambda call=call, make=make: call(make()), "limit|200,000|one name"),
            )
    for name, (call, bound) in BOUNDED.items():
        yield name, (partial(call, 10**5000), bound)
    for name, call in TAKES_LIST.items():  # Most of these take no iterator, of any length.
        yield f"{name}: endless", (lambda call=call: call(itertools.count()), ".")
    for problem in (HEAD, POOL):  # Every field, also those that take no list or no number.
        values = LONG | ENDLESS | {"1e5000": lambda: 10**5000}
        for field, (kind, make) in itertools.product(type(problem).model_fields, values.items()):
            call = partial(lambda p, f, make: p.replace(**{f: make()}), problem, field, make)
            yield f"{type(problem).__name__}.{field}: {kind}", (call, field)
    for name, keys in CONFIGS.items():
        yield f"run: {name}", (partial(config, "run", **keys), "limit")
    others = {
        "load": _load_a_huge_file,
        "status": partial(config, "status", **CONFIGS["many ranges"]),
        "predict": partial(command, "predict", "a." * 5000 + "a=1"),
        "amp_steps": lambda: a.predict(HEAD, amp_steps=10**12),
        "amp_steps in a sweep": lambda: a.predict(
            HEAD, amp_steps=10**5, sweep={"noise": range(999)}
        ),
        "a budget of steps": lambda: a.simulate(HEAD, 0, {"solver": "sgd", "max_steps": 10**12}),
        "simulate": lambda: a.simulate(HEAD.replace(dim=1000, sample_ratio=1)),
        "simulate pooling": lambda: a.simulate(POOL.replace(samples=10**99)),
        "draw": lambda: a.draw(HEAD.replace(sample_ratio=1e99)),
        "1e7 places": lambda: a.forecast(X, Y, flat(10**7)),
        "1e7 points": lambda: a.fit_scaling(flat(10**7), flat(10**7)),
        "3e6 runs": lambda: a.allocate(*flat(3, 3 * 10**6)),
        "a long label": lambda: a.fit_scaling(X, Y, runs=["a" * 10**8] + ["b"] * 11),
        "1e8 sequences": lambda: a.analyze_embeddings(flat(10**8, 4, 3)),
        "large sequences": lambda: a.analyze_embeddings(flat(10**5, 2048, 8192)),
        "sequences past the memory": lambda: a.analyze_embeddings(flat(10**6, 2048, 1)),
        "listed sequences": lambda: a.analyze_embeddings([flat(2048, 8192)] * 10**4),
        "padded sequences": lambda: a.analyze_embeddings([flat(2048, 999)] + [flat(1, 999)] * 3000),
        "pooled sequences": lambda: a.pool(flat(10**5, 2048, 8192), RECOMMENDED),
        "pooled vectors": lambda: a.pool(flat(10**6, 1, 4000), RECOMMENDED),
        "words": lambda: POOL.replace(vocabulary=10**12, zipf=1),
        "plot": lambda: a.plot(xr.Dataset({"y": ("x", flat(10**9))}), x="x", y="y"),
        "plot a table": lambda: a.plot(xr.Dataset({"y": (("x", "z"), flat(10**6, 10**6))}), y="y"),
    }
    yield from ((name, (call, "limit")) for name, call in others.items())


#: By name, each call with a pattern that its ValueError must match.
CASES = dict(_cases())

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    for name, (call, _) in CASES.items():
        start = time.process_time()
        try:
            call()
            end = "accepted", ""
        except Exception as error:
            end = "refused" if isinstance(error, ValueError) else type(error).__name__, str(error)
        print(json.dumps([name, *end, round(time.process_time() - start, 2)]), flush=True)
