"""Adapters as PEFT writes them, against the models that PEFT merges."""

import shutil
from unittest.mock import Mock

import huggingface_hub
import peft
import pytest
import torch
from huggingface_hub import constants, errors
from tiny_models import tiny

from attnlaws import analyze_checkpoint

COMMIT = "a1" * 20


def values(source, **options):
    return analyze_checkpoint(source, **options).singular_values.values


@torch.no_grad()
def tune(kind, folder, base=None, **options):
    """Save a base, an adapter, the whole state in training, and the merged model."""
    (model := tiny(kind)).save_pretrained(folder / "base")
    model.name_or_path = base or str(folder / "base")
    options = {"target_modules": ["q_proj", "v_proj"], "r": 2, "lora_alpha": 4} | options
    tuned = peft.get_peft_model(model, peft.LoraConfig(**options))
    for weight in tuned.parameters():
        if weight.requires_grad:
            weight += torch.randn_like(weight) / 10
    tuned.save_pretrained(folder / "adapter", save_embedding_layers=False)
    torch.save(tuned.state_dict(), folder / "base/state.pt")
    tuned.merge_and_unload().save_pretrained(folder / "merged")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("vit", {"alpha_pattern": {"q_proj": 16}}),
        (
            "vit",
            {"alpha_pattern": {"^layers.1.attention.v_proj": 16}, "rank_pattern": {"q_proj": 3}},
        ),
        ("vit", {"modules_to_save": ["layernorm_before"]}),
        ("vit", {"modules_to_save": ["k_proj", "o_proj"]}),
        ("dinov2", {"alpha_pattern": {"q_proj": 16}, "use_rslora": True}),
        ("dinov2", {"modules_to_save": ["norm1", "layer_scale1"]}),
        ("llama", {"alpha_pattern": {"v_proj": 1}, "modules_to_save": ["input_layernorm"]}),
        ("gpt2", {"target_modules": ["c_attn", "c_proj"], "fan_in_fan_out": True}),
    ],
)
def test_an_adapter_gives_what_peft_merges(kind, options, tmp_path):
    tune(kind, tmp_path, **options)
    for circuit in ("qk", "ov"):
        asked = {"circuit": circuit, "fold_norm": True}
        merged = pytest.approx(values(tmp_path / "merged", **asked), rel=1e-4)
        assert values(tmp_path / "base", **asked) != merged
        assert values(tmp_path / "adapter", **asked) == merged
        assert (
            values(tmp_path / "base/state.pt", config={"lora_alpha": 4} | options, **asked)
            == merged
        )


def test_a_hub_repository_keeps_the_adapter_beside_its_model(tmp_path, monkeypatch):
    tune("llama", tmp_path)
    shutil.copytree(tmp_path / "adapter", tmp_path / "base", dirs_exist_ok=True)

    def download(_, name, **options):
        if not (path := tmp_path / "base" / name).exists():
            raise errors.RemoteEntryNotFoundError("", response=Mock())
        return path

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert values("me/both") == pytest.approx(values(tmp_path / "merged"), rel=1e-4)


@pytest.mark.parametrize("status", [404, 429])
def test_a_mirror_s_bare_answers(status, tmp_path, monkeypatch):
    tiny("llama").save_pretrained(tmp_path / "model")

    def download(model, name, **options):
        if not (path := tmp_path / model / name).exists():
            raise errors.HfHubHTTPError("", response=Mock(status_code=status))
        return path

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert ("would be missed" in analyze_checkpoint("model").reading.item()) == (status == 429)
    with pytest.raises(ValueError, match=f"the hub did not supply it: {status}"):
        analyze_checkpoint("other")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Go offline, and return a function that caches a folder as the hub's library does."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def keep(folder, name):
        repository = tmp_path / f"hub/models--me--{name}"
        (repository / "refs").mkdir(parents=True)
        (repository / "refs/main").write_text(COMMIT)
        return shutil.copytree(folder, repository / "snapshots" / COMMIT)

    return keep


def test_a_cached_adapter_is_read_offline(tmp_path, cache):
    tune("llama", tmp_path, base="me/base")
    snapshot = cache(tmp_path / "adapter", "adapter")
    with pytest.raises(ValueError, match=r"me/base is no local path and not cached.*no network"):
        values("me/adapter")
    cache(tmp_path / "base", "base")
    assert values("me/adapter") == pytest.approx(values(tmp_path / "merged"), rel=1e-4)
    shutil.copytree(tmp_path / "base", snapshot, dirs_exist_ok=True)
    (snapshot / "adapter_model.safetensors").unlink()
    with pytest.raises(ValueError, match=r"lacks adapter_model\.safetensors in the cache"):
        values("me/adapter")


def test_offline_a_model_says_if_its_adapter_could_be_missing(tmp_path, cache):
    tiny("llama").save_pretrained(tmp_path / "base")
    absent = cache(tmp_path / "base", "base").parents[1] / ".no_exist" / COMMIT
    assert "an adapter beside this model" in analyze_checkpoint("me/base").reading.item()
    absent.mkdir(parents=True)
    (absent / "adapter_config.json").touch()
    assert "adapter" not in analyze_checkpoint("me/base").reading.item()
