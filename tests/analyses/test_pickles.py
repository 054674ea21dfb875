"""What lies beside the weights in PyTorch's files is neither run nor in the way."""

import collections
import dataclasses
import datetime
import enum
import functools
import os
import random
import time
import types
import uuid
import zipfile
import zoneinfo
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from omegaconf import OmegaConf
from tiny_models import tiny

from attnlaws import analyze_checkpoint
from attnlaws._readers.embeddings import read_arrays, read_embeddings


@dataclasses.dataclass(frozen=True, slots=True)
class Hyper:
    rate: float = 0.1


class Mode(enum.Enum):
    TRAIN = 1


class EasyDict(dict):
    pass


class History(list):
    pass


@dataclasses.dataclass
class Calls:
    function: object
    arguments: tuple

    def __reduce__(self):
        return self.function, self.arguments


BESIDE = {
    "namespace": types.SimpleNamespace(rate=0.1, folder=Path("runs")),
    "omegaconf": OmegaConf.create({"rate": 0.1, "sizes": [1, {"a": "${rate}"}], "at": Path("a")}),
    "own classes": [Hyper(), Mode.TRAIN, EasyDict(a=1)],
    "containers": [
        collections.deque([1, 2], 5),
        frozenset({1}),
        range(3),
        collections.UserDict(a=1),
    ],
    "times": [datetime.datetime(2024, 1, 1, tzinfo=zoneinfo.ZoneInfo("UTC")), uuid.UUID(int=1)],
    "generators": [random.Random(0), np.random.default_rng(0), torch.Generator()],
    "functions": [functools.partial(torch.optim.AdamW, lr=0.1), torch.nn.GELU()],
    "table": pd.DataFrame({"loss": [1.0, 0.5]}),
    "optimizer": torch.optim.AdamW([torch.nn.Parameter(torch.ones(2))]),
}


@pytest.fixture
def model(tmp_path):
    (found := tiny("llama")).save_pretrained(tmp_path)
    return found


def same_heads(file):
    found, expected = (analyze_checkpoint(path).singular_values for path in (file, file.parent))
    return found.equals(expected)


@pytest.mark.parametrize("kind", BESIDE)
def test_what_lies_beside_the_weights_is_passed_over(kind, model, tmp_path):
    torch.save({"hyper": BESIDE[kind], "state_dict": model.state_dict()}, tmp_path / "a.ckpt")
    assert same_heads(tmp_path / "a.ckpt")


def test_so_it_is_in_the_old_format(model, tmp_path):
    content = {"model": model.state_dict(), "args": BESIDE["namespace"], "best": np.float64(1)}
    torch.save(content, tmp_path / "a.pt", _use_new_zipfile_serialization=False)
    assert same_heads(tmp_path / "a.pt")


def test_a_path_as_python_3_13_names_it(model, tmp_path):
    torch.save({"model": model.state_dict(), "folder": Path("runs")}, tmp_path / "a.pt")
    with zipfile.ZipFile(tmp_path / "a.pt") as old, zipfile.ZipFile(tmp_path / "b.pt", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"cpathlib\n", b"cpathlib._local\n"))
    assert b"pathlib._local" in (tmp_path / "b.pt").read_bytes()
    assert same_heads(tmp_path / "b.pt")


def test_a_call_beside_the_weights_is_not_made(model, tmp_path):
    file, made = tmp_path / "a.pt", str(tmp_path / "made")
    torch.save({"model": model.state_dict(), "call": Calls(os.makedirs, (made,))}, file)
    with pytest.raises(ValueError, match=r"os\.makedirs.*never run"):
        analyze_checkpoint(file)
    torch.save({"model": model.state_dict(), "call": Calls(Path.mkdir, (Path(made),))}, file)
    assert same_heads(file)
    assert not Path(made).exists()


def test_weights_inside_an_object_are_refused_or_named(model, tmp_path):
    file, weights, whole = tmp_path / "a.pt", model.state_dict(), model.layers[0].mlp
    factor = {"layers.0.self_attn.q_proj.lora_A.weight": Hyper()}
    for content, cause in (
        (whole, "holds a whole LlamaMLP"),
        ({"model": whole, "ema": weights}, "a whole model under 'model'"),
        (weights | factor, "lora_A.weight is no plain tensor, but a Hyper"),
        ({"model": weights, "losses": History([1, 2])}, "History.*never run"),
    ):
        torch.save(content, file)
        with pytest.raises(ValueError, match=cause):
            analyze_checkpoint(file)
    torch.save({"model": weights, "ema": whole}, file)
    assert "under 'ema' were not read" in analyze_checkpoint(file).reading.item()


def test_labels_inside_an_object_are_not_dropped(tmp_path):
    torch.save({"embeddings": torch.ones(2, 3, 4), "labels": pd.Series([0, 1])}, tmp_path / "a.pt")
    with pytest.raises(ValueError, match="labels is a Series"):
        read_embeddings(tmp_path / "a.pt", None, None)


def test_a_file_in_the_old_format_is_read_again_after_a_change(tmp_path):
    for value in (1.0, 2.0):
        torch.save(
            {"a": torch.tensor([value])}, tmp_path / "a.pt", _use_new_zipfile_serialization=False
        )
        os.utime(tmp_path / "a.pt", ns=(0, 0))
        assert read_arrays(tmp_path / "a.pt")["a"] == value
        time.sleep(0.02)
