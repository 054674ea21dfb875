import tracemalloc

import pytest
from project import CHECKOUT, SMALL

from attnlaws._config.reading import MAX_BYTES, read_document
from attnlaws._core.validation import ConfigError
from attnlaws._schedule.capacity import checked_plan


@pytest.fixture
def plan(tmp_path):
    def make(content):
        path = tmp_path / "config.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return checked_plan(read_document(path))

    return make


def edited(old, new):
    assert old in SMALL
    return SMALL.replace(old, new)


SAME = {
    "BOM": b"\xef\xbb\xbf" + SMALL.encode(),
    "Windows-1252": ("# é\n" + SMALL).encode("cp1252"),
    "UTF-16": SMALL.encode("utf-16"),
    "CRLF": edited("\n", "\r\n"),
    "no-break spaces": edited("  ", " \u00a0"),
    "case of a kind": edited("wishart", "Wishart"),
    "case of the model": edited("attention", "ATTENTION"),
    "case of a solver": edited("2000}", "2000, solver: Adam}"),
    "decimal": edited("1e-2", "0.01"),
    "quoted": edited("1e-2", "'1.0E-2'").replace("16", '"16"').replace("0.2,", '"0.2",'),
    "whole number with an exponent": edited("2000", "2e3"),
    "leading zero": edited("dim: 16", "dim: 016"),
    "a default written out": edited("noise: 0.5", "noise: .5, tokens: 2"),
    "device": edited("2000}", "2000, device: auto}"),
    "list without spaces": edited("0.2, 0.5, 1", "0.2,0.5,1"),
    "merge key": edited("{dim: 16,", "{<<: {dim: 16, noise: 9},"),
    "UTF-16 with no-break spaces": edited("  ", " \u00a0").encode("utf-16"),
    "a tag": edited("dim: 16", "dim: !!int 016"),
    "an alias": edited("noise: 0.5", "noise: *half").replace("rank_ratio: ", "rank_ratio: &half "),
    "document markers": f"---\n{SMALL}...\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_configs_as_people_type_them_mean_the_same(plan, content):
    assert (
        plan(content).studies["small"].instructions.digest
        == plan(SMALL).studies["small"].instructions.digest
    )


REFUSED = [
    (
        edited("repeats", "repeat"),
        "line 8: studies.small.repeat: unknown key; did you mean repeats?",
    ),
    (edited("rank_ratio", "rankratio"), "target.rankratio: unknown key; did you mean rank_ratio?"),
    (
        edited("{sample_ratio", "{sample_ration"),
        "line 6: studies.small.sweep.sample_ration: unknown key",
    ),
    (
        edited("test_samples", "lr"),
        "training.lr: unknown key; the keys here are test_samples, solver",
    ),
    (edited("dim: 16", "dim: -16"), "problem.dim: should be greater than or equal to 2; got '-16'"),
    (edited("dim: 16", "dim: 16.5"), "problem.dim: should be a valid integer"),
    (edited("dim: 16, ", ""), "problem.dim: is required"),
    (edited("noise: 0.5", "noise: .nan"), "problem.noise: must be a number"),
    (edited("noise: 0.5", "noise: inf"), "problem.noise: should be a finite number"),
    (edited("1e-2", "best"), "weight_decay: must be a number (a number from 0, or 'optimal')"),
    (edited("1e-2", "0"), "set repeats: 0"),
    (edited("wishart", "wigner"), "kind is 'wigner'; choose from 'wishart', 'power_law'"),
    (edited("0.2, 0.5, 1", ""), "sweep.sample_ratio: is empty"),
    (edited("{sample_ratio: [0.2, 0.5, 1]}", "{}"), "sweep: is empty"),
    (edited("[0.2, 0.5, 1]", "0.2"), "sweep.sample_ratio: should be a valid list"),
    (
        edited("0.2, 0.5, 1", "0.2, -1"),
        "line 6: studies.small.sweep.sample_ratio: should be greater than 0",
    ),
    (edited("0.2, 0.5, 1", "0.2, 2e-1"), "lists a value twice"),
    (edited("[0.2, 0.5, 1]", "{from: 0, to: 1, points: 3, scale: log}"), "log needs positive"),
    (edited("[0.2, 0.5, 1]", "{from: 1, too: 2, points: 3}"), "did you mean to?"),
    (
        edited("repeats: 2", "repeats: 2\n    repeats: 3"),
        "line 9: studies.small.repeats: is a duplicate of line 8",
    ),
    (edited("    repeats", "\trepeats"), "line 8: this line is indented with a tab; use spaces"),
    (
        edited("noise: 0.5", "noise: 0,5"),
        "line 5: studies.small.problem.noise: 0,5 has a decimal comma; write 0.5",
    ),
    (
        edited("0.2, 0.5, 1", "1,5, 2,5"),
        "line 6: studies.small.sweep.sample_ratio: 1,5 has a decimal comma",
    ),
    (SMALL + "batch_seconds: 1,5\n", "line 10: batch_seconds: has a comma; write 1.5 or 15"),
    (edited("learning_curve", "curve"), "'curve' is no figure; choose from learning_curve"),
    (edited("learning_curve", "scaling"), "scaling needs a fit"),
    (edited("learning_curve", "emergence"), "emergence needs a target other than Wishart"),
    (edited("learning_curve", "regimes"), "regimes needs its own axis of numbers for weight_decay"),
    (edited("small:", "../up:"), "cannot be a folder"),
    (edited("small:", "a; rm b:"), "cannot be a folder"),
    (edited("version: 1", "version: 2"), "version: should be less than or equal to 1"),
    (edited("1]}", "1}"), "line 6"),
    ("", "is empty"),
    ("- 1", "should be a mapping"),
    (SMALL + "---\n" + SMALL, "more than one YAML document"),
    (b"\x00\x01", "not a text file"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_faults_are_named_with_their_place(plan, content, message):
    with pytest.raises(ConfigError) as caught:
        plan(content)
    assert message in str(caught.value)


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
HUGE_AXIS = "{from: 1, to: 2, points: 100000}"
LIMITS = {
    "runs; the limit is 200,000": edited("[0.2, 0.5, 1]", f"{HUGE_AXIS}, noise: {HUGE_AXIS}"),
    "the limit is 200,000": edited("repeats: 2", "repeats: 1e12"),
    "larger than the limit": SMALL + "#" * MAX_BYTES,
    "aliases expanded": ALIASES,
    "nested deeper": "a: " + "[" * 100_000,
    "deeper than the limit": "a: &a [*a]",
    "GB of memory": edited("dim: 16", "dim: 1e5"),
}


@pytest.mark.parametrize(("message", "content"), LIMITS.items(), ids=LIMITS)
def test_limits_are_refused_before_they_take_memory(plan, message, content):
    tracemalloc.start()
    try:
        with pytest.raises(ConfigError, match=message):
            plan(content)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_larger_machines_can_be_declared(plan):
    assert plan(edited("dim: 16", "dim: 3000") + "memory_limit_gb: 1000").runs


@pytest.mark.parametrize("name", ["010", "no", "1e-3", "null", "größe 2"])
def test_study_names_stay_text(plan, name):
    assert list(plan(edited("small:", f"{name}:")).studies) == [name]


@pytest.mark.parametrize("path", ["config.yaml", "workflow/paper.yaml"])
def test_shipped_configs_are_valid(path):
    assert len(checked_plan(read_document(CHECKOUT / path)).studies) > 3
