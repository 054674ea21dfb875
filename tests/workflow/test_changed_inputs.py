"""A study of a user's files follows their content, whatever their size, time and place."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document

STUDIES = {
    "a.safetensors": "{model: checkpoint, problem: {path: a.safetensors}}",
    "a.csv": "{model: curve, problem: {path: a.csv, x: n, y: loss}}",
    "a.npy": "{model: embeddings, problem: {path: b.npy, mask: a.npy}}",
}


def identity(name):
    plan = make_plan(parse_document(f"studies: {{mine: {STUDIES[name]}}}", "test"))
    return plan.instructions("mine").digest


def write(name, content, size=100_000_001):
    """Change the middle of a large file in place, and set its time back."""
    with open(name, "r+b" if os.path.exists(name) else "wb") as file:
        file.truncate(size)
        file.seek(size // 2)
        file.write(content)
    os.utime(name, ns=(0, 0))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


@pytest.mark.parametrize("name", STUDIES)
def test_a_large_file_that_keeps_its_size_and_time_has_still_changed(name):
    write(name, b"1")
    before = identity(name)
    write(name, b"2")
    assert identity(name) != before


def test_a_large_file_is_read_once_and_its_copy_is_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(hashlib, "file_digest", reads := Mock(wraps=hashlib.file_digest))
    write(name := "a.safetensors", b"1")
    before = identity(name)
    monkeypatch.chdir((tmp_path / "project").rename(tmp_path / "moved"))
    assert (identity(name), reads.call_count) == (before, 1)
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "copy", copy_function=shutil.copyfile))
    assert (identity(name), identity(name), reads.call_count) == (before, before, 2)


def test_a_damaged_or_unwritable_cache_changes_nothing(tmp_path):
    write(name := "a.csv", b"1", size=10_000_000)
    before = identity(name)
    (entry,) = (tmp_path / "cache").rglob("*.json")
    entry.write_text(entry.read_text().replace('["', '["0'))
    assert identity(name) == before
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert identity(name) == before


def checkpoint_identity(problem):
    study = {"model": "checkpoint", "problem": problem}
    plan = make_plan(parse_document(json.dumps({"studies": {"mine": study}}), "test"))
    return plan.instructions("mine").digest


def lay_out(files):
    for name, content in files.items():
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("base", ["~/base", "../base", "runs/base"])
@pytest.mark.parametrize("path", ["runs/lora", "runs/lora/adapter_model.safetensors"])
def test_an_adapter_follows_its_base_however_that_is_named(path, base, given, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("runs").resolve()))
    named = {"base_model_name_or_path": base}
    lay_out(
        {
            "runs/lora/adapter_config.json": {} if given else named,
            "runs/lora/adapter_model.safetensors": 1,
            "runs/base/model.safetensors": 1,
        }
    )
    problem = {"path": path, "config": named if given else {}}
    before = checkpoint_identity(problem)
    lay_out({"runs/base/model.safetensors": 2})
    assert checkpoint_identity(problem) != before


def test_a_checkpoint_depends_on_the_files_that_are_read_and_on_no_others():
    index = {"weight_map": {"a": "model-1-of-2.safetensors", "b": "model-2-of-2.safetensors"}}
    read = [*index["weight_map"].values(), "config.json", "trainer_state.json"]
    unread = ["optimizer.pt", "rng_state.pth", "pytorch_model.bin", "tokenizer.json"]
    lay_out({f"run/{name}": {} for name in read + unread})
    lay_out({"run/model.safetensors.index.json": index})
    for name in read + unread:
        before = checkpoint_identity({"path": "run"})
        lay_out({f"run/{name}": {"changed": True}})
        assert (checkpoint_identity({"path": "run"}) != before) == (name in read), name
