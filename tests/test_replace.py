"""`replace` takes the names that a study's axes have."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from problems import attention, pooling, prefix, product, wishart

from attnlaws import AttentionProblem, simulate
from attnlaws._cli import main

HEAD = attention(1, 0.01)


@pytest.mark.parametrize(
    ("problem", "changes", "expected"),
    [
        (HEAD, {"target.rank_ratio": 0.2}, attention(1, 0.01, target=wishart(0.2))),
        (HEAD, {"samples_per_dim": 10, "dim": 50}, attention(0.2, 0.01, dim=50)),
        (HEAD, {"scaled_sample_ratio": 10, "tokens": 3}, attention(2, 0.01, tokens=3)),
        (
            HEAD,
            {"target.kind": "product", "head": "Untied"},
            attention(1, 0.01, target=product(0.5), head="untied"),
        ),
        (pooling(), {"positions.correlation": 0.5}, pooling(positions=prefix(3, 0.5))),
    ],
)
def test_it_gives_the_problem_that_was_written_out(problem, changes, expected):
    assert problem.replace(**changes) == expected


def test_another_file_is_known_by_its_own_content(tmp_path):
    paths = [str(tmp_path / f"{seed}.npy") for seed in range(2)]
    for seed, path in enumerate(paths):
        np.save(path, np.random.default_rng(seed).normal(size=(30 + seed, 8)))
    first, second = (attention(1, 0.1, dim=8, inputs={"kind": "table", "path": p}) for p in paths)
    assert first.replace(**{"inputs.path": paths[1]}) == second != first


@pytest.mark.parametrize(
    ("problem", "changes", "message"),
    [
        (HEAD, {"nosie": 1}, "nosie: unknown key; did you mean noise"),
        (HEAD, {"target.exponent": 1}, "target.exponent: unknown key; the keys here are kind"),
        (HEAD, {"samples_per_dim": 0}, "samples_per_dim: should be greater than 0"),
        (HEAD, {"samples_per_dim": 1, "sample_ratio": 1}, "given twice"),
        (pooling(), {"samples_per_dim": 1}, "samples_per_dim: unknown key"),
    ],
)
def test_a_fault_is_named_as_in_a_config(problem, changes, message):
    with pytest.raises(ValueError, match=message):
        problem.replace(**changes)


def test_so_is_an_unknown_key_of_a_new_problem():
    with pytest.raises(ValueError, match="nosie: unknown key; did you mean noise"):
        AttentionProblem(**dict(HEAD), nosie=1)


def test_a_training_key_without_effect_is_to_be_deleted():
    with pytest.raises(ValueError, match="solver: has no effect on pooling; delete it"):
        simulate(pooling(10), training={"solver": "adam"})


def test_the_command_takes_the_same_names():
    def error(samples):
        problem = "dim=100 weight_decay=0.01 target.kind=wishart target.rank_ratio=0.5"
        printed = CliRunner().invoke(main, ["predict", "--json", samples, *problem.split()])
        return json.loads(printed.stdout)["test_error"]

    assert error("samples_per_dim=20") == error("sample_ratio=0.2")
