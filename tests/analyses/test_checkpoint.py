import json
import pickle

import numpy as np
import pytest
import torch
import transformers
from problems import attention
from safetensors.torch import load_file, save_file
from tiny_models import TINY, tiny

from attnlaws import analyze_checkpoint, simulate
from attnlaws._rmt.null import calibrated
from attnlaws._rmt.product import ProductLaw


def maps_the_model_uses(model):
    """Return each head's QK and OV singular values from what the model's own attention code computes.

    Every attention module is fed the identity as its tokens, with no bias and no rotation. What
    reaches the attention kernel is then the heads' weights themselves.
    """
    found, seen, dim = {"qk": [], "ov": []}, {}, torch.eye(24)[None]

    def kernel(module, query, key, value, *_, **__):
        groups = query.shape[1] // key.shape[1]
        key, value = (x.repeat_interleave(groups, dim=1) for x in (key, value))
        seen["logits"], alone = (query @ key.mT)[0], torch.arange(query.shape[1]) == seen["head"]
        return (value * alone[:, None, None]).transpose(1, 2).contiguous(), None

    transformers.AttentionInterface.register("probe", kernel)
    for module in filter(lambda module: hasattr(module, "config"), model.modules()):
        module.config._attn_implementation = "probe"
    leaves = [m for m in model.modules() if type(m).__name__.endswith("Attention")]
    for module in [m for m in leaves if not any(c is not m and c in leaves for c in m.modules())]:
        for name in {"q_norm", "k_norm"} & set(module._modules):
            setattr(module, name, torch.nn.Identity())
        size = getattr(module, "head_dim", getattr(module, "key_value_proj_dim", 6))
        turned = getattr(module, "rotary_ndims", size)
        still = torch.ones(1, 24, turned + turned % 2), torch.zeros(1, 24, turned + turned % 2)
        outputs = []
        for seen["head"] in range(4):
            if hasattr(
                module, "q"
            ):  # T5 and MPNet have no replaceable kernel; their heads are plain.
                q, k, v = (getattr(module, n).weight.view(4, size, 24) for n in "qkv")
                seen["logits"] = q.mT @ k
                outputs = list(v.mT @ module.o.weight.T.view(4, size, 24))
            else:
                outputs.append(module(dim, attention_mask=None, position_embeddings=still)[0][0])
        if type(module).__name__.endswith("SelfAttention") and hasattr(module, "query"):
            (outer,) = (m for m in leaves if module in m.children())
            outputs = [outer.output.dense(output) for output in outputs]
        scale = size**-0.5 if type(module).__name__.startswith(("Whisper", "OPT", "Esm")) else 1
        for circuit, maps in (("qk", seen["logits"] / scale), ("ov", torch.stack(outputs))):
            found[circuit].append(torch.linalg.svdvals(maps.double())[:, :size])
    return {circuit: torch.stack(values).numpy() for circuit, values in found.items()}


@pytest.mark.parametrize("kind", [kind for kind in TINY if kind != "gemma3"])
@torch.no_grad()
def test_each_architecture_against_its_own_forward_pass(kind, tmp_path):
    model = tiny(kind)
    model.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "memory.pt")  # Some names differ from those on disk.
    for circuit, expected in maps_the_model_uses(model).items():
        result = analyze_checkpoint(tmp_path, circuit=circuit)
        if kind in ("t5", "whisper"):
            assert result.layer_name.values.tolist()[1:5:3] == ["encoder 1", "cross 0"]
            expected = expected[[0, 1, 2, 4, 3, 5]]
        assert result.singular_values.dims == ("layer", "head", "mode")
        assert result.singular_values.values == pytest.approx(expected, rel=1e-4)
        assert analyze_checkpoint(tmp_path / "memory.pt", circuit=circuit).equals(result)
        normed = circuit == "qk" and kind in ("qwen3", "qwen3_moe", "gemma3_text", "olmo2")
        assert ("query–key norm" in result.reading.item()) == normed


