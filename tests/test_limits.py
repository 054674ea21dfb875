import json
import os
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import absurd
import numpy as np
import pytest
from absurd import X, Y
from project import SMALL

import attnlaws
from attnlaws import forecast
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._core.sizes import count_values


def test_every_absurd_size_is_refused_under_a_cap_on_memory(tmp_path):
    done = subprocess.run(
        [sys.executable, absurd.__file__],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Each thread reserves memory.
        capture_output=True,
        text=True,
        timeout=300,
    )
    ends = [json.loads(line) for line in done.stdout.splitlines()]
    assert [name for name, *_ in ends] == list(absurd.CASES), done.stderr
    assert not [
        (name, end, message[:300])
        for name, end, message, _ in ends
        if end != "refused"
        or not re.search(absurd.CASES[name][1], message)
        or "integer string conversion" in message  # That limit is Python's.
    ]


def test_every_public_function_has_an_absurd_case():
    called = set(re.findall(r"\ba\.(\w+)", Path(absurd.__file__).read_text()))
    functions = {name for name in attnlaws.__all__ if callable(getattr(attnlaws, name))}
    assert functions <= called


@pytest.mark.parametrize("seed", range(20))
def test_values_are_counted_as_numpy_counts_them(seed):
    rng = np.random.default_rng(seed)
    array = rng.random(rng.integers(1, 6, rng.integers(1, 5)))
    for values in (array, list(array), array.tolist()):
        assert count_values(values, array.size) == array.size
        assert count_values(values, array.size - 1) >= array.size


def test_a_forecast_at_many_places_takes_little_memory_and_is_that_at_a_few():
    at = np.geomspace(2, 1e4, 50_000)
    few = forecast(X, Y, at[::4999])
    tracemalloc.start()
    try:
        many, peak = forecast(X, Y, at), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1e8
    for name in ("forecast", "forecast_low", "forecast_high"):
        np.testing.assert_allclose(many[name][::4999], few[name], rtol=1e-10)


def plan(text):
    return make_plan(parse_document(text, "test"))


BARE = SMALL.partition("    sweep")[0].replace("dim: 16", "dim: 16, sample_ratio: 1")
TABLE = """\
studies:
  own:
    model: curve
    problem:
      path: a.csv
      x: size
      y: loss
"""
OF_A_STUDY = "description training theory sweep cases theory_resolution fit figures"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        *((BARE, f"    {key}:\n") for key in OF_A_STUDY.split()),
        *((BARE, f"{key}:\n") for key in ("experiment_prefix", "time_limit_minutes")),
        *((TABLE, line) for line in ("    description:\n", "    figures:\n", "      where:\n")),
    ],
)
def test_an_optional_key_may_be_left_empty(text, line):
    with_key, without = (next(iter(plan(t).studies.values())) for t in (text + line, text))
    assert with_key.instructions.digest == without.instructions.digest


def test_an_empty_case_changes_nothing():
    cases = "    cases:\n      base:\n      same:\n        training:\n"
    assert plan(BARE + cases).runs.keys() == plan(BARE).runs.keys()


@pytest.mark.parametrize("key", ["repeats", "seed"])
def test_a_forgotten_number_is_still_refused(key):
    with pytest.raises(ValueError, match=f"{key}: .*got nothing"):
        plan(f"{BARE}    {key}:\n")
