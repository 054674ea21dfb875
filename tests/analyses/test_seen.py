"""Heads as a text sees them, against what the models' own library computes."""

import numpy as np
import peft
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import sqrtm, svdvals
from tiny_models import (
    HEADLESS,
    MASKED,
    TINY,
    language_model,
    save_with_tokenizer,
    tokenizer,
    words,
)
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb

from attnlaws import analyze_checkpoint
from attnlaws._analyses.checkpoint.seen.modes import Moments
from attnlaws._analyses.checkpoint.seen.one_head import real_head
from attnlaws._analyses.checkpoint.seen.tap import Attention
from attnlaws._analyses.checkpoint.settings import CheckpointSettings
from attnlaws._analyses.checkpoint.sources import reads_text, sources
from attnlaws._readers.contexts import contexts_of

TEXT = words(1300)
IDS = torch.from_numpy(contexts_of(TEXT, tokenizer(), 128, 10, 80).ids)
HELD, FITTED = IDS[:2], IDS[2:]
# Gemma 2 bounds its scores, and Mistral has a window. These sizes make both matter.
CHANGES = {
    "gemma2": {"attn_logit_softcapping": 1.0, "query_pre_attn_scalar": 4},
    "gemma3_text": {"query_pre_attn_scalar": 4},
    "gemma3": {"text_config": TINY["gemma3_text"] | {"query_pre_attn_scalar": 4}},
    "mistral": {"sliding_window": 5},
    "clip_text_model": {"max_position_embeddings": 130},
    "clip": {"text_config": TINY["clip_text_model"] | {"max_position_embeddings": 130}},
}


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


def own_loss(model, kind="gpt2"):
    ids, labels = HELD.clone(), torch.full_like(HELD, -100)
    asked = slice(1, -1, 7 if kind in MASKED else 1)
    labels[:, asked] = HELD[:, asked]
    if kind in MASKED:
        ids[:, asked] = tokenizer().mask_token_id
    return model(input_ids=ids, labels=labels).loss.item()


def attentions(model, ids=HELD):
    return torch.stack(model(input_ids=ids, output_attentions=True).attentions).double()


def divergence(whole, cut):
    return (torch.xlogy(whole, whole) - torch.xlogy(whole, cut)).sum(-1).mean((1, 3)).numpy()


def head_of(folder, layer, head, **sizes):
    (source,) = sources(str(folder), CheckpointSettings(path=str(folder), text=TEXT))
    return real_head(source, layer, head, TEXT, **sizes)


@pytest.mark.parametrize("kind", [kind for kind in TINY if reads_text(kind.split()[0])])
def test_each_family_runs_as_in_its_own_library(kind, tmp_path):
    model, family = language_model(kind, **CHANGES.get(kind, {})), kind.split()[0]
    found = analyze_checkpoint(save_with_tokenizer(model, tmp_path), TEXT)
    assert found.cut_divergence.dims == ("layer", "head", "rank")
    assert found.rank_needed.shape == (2, 4) and found.rank_needed.max() > 0
    if family in HEADLESS:
        assert "loss" not in found
    else:
        assert found.loss == pytest.approx(own_loss(model, family), rel=1e-5)
    body = model.encoder if family == "t5" else model.text_model if family == "clip" else model
    own = attentions(body)
    # Without any mode, a row is left with its mask and any bias of the positions.
    if family not in ("t5", "mpnet") and kind != "falcon alibi":
        uniform = (own > 0) / (own > 0).sum(-1, keepdim=True)
        expected = divergence(own, uniform)
        assert found.cut_divergence.sel(rank=0).values == pytest.approx(expected, rel=1e-3)
    else:
        run = own[1, 0, 2, 4:13, 4:13]
        real = head_of(tmp_path, 1, 2, tokens=9, count=130).attention()[0]
        assert real == pytest.approx((run / run.sum(-1, keepdim=True)).numpy(), abs=1e-5)


