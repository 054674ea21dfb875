import json
import pickle

import numpy as np
import pytest
import torch
import transformers
from problems import attention
from safetensors.torch import load_file, save_file

from attnlaws import analyze_checkpoint, simulate
from attnlaws._rmt.null import calibrated
from attnlaws._rmt.product import ProductLaw

SIZES = {
    "hidden_size": 24,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
    "intermediate_size": 8,
    "vocab_size": 50,
}
GROUPED = SIZES | {"num_key_value_heads": 2, "head_dim": 10, "pad_token_id": 0}
TINY = {
    "gpt2": {"n_embd": 24, "n_head": 4, "n_layer": 2, "vocab_size": 50},
    "bert": SIZES,
    "roberta": SIZES,
    "xlm-roberta": SIZES,
    "distilbert": {"dim": 24, "n_heads": 4, "n_layers": 2, "hidden_dim": 8, "vocab_size": 50},
    "vit": SIZES | {"image_size": 8, "patch_size": 4},
    "t5": {"d_model": 24, "d_kv": 10, "num_heads": 4, "num_layers": 2, "d_ff": 8, "vocab_size": 50},
    "llama": GROUPED,
    "mistral": GROUPED,
    "qwen2": GROUPED,
    "gemma": GROUPED,
    "phi3": GROUPED,
    "gpt_neox": SIZES,
}


def tiny(kind):
    torch.manual_seed(0)
    return transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(kind, **TINY[kind])
    ).eval()


def maps_the_model_uses(model, kind):
    """Return each head's singular values from what the model's own attention code computes.

    Every attention module is fed the identity as its tokens, with no bias and no rotation, and the
    queries and keys that reach the attention kernel are then the per-head weights themselves.
    """
    found = []

    def kernel(module, query, key, value, *_, **__):
        key = key.repeat_interleave(query.shape[1] // key.shape[1], dim=1)
        found.append(torch.linalg.svdvals((query @ key.mT)[0].double())[:, : query.shape[-1]])
        return query.transpose(1, 2), None

    transformers.AttentionInterface.register("probe", kernel)
    model.config._attn_implementation = "probe"
    leaves = [m for m in model.modules() if type(m).__name__.endswith("Attention")]
    for module in [m for m in leaves if not any(c is not m and c in leaves for c in m.modules())]:
        if kind == "t5":  # Its own kernel is not replaceable in every release; its heads are plain.
            q, k = (linear.weight.view(4, 10, 24).double() for linear in (module.q, module.k))
            found.append(torch.linalg.svdvals(q.mT @ k)[:, :10])
            continue
        size = getattr(module, "rotary_ndims", TINY[kind].get("head_dim", 6))
        size += size % 2
        still = torch.ones(1, 24, size), torch.zeros(1, 24, size)
        module(torch.eye(24)[None], attention_mask=None, position_embeddings=still)
    return torch.stack(found).numpy()


@pytest.mark.parametrize("kind", TINY)
@torch.no_grad()
def test_each_architecture_against_its_own_forward_pass(kind, tmp_path):
    model = tiny(kind)
    model.save_pretrained(tmp_path)
    result, expected = analyze_checkpoint(tmp_path), maps_the_model_uses(model, kind)
    if kind == "t5":
        assert result.layer_name.values.tolist()[1:5] == [
            "encoder 1",
            "decoder 0",
            "decoder 1",
            "cross 0",
        ]
        expected = expected[[0, 1, 2, 4, 3, 5]]
    assert result.singular_values.dims == ("layer", "head", "mode")
    assert result.singular_values.values == pytest.approx(expected, rel=1e-4)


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
        ({"model_type": "falcon"}, "'falcon' is not one of gpt2"),
        ({"quantization_config": {"quant_method": "gptq"}}, r"quantised \(gptq\)"),
        ({"num_hidden_layers": 3}, "layers.2.self_attn.q_proj.weight, but has none"),
        ({"num_key_value_heads": 3}, "do not fit 4 query and 3 key heads"),
        ({"num_attention_heads": 10**9}, "from 1 to 4096"),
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


def test_a_pickle_is_not_opened_by_a_torch_that_could_run_its_code(tmp_path, monkeypatch):
    torch.save({"weight": torch.ones(2, 2)}, tmp_path / "pytorch_model.bin")
    tiny("llama").config.save_pretrained(tmp_path)
    monkeypatch.setattr(torch, "__version__", "2.5.1+cpu")
    with pytest.raises(ValueError, match="CVE-2025-32434"):
        analyze_checkpoint(tmp_path)
