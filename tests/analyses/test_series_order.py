"""Which numbers in a name are steps of training, and in what order a series stands."""

import huggingface_hub
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import tiny

from attnlaws import analyze_checkpoint
from attnlaws._readers.locations import Location
from attnlaws._readers.steps import step_of


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("model500", 500),
        ("e1000000", 1000000),
        ("20000000", 20000000),
        ("global_step500", 500),
        ("epoch=3-step=500", 500),
        ("pythia-70m-3000", 3000),
        ("500-seed1", 500),
        ("model_2k_2024-05-01_12-30-00", 2000),
        ("700-lr3e-4", 700),
        ("step900-5142ca8", 900),
        ("checkpoint-5142ca8", None),
        ("abcdef1", None),
        ("607a30d783dfa663caf39e06633721c8d4cfcd7e", None),
        ("3f2504e0-4f89-11d3-9a0c-030512823301", None),
        ("run-20240501_123000-3k2j1x9a", None),
        ("llama-7b", None),
        ("gpt2-v2", None),
        ("stage2", None),
    ],
)
def test_the_step_in_a_folder_s_name(name, step, tmp_path):
    (tmp_path / name).mkdir()
    assert step_of(Location(str(tmp_path / name)), {}) == step


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text("0123456789abcdef", min_size=7, max_size=40))
def test_a_commit_is_no_step(commit):
    assert step_of(Location("me/model", commit), {}) is None


@pytest.mark.parametrize(
    ("revisions", "positions", "words"),
    [
        (["9f3c2a71", "07bd5e12"], [0, 1], "the order is as given"),
        (["refs/pr/7", "refs/pr/3"], [0, 1], "the order is as given"),
        (
            ["stage2-ingredient1-step11931-tokens50B", "stage1-step928646", "stage1-step1000"],
            [2, 1, 0],
            "by stage, and then by step",
        ),
        (["stage2-step1000", "stage1-step1000"], [1, 0], "by stage, and then by step"),
        (["stage1-step900", "stage1-step100"], [900, 100], "from step 100 to 900"),
        (["stage1-step-400", "stage2-step-900"], [400, 900], "may have counted from 0"),
        (["stage1-step900", "anneal-step100"], [0, 1], "the stages are not all known"),
    ],
)
def test_revisions_stand_in_the_order_of_training(
    revisions, positions, words, tmp_path, monkeypatch
):
    tiny("llama").save_pretrained(tmp_path)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, name, **__: tmp_path / name)
    series = analyze_checkpoint("me/model", revision=revisions)
    assert series.checkpoint_step.values.tolist() == positions
    assert words in series.reading.item()