def test_the_projections_fold_into_weights_that_have_the_measured_harm_and_loss(tmp_path):
    model = language_model("gpt2")
    found = analyze_checkpoint(save_with_tokenizer(model, tmp_path), TEXT, tolerance=0.3)
    needed = found.rank_needed.values
    assert needed.min() < needed.max() < 6
    assert (found.cut_divergence.sel(rank=found.rank_needed) < 0.3).all()
    assert (found.cut_divergence.where(found["rank"] < found.rank_needed, 1) >= 0.3).all()

    def cut_to(ranks):
        cut = language_model("gpt2")
        for (layer, head), rank in np.ndenumerate(ranks):
            fused = cut.transformer.h[layer].attn.c_attn
            for side, name in enumerate(("query_projection", "key_projection")):
                kept = torch.tensor(found[name][layer, head].values) * (torch.arange(6) < rank)
                for tensor in (fused.weight, fused.bias):
                    own = tensor.unflatten(-1, (3, 4, 6))[..., side, head, :]
                    own[:] = own @ kept
        return cut

    assert found.cut_loss == pytest.approx(own_loss(cut_to(needed)), rel=1e-5)
    half = own_loss(cut_to(np.full((2, 4), 3)))
    assert found.uniform_cut_loss.sel(share=0.5) == pytest.approx(half, rel=1e-5)
    for layer, rank in ((0, 1), (1, 4)):
        ranks = np.full((2, 4), 6)
        ranks[layer] = rank
        expected = divergence(attentions(model), attentions(cut_to(ranks)))[layer]
        assert found.cut_divergence.sel(layer=layer, rank=rank).values == pytest.approx(
            expected, rel=1e-3
        )


def rotated(model, module):
    """Return a module's queries and keys for layer 1's inputs, as (heads, contexts, T, size)."""
    hidden = model(FITTED, output_hidden_states=True).hidden_states[1]
    tokens = model.model.layers[1].input_layernorm(hidden)
    sides = (
        f(tokens).unflatten(-1, (-1, 10)).transpose(1, 2) for f in (module.q_proj, module.k_proj)
    )
    turned = apply_rotary_pos_emb(*sides, *model.model.rotary_emb(tokens, torch.arange(128)[None]))
    return [side.transpose(0, 1).double().numpy() for side in turned]


def seen(queries, keys):
    keys = keys - keys.mean(1, keepdims=True)
    left, right = (side.reshape(-1, side.shape[-1]) for side in (queries, keys))
    return svdvals(sqrtm(left.T @ left) @ sqrtm(right.T @ right)) / len(left) / 10**0.5