@pytest.mark.parametrize(
    "kind",
    [
        "gpt2",
        "bert",
        "distilbert",
        "llama",
        "gemma2",
        "gpt_neox",
        "vit",
        "dinov2",
        "mpnet",
        "t5",
        "whisper",
        "esm",
        "electra",
        "electra projected",
        "modernbert",
        "opt",
        "opt post-norm",
        "falcon",
        "falcon grouped",
        "gpt_bigcode",
        "clip",
    ],
)
@torch.no_grad()
def test_folding_takes_the_norm_whose_output_reaches_the_keys(kind, tmp_path):
    model, made, keys = tiny(kind), {}, []
    for name, module in model.named_modules():
        if "Norm" in type(module).__name__:
            module.weight.uniform_(0.5, 2)
            module.register_forward_hook(lambda m, _, output: made.update({m: output}))
        elif name.rpartition(".")[2] in (
            "c_attn",
            "query_key_value",
            "k",
            "key",
            "k_lin",
            "k_proj",
            "Wqkv",
        ):
            module.register_forward_hook(lambda m, given, _: keys.append((m, given[0])))
    model.save_pretrained(tmp_path / "plain")
    ids = torch.tensor([[3, 4, 5]])
    inputs = {
        "vit": {"pixel_values": torch.rand(1, 3, 8, 8)},
        "t5": {"input_ids": ids, "decoder_input_ids": ids},
    }
    inputs |= {
        "dinov2": inputs["vit"],
        "clip": inputs["vit"] | {"input_ids": ids},
        "whisper": {"input_features": torch.rand(1, 80, 8), "decoder_input_ids": ids},
    }
    model(**inputs.get(kind, {"input_ids": ids}))
    for linear, given in keys:
        norms = [m for m, output in made.items() if torch.equal(output.ravel(), given.ravel())]
        if not norms:
            assert kind in ("electra projected", "opt post-norm") and linear is keys[0][0]
            continue
        (norm,) = norms
        parent = next(m for m in model.modules() if linear in m.children())
        value = next(
            (getattr(parent, n) for n in ("v", "value", "v_lin", "v_proj") if hasattr(parent, n)),
            linear,
        )
        weight = value.weight.T if kind == "gpt2" else value.weight
        weight *= norm.weight + (kind == "gemma2")
        weight -= weight.mean(1, keepdim=True) * isinstance(norm, torch.nn.LayerNorm)
    model.save_pretrained(tmp_path / "folded")
    ours = analyze_checkpoint(
        tmp_path / "plain", circuit="ov", fold_norm=True
    ).singular_values.values
    assert ours == pytest.approx(
        analyze_checkpoint(tmp_path / "folded", circuit="ov").singular_values.values, rel=1e-4
    )


@pytest.mark.parametrize("kind", ["dinov2", "gemma2", "gemma3_text", "olmo2", "llama"])
@torch.no_grad()
def test_a_gain_after_the_attention_is_included_or_named(kind, tmp_path):
    model = tiny(kind)
    for layer in model.encoder.layer if kind == "dinov2" else ():
        layer.layer_scale1.lambda1.uniform_(-2, 2)
        layer.attention.o_proj.register_forward_hook(
            lambda _, __, y, own=layer: own.layer_scale1(y)
        )
    model.save_pretrained(tmp_path)
    found = analyze_checkpoint(tmp_path, circuit="ov")
    assert found.singular_values.values == pytest.approx(maps_the_model_uses(model)["ov"], rel=1e-4)
    assert ("is included in W_O" in found.reading.item()) == (kind == "dinov2")
    assert ("gain are left out" in found.reading.item()) == (kind not in ("dinov2", "llama"))
    assert "after the attention" not in analyze_checkpoint(tmp_path).reading.item()


def test_a_model_type_does_not_override_a_config_of_another_family(tmp_path):
    tiny("gpt_bigcode multi-head").save_pretrained(tmp_path / "code")
    for given in ({"model_type": "gpt2"}, {"config": {"model_type": "gpt2"}}):
        with pytest.raises(ValueError, match=r"'gpt_bigcode'.*leave model_type out"):
            analyze_checkpoint(tmp_path / "code", **given)
    tiny("gemma").save_pretrained(tmp_path / "gemma")
    with pytest.raises(ValueError, match=r"'gemma'.*leave model_type out"):
        analyze_checkpoint(tmp_path / "gemma", model_type="llama")
    tiny("mistral").save_pretrained(tmp_path / "alike")
    assert analyze_checkpoint(tmp_path / "alike", model_type="llama").sizes["head"] == 4


