"""A real head as a problem, a command and a study."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from in_process import compute
from tiny_models import language_model, save_with_tokenizer, words

from attnlaws import draw, head_problem, load, plot, predict
from attnlaws._analyses.head.choice import posed_head
from attnlaws._analyses.head.needs import crossing
from attnlaws._analyses.head.posing import divergences, pose, problem_of
from attnlaws._analyses.head.settings import HeadChoice, HeadSettings
from attnlaws._cli import main

TEXT = words(2600)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_with_tokenizer(language_model("gpt2"), tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def posed(model):
    return posed_head(HeadChoice(path=str(model), layer=1, head=2, text=TEXT), {}, 1000)[0]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "text.txt").write_text(TEXT)
    return tmp_path / "text.txt"


def test_the_labels_are_the_head_s_own_weights_on_its_centred_tokens(model, posed, tmp_path):
    problem = head_problem(model, 1, 2, TEXT, folder=tmp_path, noise=0, mask="strict")
    assert (problem.dim, problem.tokens, problem.student.width) == (24, 8, 6)
    assert (problem.loss, problem.head, problem.inputs.kind) == (
        "cross_entropy",
        "untied",
        "sequences",
    )
    data, raw = draw(problem), posed.real.sequences
    assert np.trace(data.covariance) == pytest.approx(24)
    x = data.tokens.values * np.sqrt(raw.reshape(-1, 24).var(axis=0).mean())
    weights = language_model("gpt2").transformer.h[1].attn.c_attn.weight.detach().numpy()
    scores = torch.tensor((x @ weights[:, 12:18]) @ (x @ weights[:, 36:42]).mT / 6**0.5)
    expected = scores.masked_fill(torch.ones(8, 8).triu().bool(), -torch.inf).softmax(-1)
    assert data.labels.values[:, 1:] == pytest.approx(expected[:, 1:].numpy(), abs=1e-4)


def test_dim_keeps_the_top_principal_axes(posed):
    variances, axes = np.linalg.eigh(np.cov(posed.sequences.reshape(-1, 24).T))
    cut, top = pose(posed.real, 10), posed.sequences @ axes[:, -10:] @ axes[:, -10:].T
    kept = np.diag(variances[:-11:-1] / variances[-10:].mean())
    assert np.cov(cut.sequences.reshape(-1, 10).T, bias=True) == pytest.approx(kept, abs=1e-4)
    logits = cut.sequences @ cut.target @ cut.sequences.mT / 10**0.5
    assert logits == pytest.approx(top @ posed.target @ top.mT / 24**0.5, abs=1e-3)


def test_no_context_gives_both_training_and_test_sequences(posed, tmp_path):
    inputs, context = problem_of(posed, tmp_path, {}).inputs, posed.real.context
    assert inputs.training_count() + inputs.held_out == context.size == 20 * 15
    assert context[: inputs.training_count()].max() < context[-inputs.held_out :].min() == 16


def test_the_distance_from_real_attention_is_its_kl(posed, tmp_path):
    problem = problem_of(posed, tmp_path, {"mask": "strict"})
    own = posed.sequences @ posed.target @ posed.sequences.mT / 24**0.5
    rows = [torch.tensor(np.array([posed.real.logits, own])[:, :, a, :a]) for a in range(2, 8)]
    logs = [row.log_softmax(-1) for row in rows]
    label = np.mean([(real.exp() * (real - ours)).sum(-1).mean() for real, ours in logs])
    uniform = np.mean([(p.exp() * p).sum(-1).mean() + np.log(p.shape[-1]) for p, _ in logs])
    assert divergences(posed, problem) == pytest.approx((label, uniform), rel=1e-4)


def test_heads_of_a_layer_share_a_file_and_nothing_is_replaced(model, file, tmp_path):
    folder = tmp_path / "arrays"
    first, again, other = (head_problem(model, 1, h, file, folder=folder) for h in (0, 0, 1))
    assert first == again != other and len([*folder.iterdir()]) == 3
    (target := Path(first.target.path)).write_text("mine")
    with pytest.raises(ValueError, match=f"would replace .*{target.name}"):
        head_problem(model, 1, 0, file, folder=folder)
    assert target.read_text() == "mine"


def test_the_mask_follows_the_model_and_rotation_is_named(model, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert head_problem(model, 0, 0, TEXT).mask == "strict"
    assert head_problem(model, 0, 0, TEXT, tokens=2).mask == "causal"
    encoder = save_with_tokenizer(language_model("bert"), tmp_path / "bert")
    problem = head_problem(encoder, 0, 1, TEXT, tokens=4, dim=12, samples_per_dim=6, loss="squared")
    assert (problem.mask, problem.loss, problem.sample_ratio) == ("none", "squared", 0.5)
    with pytest.warns(UserWarning, match="rotary"):
        head_problem(save_with_tokenizer(language_model("llama"), tmp_path / "llama"), 0, 1, TEXT)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"layer": 2}, "has the layers 0 to 1, not 2"),
        ({"head": 4}, "has the heads 0 to 3, not 4"),
        ({"dim": 25}, "dim of at most 24"),
        ({"tokens": 10**9}, "tokens.*limit"),
        ({"nosie": 1}, "nosie"),
        ({"text": words(300)}, "text is too short"),
        ({"text": "missing.txt"}, "no such file"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(changes, cause, model, tmp_path):
    with pytest.raises(ValueError, match=cause):
        head_problem(model, **{"layer": 0, "head": 0, "text": TEXT} | changes, folder=tmp_path)
    assert not [*tmp_path.iterdir()]


def test_the_crossing_of_a_power_law():
    counts = np.array([10, 100, 1000, 10_000])
    errors = np.array([1, np.nan, 0.01, 0.001])
    assert crossing(counts, errors, 0.05) == 200
    assert crossing(counts, errors, 2) == 10
    assert np.isnan([crossing(counts, errors, 1e-4), crossing(counts, errors * np.nan, 1)]).all()


def test_the_command_and_a_study_give_the_three_rungs(model, file, tmp_path):
    keys = {"layer": 1, "head": 2, "text": str(file), "tokens": 4, "dim": 16, "mask": "strict"}
    flags = [part for key, value in keys.items() for part in (f"--{key}", str(value))]
    flags = ["head", str(model), *flags, "--output", str(tmp_path / "out"), "--sequences", "400"]
    done = CliRunner().invoke(main, [*flags, "--sequences", "100"], catch_exceptions=False)
    found = load(tmp_path / "out/summary.nc")
    assert done.stdout.startswith("It takes") and "Warning" not in done.stderr
    assert found.converged.all() and found.test_error.shape == (3, 2)
    assert len(np.unique(found.test_error)) == 6
    assert "training on the real sequences" in (tmp_path / "out/rungs.csv").read_text()
    assert plot(found).axes[1].get_ylabel() == "matrix error"

    problem = head_problem(model, **keys, folder=tmp_path)
    needed = predict(problem.replace(sample_ratio=found.sequences_needed.item() / 16**2))
    # The curve is interpolated between sizes that are a factor 3 or 4 apart.
    assert needed.matrix_error == pytest.approx(0.1 * found.target_power.item(), rel=0.15)

    keys |= {"path": str(model), "sequences": 100}
    assert file in HeadSettings(**keys).inputs()
    store = compute(json.dumps({"studies": {"a": {"model": "head", "problem": keys}}}), tmp_path)
    assert load(store.summary("a")).test_error[:, 0].equals(found.test_error[:, 0])
    assert len(store.table("a").read_text(encoding="utf-8").splitlines()) == 4
    refused = CliRunner().invoke(main, [*flags, "--sequences", "5000"])
    assert "the text gives only 480" in refused.stderr