def test_the_spectrum_is_that_of_rotated_queries_and_their_group_s_keys(tmp_path):
    model = language_model("llama", attention_bias=True)
    found = analyze_checkpoint(save_with_tokenizer(model, tmp_path), TEXT)
    queries, keys = rotated(model, model.model.layers[1].self_attn)
    expected = np.array([seen(queries[head], keys[head // 2]) for head in range(4)])
    assert found.singular_values[1].values == pytest.approx(expected, rel=1e-4)
    assert found.cut_variance.sel(layer=1, rank=3).values == pytest.approx(
        (expected[:, 3:] ** 2).sum(1), rel=1e-4
    )
    assert "rotary" in found.reading.item() and "key cache" in found.reading.item()


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(0, 8))
def test_the_modes_add_up_to_the_scores_and_ignore_a_head_s_choice_of_axes(seed, size, rank):
    torch.manual_seed(seed)
    queries, keys = torch.randn(2, 3, 2, 20, size) + 1
    queries = queries * (torch.arange(size) < rank)
    change = torch.linalg.qr(torch.randn(size, size))[0] * (0.5 + torch.rand(size))
    spectra = []
    for left, right in ((queries, keys), (queries @ change, keys @ change.inverse().T + 3)):
        attention = Attention(0, torch.empty(0), left, right, 0.5, torch.zeros(()), None)
        (moments := Moments()).add(attention)
        rows, columns = (modes := moments.modes()).coordinates(attention)
        shares = (rows @ columns.mT).softmax(-1)
        # The floor under directions that no query takes costs float32 some of its digits.
        assert torch.allclose(shares, attention.scores().softmax(-1), atol=1e-2)
        spectra.append(modes.values)
    assert torch.allclose(*spectra, atol=1e-5)


def test_a_head_needs_the_rank_that_it_was_given_and_a_dead_head_none(tmp_path):
    model = language_model("gpt2")
    fused = model.transformer.h[0].attn.c_attn
    for tensor in (fused.weight, fused.bias):
        sides = tensor.unflatten(-1, (3, 4, 6))
        sides[..., 0, 0, :] = sides[..., 0, 1, 2:] = sides[..., 1, 2, 3:] = 0
    found = analyze_checkpoint(save_with_tokenizer(model, tmp_path), TEXT, tolerance=1e-5)
    assert found.rank_needed[0].values.tolist() == [0, 2, 3, 6]


def test_a_change_is_seen_on_the_model_s_own_tokens(tmp_path):
    base, model = language_model("llama"), language_model("llama")
    base.save_pretrained(tmp_path / "base")
    for layer in model.model.layers:
        layer.self_attn.k_proj.weight[10:] += torch.randn(10, 24) / 4
        layer.self_attn.q_proj.weight[30:] += torch.randn(10, 24) / 4
    tuned = save_with_tokenizer(model, tmp_path / "tuned")
    found = analyze_checkpoint(tuned, TEXT, baseline=tmp_path / "base")
    assert (found.rank_needed > 0).values.tolist() == [[False, False, True, True]] * 2
    assert not found.singular_values[:, :2].any()
    back = divergence(attentions(model), attentions(base))[0]
    assert found.cut_divergence.sel(layer=0, rank=0).values == pytest.approx(
        back, rel=1e-3, abs=1e-6
    )
    (q, k), (q_0, k_0) = (rotated(model, each.model.layers[1].self_attn) for each in (model, base))
    expected = seen(np.concatenate([q[3], q_0[3]], -1), np.concatenate([k[1], -k_0[1]], -1))
    assert found.singular_values[1, 3].values == pytest.approx(expected, rel=1e-3)
    assert found.relative_change[1, 3] == pytest.approx(
        np.linalg.norm(expected) / np.linalg.norm(seen(q_0[3], k_0[1])), rel=1e-4
    )
    undone = analyze_checkpoint(tuned, TEXT, 100, baseline=tmp_path / "base")
    assert undone.cut_loss == pytest.approx(own_loss(base), rel=1e-5)
    assert undone.reading.item().startswith("Every head could go back")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("gpt2", {"target_modules": ["c_attn", "c_proj", "c_fc"], "fan_in_fan_out": True}),
        ("llama", {"target_modules": "all-linear", "modules_to_save": ["lm_head", "norm"]}),
    ],
)
def test_an_adapter_and_a_training_state_run_as_the_merged_model(kind, options, tmp_path):
    model = language_model(kind)
    model.name_or_path = str(save_with_tokenizer(model, tmp_path / "base"))
    tuned = peft.get_peft_model(model, peft.LoraConfig(r=2, lora_alpha=4, **options))
    for weight in (weight for weight in tuned.parameters() if weight.requires_grad):
        weight += torch.randn_like(weight) / 5
    tuned.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    state = {f"net.{name}": each for name, each in tuned.merge_and_unload().state_dict().items()}
    torch.save({"state_dict": state}, tmp_path / "base/last.ckpt")
    for source in ("adapter", "base/last.ckpt"):
        found = analyze_checkpoint(tmp_path / source, TEXT)
        assert found.loss == pytest.approx(own_loss(model), rel=1e-5)


@pytest.mark.parametrize("kind", ["gpt2", "opt"])
def test_a_real_head_s_weights_and_tokens_give_its_attention(kind, tmp_path):
    model = language_model(kind)
    for name, weight in model.named_parameters():
        if name.endswith(("c_attn.bias", "proj.bias")):
            weight.zero_()
    real = head_of(save_with_tokenizer(model, tmp_path), 1, 2, tokens=9, count=30)
    assert (
        real.sequences.shape == (30, 9, 24)
        and real.context.tolist() == [0] * 13 + [1] * 13 + [2] * 4
    )
    scores = real.scale * (real.sequences @ real.queries.T) @ (real.sequences @ real.keys.T).mT
    assert np.where(np.tri(9), scores, -np.inf) == pytest.approx(real.logits, abs=1e-4)
    run = attentions(model)[1, 0, 2, 13:22, 13:22]
    assert real.attention()[1] == pytest.approx((run / run.sum(-1, keepdim=True)).numpy(), abs=1e-5)