def test_gemma_3_with_images_has_the_heads_of_its_text_model(tmp_path):
    (model := tiny("gemma3")).save_pretrained(tmp_path / "whole")
    model.language_model.save_pretrained(tmp_path / "text")
    whole, text = (analyze_checkpoint(tmp_path / name) for name in ("whole", "text"))
    assert whole.singular_values.equals(text.singular_values)
    assert "vision_tower is not analysed" in whole.reading.item()


@pytest.fixture
def llama(tmp_path):
    tiny("llama").save_pretrained(tmp_path)
    return tmp_path


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("form", ["shards", "state dict", "old state dict", "wrapped file"])
def test_every_file_format_gives_the_same_values(llama, dtype, form):
    path = llama / "model.safetensors"
    weights = {name: tensor.to(dtype) for name, tensor in load_file(path).items()}
    save_file({name: tensor.float() for name, tensor in weights.items()}, path)
    expected, source = analyze_checkpoint(path), llama
    path.unlink()
    if form == "shards":
        shards = {name: f"model-{i % 3}-of-3.safetensors" for i, name in enumerate(weights)}
        for shard in set(shards.values()):
            save_file(
                {name: weights[name] for name in shards if shards[name] == shard}, llama / shard
            )
        (llama / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    elif form == "wrapped file":
        torch.save(
            {"state_dict": {f"module.{k}": v for k, v in weights.items()}, "epoch": 3},
            source := llama / "last.pt",
        )
    else:
        torch.save(
            weights,
            llama / "pytorch_model.bin",
            _use_new_zipfile_serialization=form == "state dict",
        )
    assert analyze_checkpoint(source).equals(expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "bloom"}, "'bloom' is not one of gpt2"),
        ({"quantization_config": {"quant_method": "gptq"}}, r"quantised \(gptq\)"),
        ({"num_hidden_layers": 3}, "layers.2.self_attn.q_proj.weight, but has none"),
        ({"num_key_value_heads": 3}, "do not fit 4 query and 3 key heads"),
        ({"num_attention_heads": 10**9}, "from 1 to 4096"),
        ({"num_attention_heads": float("nan")}, "from 1 to 4096, not nan"),
    ],
)
def test_unusable_configs_are_refused_by_name(llama, change, cause):
    config = llama / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ValueError, match=cause):
        analyze_checkpoint(llama)


@pytest.mark.parametrize("dtype", [torch.int8, torch.float8_e4m3fn])
def test_quantised_tensors_are_refused(llama, dtype):
    path = llama / "model.safetensors"
    save_file({name: tensor.to(dtype) for name, tensor in load_file(path).items()}, path)
    with pytest.raises(ValueError, match="quantised"):
        analyze_checkpoint(llama)


def test_a_checkpoints_code_is_not_run(llama):
    class MakesAFolder:
        def __reduce__(self):
            return type(llama).mkdir, (llama / "ran",)

    (llama / "model.safetensors").unlink()
    (llama / "pytorch_model.bin").write_bytes(pickle.dumps(MakesAFolder(), protocol=2))
    with pytest.raises(ValueError, match="never run"):
        analyze_checkpoint(llama)
    assert not (llama / "ran").exists()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin", "config.json"])
def test_damaged_files_give_a_result_or_a_clear_error(llama, name, damaged):
    if name.endswith(".bin"):
        torch.save(load_file(llama / "model.safetensors"), llama / name)
        (llama / "model.safetensors").unlink()
    assert damaged(llama / name, lambda: analyze_checkpoint(llama)) > 15


def random_head(rng, tied, spike=0.0):
    queries, keys = rng.standard_normal((2, 192, 16))
    keys = queries if tied else keys
    left, right = (
        np.linalg.qr(rng.standard_normal((192, 2)))[0],
        np.linalg.qr(rng.standard_normal((16, 2)))[0],
    )
    planted = spike * 192**0.5 * left @ right.T
    q, k = (np.linalg.qr(factor + planted, mode="r") for factor in (queries, keys))
    return np.linalg.svd(q @ k.T, compute_uv=False)


