"""What people who train have: adapters, training states, pruned heads, baselines and series."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from unittest.mock import Mock

import huggingface_hub
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from huggingface_hub import errors
from in_process import compute
from problems import attention, power_law
from project import CHECKOUT
from safetensors.torch import load_file, save_file
from tiny_models import tiny

from attnlaws import analyze_checkpoint, load, plot, simulate
from attnlaws._cli import main

TARGETS = {"llama": ("q_proj", "v_proj"), "gpt2": ("c_attn",)}


def values(source, **options):
    return analyze_checkpoint(source, **options).singular_values.values


def saved(kind, folder, change=dict):
    """Save a model, and return its weights after a change."""
    tiny(kind).save_pretrained(folder)
    save_file(
        weights := change(load_file(folder / "model.safetensors")), folder / "model.safetensors"
    )
    return weights


def with_lora(kind, folder, scale):
    """Save a base and the merged model. Return the base's weights and the factors."""
    base, factors = saved(kind, folder / "base"), {}
    merged = dict(base)
    for name, weight in base.items():
        if (module := name.removesuffix(".weight")).endswith(TARGETS[kind]):
            out, given = weight.T.shape if kind == "gpt2" else weight.shape
            down, up = torch.randn(2, given) / 20, torch.randn(out, 2) / 20
            factors |= {f"{module}.lora_A": down, f"{module}.lora_B": up}
            merged[name] = weight + scale * ((up @ down).T if kind == "gpt2" else up @ down)
    saved(kind, folder / "merged", lambda _: {k: v.contiguous() for k, v in merged.items()})
    return base, factors


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize(
    ("options", "scale"),
    [({}, 3), ({"use_rslora": True}, 6 / 2**0.5), ({"alpha_pattern": {".*_(proj|attn)": 1}}, 0.5)],
)
def test_an_adapter_has_the_spectra_of_the_merged_model(kind, options, scale, tmp_path):
    _, factors = with_lora(kind, tmp_path, scale)
    (adapter := tmp_path / "adapter").mkdir()
    save_file(
        {f"base_model.model.{k}.weight": v for k, v in factors.items()},
        adapter / "adapter_model.safetensors",
    )
    config = {
        "peft_type": "LORA",
        "r": 2,
        "lora_alpha": 6,
        "base_model_name_or_path": "../base",
    } | options
    (adapter / "adapter_config.json").write_text(json.dumps(config))
    for circuit in ("qk", "ov"):
        assert values(adapter, circuit=circuit) == pytest.approx(
            values(tmp_path / "merged", circuit=circuit), rel=1e-4
        )
    change = analyze_checkpoint(adapter, baseline=tmp_path / "base")
    assert ((change.singular_values > 1e-7).sum("mode") == 2 * (1 + (kind == "gpt2"))).all()
    for key, value, cause in (
        ("use_dora", True, "uses use_dora"),
        ("peft_type", "IA3", "IA3"),
        ("base_model_name_or_path", "/gone", "the base of the adapter"),
    ):
        with pytest.raises(ValueError, match=cause):
            analyze_checkpoint(adapter, config={key: value})


def test_factors_in_a_state_dict_need_their_scale(tmp_path):
    base, factors = with_lora("llama", tmp_path, 3)
    state = {k.replace("q_proj.", "q_proj.base_layer."): v for k, v in base.items()}
    state |= {f"{k}.default.weight": v for k, v in factors.items()}
    torch.save(
        {f"base_model.model.{k}": v for k, v in state.items()}, path := tmp_path / "base/tuned.pt"
    )
    with pytest.raises(ValueError, match="self_attn\\.q_proj, but their scale is unknown"):
        analyze_checkpoint(path)
    assert values(path, config={"lora_alpha": 6}) == pytest.approx(
        values(tmp_path / "merged"), rel=1e-4
    )


