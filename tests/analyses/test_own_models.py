"""Models built with torch, timm and TransformerLens, whose files name no architecture."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from tiny_models import tiny
from torch import nn

from attnlaws import analyze_checkpoint, plot


def values(source, **options):
    return analyze_checkpoint(source, **options).singular_values.values


def centred(matrix):
    return matrix - matrix.mean(-1, keepdim=True)


def spectra(left, right):
    """Both have the shape (heads, head size, model size)."""
    return torch.linalg.svdvals(left.mT.double() @ right.double())[:, : left.shape[1]].numpy()


@torch.no_grad()
def from_the_forward_pass(module):
    """Return the QK and OV values from the module's outputs alone, for four heads of size 6.

    A key of zeros has the score 0, which fixes the constant that the softmax drops. A head's output
    is told apart by hiding all keys but that one from the other heads.
    """
    keys, inputs = (
        torch.cat([torch.eye(size), torch.zeros(1, size)]) for size in (module.kdim, module.vdim)
    )
    shares = module(torch.eye(24), keys, inputs, average_attn_weights=False)[1].double().log()
    maps = {"qk": 6**0.5 * (shares[..., :-1] - shares[..., -1:]), "ov": []}
    for head in range(4):
        seen = torch.full((4, module.vdim), module.vdim)
        seen[head] = torch.arange(module.vdim)
        hidden = seen[..., None] != torch.arange(len(keys))
        maps["ov"].append(module(torch.zeros(module.vdim, 24), keys, inputs, attn_mask=hidden)[0])
    maps["ov"] = torch.stack(maps["ov"])
    return {name: torch.linalg.svdvals(each)[:, :6].numpy() for name, each in maps.items()}


def encoder(layers=2, **options):
    layer = nn.TransformerEncoderLayer(24, 4, 8, dropout=0, **options)
    return nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)


OWN = {
    "alone": (lambda: nn.MultiheadAttention(24, 4), ["0"]),
    "other sizes": (lambda: nn.MultiheadAttention(24, 4, kdim=10, vdim=10), ["0"]),
    "encoder": (lambda: encoder(12), [str(index) for index in range(12)]),
    "sequential": (
        lambda: nn.Sequential(
            *(m for _ in "ab" for m in (nn.MultiheadAttention(24, 4), nn.ReLU()))
        ),
        ["0", "2"],
    ),
    "any names": (
        lambda: nn.ModuleDict(
            {
                "mix": nn.MultiheadAttention(24, 4),
                "norm_attn": nn.LayerNorm(24),
                "other": nn.ModuleDict({"mix": nn.MultiheadAttention(24, 4)}),
            }
        ),
        ["0", "1"],
    ),
}


@pytest.mark.parametrize("name", OWN)
def test_multihead_attention_against_its_forward_pass(name, tmp_path):
    build, layers = OWN[name]
    torch.manual_seed(0)
    model = build().eval()
    for weight in (weight for weight in model.parameters() if weight.ndim == 2):
        nn.init.normal_(weight, std=0.3)
    torch.save({"net": model.state_dict(), "epoch": 3}, tmp_path / "a.pt")
    save_file(model.state_dict(), tmp_path / "a.safetensors")
    modules = [m for m in model.modules() if isinstance(m, nn.MultiheadAttention)]
    expected = [*map(from_the_forward_pass, modules)]
    for circuit in ("qk", "ov"):
        found = analyze_checkpoint(tmp_path / "a.pt", heads=4, circuit=circuit)
        assert found.layer_name.values.tolist() == layers
        assert found.singular_values.values == pytest.approx(
            np.array([each[circuit] for each in expected]), rel=1e-4
        )
        assert found.equals(
            analyze_checkpoint(tmp_path / "a.safetensors", heads=4, circuit=circuit)
        )
    assert ("outliers" in found) == (name != "other sizes")  # No null has sides of two sizes.
    if name == "other sizes":
        assert plot(found).axes and plot(found, "spectra").axes


def test_a_whole_transformer_names_each_attention_and_needs_its_heads(tmp_path):
    model = nn.Transformer(24, 4, 1, 1, 8, batch_first=True)
    torch.save(state := model.state_dict(), file := tmp_path / "a.pt")
    assert analyze_checkpoint(file, heads=4).layer_name.values.tolist() == [
        "encoder.layers.0.self_attn",
        "decoder.layers.0.self_attn",
        "decoder.layers.0.multihead_attn",
    ]
    for heads, cause in ((None, "give --heads"), (5, "do not fit 5 query")):
        with pytest.raises(ValueError, match=cause):
            values(file, heads=heads)
    torch.save(state | {"encoder.layers.0.self_attn.lora_A.weight": torch.ones(2, 24)}, file)
    with pytest.raises(ValueError, match="lora_A belongs to an attention layer"):
        values(file, heads=4)


@pytest.mark.parametrize("norm_first", [True, False])
@torch.no_grad()
def test_an_encoder_s_norm_is_folded_only_once_its_place_is_given(norm_first, tmp_path):
    first, second = (model := encoder(norm_first=norm_first)).layers
    for norm in (first.norm1, first.norm2, second.norm1, second.norm2):
        norm.weight.uniform_(0.5, 2)
    torch.save(model.state_dict(), tmp_path / "a.pt")
    with pytest.raises(ValueError, match="norm_first"):
        values(tmp_path / "a.pt", heads=4, fold_norm=True)
    pairs = (
        [(first, first.norm1), (second, second.norm1)] if norm_first else [(second, first.norm2)]
    )
    for layer, norm in pairs:
        layer.self_attn.in_proj_weight[:] = centred(layer.self_attn.in_proj_weight * norm.weight)
    torch.save(model.state_dict(), tmp_path / "folded.pt")
    found = values(tmp_path / "a.pt", heads=4, fold_norm=True, config={"norm_first": norm_first})
    assert found == pytest.approx(values(tmp_path / "folded.pt", heads=4), rel=1e-4)


def test_timm_s_layout_with_its_gain_and_its_config(tmp_path):
    torch.manual_seed(0)
    (q, k, v, o), (gain, norm) = torch.randn(4, 4, 6, 24), torch.rand(2, 24)
    state = {
        "blocks.0.attn.qkv.weight": torch.cat([q, k, v]).flatten(0, 1),
        "blocks.0.attn.proj.weight": o.flatten(0, 1).T.contiguous(),
        "blocks.0.ls1.gamma": gain.clone(),
        "blocks.0.norm1.weight": norm.clone(),
        "blocks.0.norm1.bias": torch.zeros(24),
    }
    save_file(state, tmp_path / "model.safetensors")
    with pytest.raises(ValueError, match="give --model-type"):  # Others have a qkv too.
        values(tmp_path, heads=4)
    config = {"architecture": "vit_tiny_patch16_224", "model_args": {"num_heads": 4}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert values(tmp_path)[0] == pytest.approx(spectra(q, k))
    assert values(tmp_path, circuit="ov", fold_norm=True)[0] == pytest.approx(
        spectra(o * gain, centred(v * norm)), rel=1e-4
    )


@pytest.mark.parametrize("keys", [4, 2])
def test_transformer_lens_s_layouts_show_their_heads(keys, tmp_path):
    torch.manual_seed(0)
    (q, o), (k, v), gain = torch.randn(2, 4, 5, 24), torch.randn(2, keys, 5, 24), torch.rand(24)
    hidden = "_" if keys < 4 else ""
    hooked = {"W_Q": q.mT, f"{hidden}W_K": k.mT, f"{hidden}W_V": v.mT, "W_O": o}
    hooked |= {name: torch.zeros(1) for name in ("b_Q", f"{hidden}b_K", "mask", "IGNORE")}
    state = {f"blocks.0.attn.{name}": each for name, each in hooked.items()}
    torch.save({"net": state | {"blocks.0.ln1.w": gain}}, tmp_path / "hooked.pt")
    bridge = {
        "q": q.flatten(0, 1),
        "k": k.flatten(0, 1),
        "v": v.flatten(0, 1),
        "o": o.flatten(0, 1).T,
    }
    state = {f"blocks.0.attn.{name}.weight": each for name, each in bridge.items()}
    torch.save(state | {"unembed.weight": torch.ones(2, 24)}, tmp_path / "bridge.pt")
    k, v = (each.repeat_interleave(4 // keys, dim=0) for each in (k, v))
    told = {"heads": 4, "config": {"num_key_value_heads": keys}}
    for name, options in (("hooked.pt", {}), ("bridge.pt", told)):
        assert values(tmp_path / name, **options)[0] == pytest.approx(spectra(q, k))
        assert values(tmp_path / name, circuit="ov", **options)[0] == pytest.approx(spectra(o, v))
    assert values(tmp_path / "hooked.pt", fold_norm=True)[0] == pytest.approx(
        spectra(q * gain, k * gain), rel=1e-4
    )
    with pytest.raises(ValueError, match="do not fit 2 query"):
        values(tmp_path / "hooked.pt", heads=2)


def test_clip_s_towers_keep_their_own_numbers_of_heads(tmp_path):
    (model := tiny("clip")).config.vision_config.num_attention_heads = 3
    model.save_pretrained(tmp_path)
    found = analyze_checkpoint(tmp_path)
    assert found.layer_name.values.tolist() == ["text 0", "text 1", "vision 0", "vision 1"]
    assert found.singular_values.count(["head", "mode"]).values.tolist() == [24] * 4
    assert found.effective_rank.count("head").values.tolist() == [4, 4, 3, 3]
    with pytest.raises(ValueError, match="own numbers of heads"):
        values(tmp_path, heads=4)