@pytest.mark.parametrize("kind", ["independent", "tied"])
def test_false_alarms_stay_near_their_level_and_planted_outliers_are_found(kind):
    null, rng = calibrated(kind, 192, 16), np.random.default_rng(1)
    verdicts = [null.judge(random_head(rng, kind == "tied")) for _ in range(4000)]
    assert 0.003 <= np.mean([verdict.outliers > 0 for verdict in verdicts]) <= 0.02
    assert 0.003 <= np.mean([verdict.bulk_p_value < 0.01 for verdict in verdicts]) <= 0.02
    planted = [null.judge(random_head(rng, kind == "tied", 1.5)) for _ in range(200)]
    assert np.mean([verdict.outliers == 2 for verdict in planted]) > 0.95
    assert np.mean([verdict.bulk_p_value < 0.01 for verdict in planted]) < 0.1


def test_the_null_is_the_product_law_at_finite_size():
    law, mean = ProductLaw(1 / 12, 1 / 12), calibrated("independent", 768, 64).mean
    assert np.sqrt(law.edges) == pytest.approx([0.61496, 1.42715], abs=1e-5)
    limit = law.quantiles((np.arange(64) + 0.5) / 64) ** 0.5
    assert mean == pytest.approx(limit / np.median(limit), abs=1 / 64)


def test_tied_heads_get_their_own_null(tmp_path):
    model = tiny("bert")
    for layer in model.encoder.layer[:1]:
        layer.attention.self.key.weight.data = layer.attention.self.query.weight.data.clone()
    model.save_pretrained(tmp_path)
    assert analyze_checkpoint(tmp_path).null.values.tolist() == [["tied"] * 4, ["independent"] * 4]


def test_a_trained_head_shows_its_targets_modes(tmp_path):
    target = {"kind": "spectrum", "eigenvalues": [8, 6] + [0] * 28}
    run = simulate(
        attention(1, 0.003, dim=30, target=target, width_ratio=0.5), training={"solver": "lbfgs"}
    )
    run.to_netcdf(tmp_path / "run.nc")
    result = analyze_checkpoint(tmp_path / "run.nc")
    assert result.singular_values.values[0, 0, :5] == pytest.approx(
        run.eigenvalues.values[:5], rel=1e-5
    )
    assert (result.null.item(), result.outliers.item()) == ("tied", 2)


@pytest.mark.parametrize(
    ("model", "first", "last"),
    [
        ("distilbert/distilgpt2", [69.4573, 67.0133, 64.9485], [19.9950, 17.7259, 14.5624]),
        (
            "HuggingFaceTB/SmolLM2-135M-Instruct",
            [538.669, 304.093, 200.114],
            [28.2311, 22.5443, 20.1629],
        ),
    ],
)
def test_public_models(model, first, last, needs_hub):
    needs_hub(model)
    values = analyze_checkpoint(model).singular_values.values
    assert values[0, 0, :3] == pytest.approx(first, rel=1e-5)
    assert values[-1, -1, :3] == pytest.approx(last, rel=1e-5)
    if "Smol" in model:  # The second query head shares the first key head.
        assert values[0, 1, 0] == pytest.approx(398.639, rel=1e-5)


@pytest.mark.parametrize(
    ("model", "options", "first", "last"),
    [
        (
            "distilgpt2",
            {"circuit": "ov"},
            [19.00757, 13.25734, 10.51319],
            [80.68916, 40.95918, 25.23172],
        ),
        (
            "distilgpt2",
            {"fold_norm": True},
            [2.35628, 2.30769, 2.23550],
            [3.41144, 2.78811, 2.67072],
        ),
        (
            "distilbert-base-uncased-finetuned-sst-2-english",
            {"baseline": "distilbert/distilbert-base-uncased"},
            [0.40075, 0.24330, 0.21315],
            [0.48489, 0.28945, 0.25379],
        ),
    ],
)
def test_more_of_public_models(model, options, first, last, needs_hub):
    needs_hub(model := f"distilbert/{model}")
    values = analyze_checkpoint(model, **options).singular_values.values
    assert [*values[0, 0, :3], *values[5, 11, :3]] == pytest.approx(first + last, rel=5e-5)


def test_a_pickle_is_not_opened_by_a_torch_that_could_run_its_code(tmp_path, monkeypatch):
    torch.save({"weight": torch.ones(2, 2)}, tmp_path / "pytorch_model.bin")
    tiny("llama").config.save_pretrained(tmp_path)
    monkeypatch.setattr(torch, "__version__", "2.9.1+cpu")
    with pytest.raises(ValueError, match="CVE-2026-24747"):
        analyze_checkpoint(tmp_path)