@pytest.mark.parametrize(
    "name",
    [
        "layers.0.self_attn.q_proj.lora_magnitude_vector",
        "layers.1.self_attn.k_proj.weight_scale",
        "layers.0.self_attn.gate.weight",
        "layers.2.self_attn.q_proj.weight",
        "layers.0.cross_attn.q_proj.weight",
    ],
)
def test_an_attention_weight_that_is_not_understood_is_refused_by_name(name, tmp_path):
    saved("llama", tmp_path, lambda weights: weights | {name: torch.ones(2, 2)})
    with pytest.raises(ValueError, match=f"{name} belongs to an attention layer"):
        analyze_checkpoint(tmp_path)


def test_a_lightning_checkpoint_of_compiled_blocks_with_its_config_as_flags(tmp_path):
    weights = saved("llama", tmp_path / "plain")
    state = {
        "net." + k.replace(".self_attn", "._orig_mod.module.self_attn"): v
        for k, v in weights.items()
    }
    extras = {
        "hyper_parameters": argparse.Namespace(folder=tmp_path),
        "best": np.float64(0.1),
        "seen": np.arange(3),
    }
    torch.save(
        {"state_dict": state, "optimizer_states": [{"state": {0: torch.ones(3)}}]} | extras,
        tmp_path / "last.ckpt",
    )
    words = ["checkpoint", str(tmp_path / "last.ckpt"), "--json", "--output", str(tmp_path / "out")]
    assert "give --model-type and --heads" in CliRunner().invoke(main, words).output
    flags = ["--model-type", "llama", "--heads", "4", "--config", "num_key_value_heads=2"]
    found = json.loads(CliRunner().invoke(main, words + flags, catch_exceptions=False).stdout)
    assert found["singular_values"] == values(tmp_path / "plain").tolist()


def test_pruned_heads_leave_gaps(tmp_path):
    saved("bert", tmp_path / "whole")
    rows = np.repeat([True, False, True, False], 6)

    def pruned(weights):
        own = {k: v for k, v in weights.items() if k.startswith("encoder.layer.1.attention.")}
        cut = {k: v[rows] for k, v in own.items() if ".self." in k}
        return (
            weights
            | cut
            | {k: v[:, rows].contiguous() for k, v in own.items() if k.endswith("dense.weight")}
        )

    saved("bert", tmp_path, pruned)
    with pytest.raises(ValueError, match="do not fit 4 query"):
        analyze_checkpoint(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text()) | {"pruned_heads": {"1": [1, 3]}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    for circuit in ("qk", "ov"):
        expected = values(tmp_path / "whole", circuit=circuit)
        expected[1, 1::2] = np.nan
        np.testing.assert_allclose(values(tmp_path, circuit=circuit), expected)
    assert "less 2 that are pruned" in analyze_checkpoint(tmp_path).reading.item()


def test_the_difference_is_that_of_the_products(tmp_path):
    base = saved("bert", tmp_path / "base")
    names = [f"encoder.layer.1.attention.self.{part}.weight" for part in ("query", "key")]
    head = (torch.arange(24) // 6 == 2)[:, None]
    tuned = saved(
        "bert",
        tmp_path / "tuned",
        lambda w: w | {n: w[n] + head * torch.randn(24, 24) / 99 for n in names},
    )
    found = analyze_checkpoint(tmp_path / "tuned", baseline=tmp_path / "base")
    before, after = (
        w[names[0]][12:18].T.double() @ w[names[1]][12:18].double() for w in (base, tuned)
    )
    assert found.singular_values[1, 2].values == pytest.approx(
        torch.linalg.svdvals(after - before)[:12].numpy()
    )
    assert found.relative_change[1, 2] == pytest.approx(
        ((after - before).norm() / before.norm()).item()
    )
    assert np.argwhere(found.directions.values).tolist() == [[1, 2]]
    assert "1 of 8 heads differ" in found.reading.item()
    saved("llama", tmp_path / "other")
    with pytest.raises(ValueError, match="has no head like 0"):
        analyze_checkpoint(tmp_path / "tuned", baseline=tmp_path / "other")


def test_the_example_s_series_as_a_command_and_as_a_study(tmp_path):
    subprocess.run(
        [sys.executable, CHECKOUT / "examples/train_tiny_transformer.py", tmp_path, "12"],
        check=True,
    )
    paths = sorted(map(str, tmp_path.glob("*.pt")))  # As a shell would, which is not by step.
    done = CliRunner().invoke(
        main, ["checkpoint", *paths, "--output", str(tmp_path / "out")], catch_exceptions=False
    )
    assert "12 checkpoints, from step 1 to 12" in done.stdout
    series = load(tmp_path / "out/summary.nc")
    assert series.checkpoint_step.values[:3].tolist() == [1, 10, 11]
    fused = torch.load(paths[1])["model"]["h.1.attn.c_attn.weight"].double()
    expected = torch.linalg.svdvals(fused[24:48].T @ fused[120:144])[:24].numpy()
    assert series.singular_values[1, 1, 1].values == pytest.approx(expected)
    problem = {"path": paths[:3], "baseline": paths[0], "circuit": "OV"}
    store = compute(
        json.dumps({"studies": {"a": {"model": "checkpoint", "problem": problem}}}),
        tmp_path / "results",
    )
    assert (load(store.summary("a")).relative_change > 0).sum(
        ["layer", "head"]
    ).values.tolist() == [0, 8, 8]
    assert len(store.table("a").read_text(encoding="utf-8").splitlines()) == 25


def test_our_own_snapshots_are_a_series(tmp_path):
    run = simulate(attention(0.5, 0.1, dim=20, target=power_law(1)), training={"snapshots": 5})
    run.to_netcdf(tmp_path / "run.nc")
    series = analyze_checkpoint(tmp_path / "run.nc")
    assert series.checkpoint_step.values.tolist() == run.snapshot_step.values.tolist()
    assert series.singular_values[:, 0, 0].values == pytest.approx(
        run.eigenvalues_snapshots.values, abs=1e-5
    )


def test_revisions_and_a_subfolder_reach_the_hub(tmp_path, monkeypatch):
    for step in (10, 200):
        saved(
            "bert",
            tmp_path / f"step{step}/encoder",
            lambda w, s=step: {k: s * v for k, v in w.items()},
        )
    download = lambda _, name, subfolder, revision: tmp_path / revision / subfolder / name  # noqa: E731
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    series = analyze_checkpoint(source="a/b", revision=["step10", "step200"], subfolder="encoder")
    assert series.checkpoint_step.values.tolist() == [10, 200]
    assert series.singular_values[1].values == pytest.approx(
        400 * series.singular_values[0].values, rel=1e-5
    )


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (errors.GatedRepoError("", response=Mock()), "is gated"),
        (errors.RepositoryNotFoundError("", response=Mock()), "the hub has no such model"),
        (errors.RevisionNotFoundError("", response=Mock()), "no revision 'v9'"),
        (errors.LocalEntryNotFoundError(""), "no network"),
    ],
)
def test_each_refusal_of_the_hub_has_its_own_words(error, cause, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", Mock(side_effect=error))
    with pytest.raises(ValueError, match=cause):
        analyze_checkpoint("a/b@v9")


LLAMA = {"model_type": "llama", "config": {"lora_alpha": 6, "use_rslora": "False"}}


@pytest.mark.parametrize(
    "layout",
    [
        lambda base, lora: {"model": base, "lora": lora},
        lambda base, lora: {"model": base, **lora},
        lambda base, lora: {"net": base | {f"{k}.sql.weight": v for k, v in lora.items()}},
        lambda base, lora: {
            "model": base | lora,
            "version": torch.__version__,
            "history": defaultdict(list, loss=[1.0]),
            "config": tiny("llama").config,
        },
    ],
)
def test_factors_are_merged_wherever_a_checkpoint_keeps_them(layout, tmp_path):
    torch.save(layout(*with_lora("llama", tmp_path, 3)), file := tmp_path / "base/state.pt")
    assert values(file, **LLAMA) == pytest.approx(values(tmp_path / "merged"), rel=1e-4)


def test_an_adapter_without_its_config_is_not_passed_over(tmp_path):
    save_file(with_lora("llama", tmp_path, 3)[1], tmp_path / "base/adapter_model.safetensors")
    with pytest.raises(ValueError, match="scale is unknown"):
        values(tmp_path / "base")
    assert values(tmp_path / "base", **LLAMA) == pytest.approx(
        values(tmp_path / "merged"), rel=1e-4
    )
    with pytest.raises(ValueError, match="uses astra"):
        values(tmp_path / "base", config={"lora_alpha": 6, "init_lora_weights": "astra"})


def test_a_vit_s_adapter_has_the_names_of_the_model_in_memory(tmp_path):
    (model := tiny("vit")).save_pretrained(tmp_path / "base")
    name, weight = next(p for p in model.named_parameters() if p[0].endswith("q_proj.weight"))
    down, up = torch.randn(2, weight.shape[1]), torch.randn(len(weight), 2) / 50
    factors = {name.replace("weight", f"lora_{k}.weight"): v for k, v in (("A", down), ("B", up))}
    save_file(factors, tmp_path / "base/adapter_model.safetensors")
    weight.data += up @ down
    model.save_pretrained(tmp_path / "merged")
    found = values(tmp_path / "base", config={"lora_alpha": 2})
    assert found == pytest.approx(values(tmp_path / "merged"), rel=1e-4)


def test_what_is_not_read_is_named(tmp_path):
    weights = saved("llama", tmp_path)
    average = {name: 2 * weight for name, weight in weights.items()}
    torch.save({"model": weights, "ema": average}, file := tmp_path / "a.pt")
    found = analyze_checkpoint(file, config={"lora_aplha": 1})
    assert (found.singular_values.values == values(tmp_path)).all()
    assert "under 'ema' were not read" in found.reading.item()
    assert "'lora_aplha' was not used" in found.reading.item()
    two = {f"layers.0.self_attn.q_proj.lora_A.{name}.weight": torch.ones(2, 2) for name in "ab"}
    torch.save(weights | two, file)
    with pytest.raises(ValueError, match=r"two copies.*lora_A\.a"):
        values(file)
    torch.save({"student": weights, "teacher": average}, file)
    with pytest.raises(ValueError, match=r"'student', 'teacher'"):
        values(file)


@pytest.mark.parametrize(
    ("names", "state", "steps"),
    [
        (["step500-loss3.91.pt", "step1000-loss2.07.pt"], None, [500, 1000]),
        (["it_500.pth", "it_2k.pth"], None, [500, 2000]),
        (["checkpoint-90/pytorch_model.bin", "checkpoint-100/pytorch_model.bin"], None, [90, 100]),
        (["e1.pt", "e2.pt"], [np.int64(700), torch.tensor(1400)], [700, 1400]),
        (["last.pt", "best.pt"], None, [0, 1]),
    ],
)
def test_a_series_finds_its_steps_or_says_that_it_has_none(names, state, steps, tmp_path):
    model = tiny("llama")
    for index, name in enumerate(names):
        model.config.save_pretrained((file := tmp_path / "run" / name).parent)
        torch.save({"model": model.state_dict(), "step": state and state[index]}, file)
    found = analyze_checkpoint([tmp_path / "run" / name for name in names])
    assert found.checkpoint_step.values.tolist() == steps
    assert ("not all known" in found.reading.item()) == (steps == [0, 1])


def test_heads_that_do_not_fit_a_fused_matrix_are_refused(tmp_path):
    model = tiny("phi3")
    heads = model.config.num_attention_heads
    assert model.config.num_key_value_heads < heads
    torch.save(model.state_dict(), tmp_path / "a.pt")
    with pytest.raises(ValueError, match="num_key_value_heads"):
        values(tmp_path / "a.pt", model_type="phi3", heads=heads)


def test_a_change_from_zero_is_a_change(tmp_path):
    saved("llama", tmp_path / "a")
    saved("llama", tmp_path / "zero", lambda w: {k: v * ("o_proj" not in k) for k, v in w.items()})
    found = analyze_checkpoint(tmp_path / "a", baseline=tmp_path / "zero", circuit="ov")
    assert "differ from a baseline in which they are zero" in found.reading.item()
    assert "not defined" in plot(found).axes[0].texts[0].get_text()


def test_gpt2_s_cross_attention_is_named_and_left_out(tmp_path):
    (config := tiny("gpt2").config).add_cross_attention = True
    type(tiny("gpt2"))(config).save_pretrained(tmp_path)
    assert "its crossattention is not analysed" in analyze_checkpoint(tmp_path).reading.item()
