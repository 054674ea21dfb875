import numpy as np
import pytest
import torch
from click.testing import CliRunner
from problems import pooling, prefix
from safetensors.numpy import save_file

from attnlaws import analyze_embeddings, load
from attnlaws._analyses.embeddings.analysis import analyse
from attnlaws._analyses.embeddings.settings import EmbeddingSettings
from attnlaws._cli import main
from attnlaws._models.pooling.data import draw_data
from attnlaws._models.pooling.theory import limit_weights


def embedded(dim=60, **changes):
    problem = pooling(dim, **{"vocabulary": 2000, "samples": 2400, "pooling": "optimal"} | changes)
    data = draw_data(problem, 0)
    return data.embeddings[data.sequences.tokens], data.sequences.labels, limit_weights(problem)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"dim": 600, "vocabulary": 1200},
        {"table": "iid", "positions": prefix(5, 0.5)},
        {"positions": {"kind": "markov", "correlation": 0.6}},
        {"positions": {"kind": "markov", "correlation": -0.6}},
    ],
)
def test_estimated_weights_are_the_optimal_ones(changes):
    x, _, best = embedded(**changes)
    found = analyze_embeddings(x).weights.values
    assert abs(found @ best) / np.linalg.norm(found) / np.linalg.norm(best) >= 0.99


def test_early_signal_ranks_the_poolings_on_held_out_sequences():
    x, labels, _ = embedded()
    result = analyze_embeddings(x, labels=labels)
    assert result.recommended == "estimated"
    for scores in (result.held_out_gain, result.held_out_accuracy):
        assert (
            scores.sel(pooling="estimated")
            > scores.sel(pooling="harmonic")
            > scores.sel(pooling="mean")
        )


@pytest.mark.parametrize("changes", [{"positions": prefix(10, 0.5)}, {"signal": 0}])
@pytest.mark.parametrize("labelled", [False, True])
def test_it_says_so_when_mean_pooling_is_as_good(changes, labelled):
    x, labels, _ = embedded(**changes)
    assert (
        "Mean pooling is as good"
        in analyze_embeddings(x, labels=labels if labelled else None).reading.item()
    )


def test_junk_under_the_mask_and_the_side_of_the_padding_change_nothing():
    x, labels, _ = embedded(samples=400)
    lengths = np.random.default_rng(0).integers(1, 11, len(x))
    mask = np.arange(10) < lengths[:, None]
    expected = analyze_embeddings(x * mask[..., None], mask, labels)
    junk = np.where(mask[..., None], x, np.nan)
    assert analyze_embeddings(junk, mask.astype(int), labels).identical(expected)
    left = [
        np.array([np.roll(row, -n, axis=0) for row, n in zip(a, lengths, strict=True)])
        for a in (junk, mask)
    ]
    assert analyze_embeddings(*left, labels).identical(expected)


def test_a_constant_of_each_position_changes_nothing():
    x = embedded(samples=400)[0].astype(float)
    sink = x + 1000 * np.eye(10, 60)
    assert analyze_embeddings(sink).weights.values == pytest.approx(
        analyze_embeddings(x).weights.values
    )


def test_real_hidden_states_do_not_collapse_on_the_first_token(needs_hub):
    import pydoc_data.topics

    import torch
    from transformers import AutoModel, AutoTokenizer

    needs_hub(name := "distilbert/distilgpt2")
    text = " ".join(" ".join(pydoc_data.topics.topics.values()).split())[:40_000]
    tokens = torch.tensor(AutoTokenizer.from_pretrained(name)(text)["input_ids"][: 200 * 24]).view(
        200, 24
    )
    with torch.no_grad():
        states = AutoModel.from_pretrained(name)(tokens, output_hidden_states=True).hidden_states[3]
    uncentred = torch.linalg.eigh(torch.einsum("nsd,ntd->st", states, states))[1][:, -1]
    weights = analyze_embeddings(states).weights.values
    assert uncentred[0] ** 2 > 0.9
    assert weights[0] ** 2 / (weights @ weights) < 2 / 24


X = np.random.default_rng(0).standard_normal((24, 3, 2)).astype(np.float32)
MASK = np.ones((24, 3), np.int64)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((X[0],), r"shape \(sequences, positions, d\)"),
        ((X[:5],), "at least 20 sequences"),
        ((X, MASK[:, :2]), r"mask must have shape \(24, 3\)"),
        ((X, -1e4 * MASK), "1 for a token"),
        ((X, MASK * (np.arange(24) != 7)[:, None]), "sequence 7 without a token"),
        (
            (np.where(np.arange(24)[:, None, None] == 4, np.inf, X),),
            "not finite at sequence 4, position 0",
        ),
        ((X, None, np.zeros(24)), "1 classes"),
        ((X, None, X[:, 0, 0]), "must be classes"),
        ((0 * X,), "nothing to pool"),
        (([[[1.0]], [[1.0], [2.0]]],), "at least 20 sequences"),
        ((np.broadcast_to(0.0, (20, 5000, 2)),), "limit is 2,048"),
    ],
)
def test_bad_arrays_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        analyze_embeddings(*arguments)


@pytest.fixture(params=["npy", "npz", "safetensors"])
def file(request, tmp_path):
    path, arrays = (
        tmp_path / f"states.{request.param}",
        {"hidden_states": X, "attention_mask": MASK},
    )
    savers = {
        "npy": lambda: np.save(path, X),
        "npz": lambda: np.savez(path, **arrays),
        "safetensors": lambda: save_file(arrays, path),
    }
    savers[request.param]()
    return path


def test_the_command_reads_each_format(file, tmp_path):
    labels = np.array(["cat", "dog"] * 12)
    np.save(tmp_path / "labels.npy", labels)
    words = ["embeddings", file, "--labels", tmp_path / "labels.npy", "--output", tmp_path / "out"]
    output = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False).stdout
    assert "Held-out accuracy" in output
    assert load(tmp_path / "out/summary.nc").equals(analyze_embeddings(X, None, labels))
    assert (tmp_path / "out/weights.pdf").exists()


def test_damaged_files_give_a_result_or_a_clear_error(file, damaged):
    assert damaged(file, lambda: analyse(EmbeddingSettings(path=str(file)))) > 15


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    with pytest.raises(ValueError, match="plain arrays"):
        analyse(EmbeddingSettings(path=str(tmp_path / "objects.npy")))


def decoder_states(count=400):
    """Sequences of 3 to 12 tokens, whose class shows in the last."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=count)
    states = [5 + rng.standard_normal((length, 16)) for length in rng.integers(3, 13, count)]
    for state, label in zip(states, labels, strict=True):
        state[-2:, 0] += np.array([1.0, 3]) * (2 * label - 1)
    return states, labels


def test_a_decoder_s_last_token_is_found_in_a_list_and_under_a_mask(tmp_path):
    states, labels = decoder_states()
    result = analyze_embeddings(states, labels=labels)
    accuracy = result.held_out_accuracy.to_series()
    assert result.recommended == "last"
    assert accuracy["first"] < 0.6 < accuracy["mean"] < 0.98 < accuracy["last"]
    assert result.weights_from_end[:2].sum() > 0.6 > result.weights[:2].sum()
    # Without labels the gains are about 1.5 and 1.35, which 400 sequences cannot tell apart.
    assert analyze_embeddings(decoder_states(4000)[0]).recommended == "from_end"

    left = np.array([np.pad(state, ((12 - len(state), 0), (0, 0))) for state in states])
    assert analyze_embeddings(left, left[..., 0] != 0, labels).equals(result)
    torch.save(
        {"hidden_states": [*map(torch.tensor, states)], "labels": labels.tolist()},
        tmp_path / "a.pt",
    )
    np.savez(tmp_path / "a.npz", *states, labels=labels)
    for name in ("a.pt", "a.npz"):
        found = analyse(EmbeddingSettings(path=str(tmp_path / name))).arrays
        assert found["held_out_accuracy"].tolist() == accuracy.tolist()
    with pytest.raises(ValueError, match="sequence 1 has the shape"):
        analyze_embeddings([states[0], states[1][:, :3]])


@pytest.mark.parametrize(("side", "pad"), [("end", 0), ("end", 0.7), ("start", 0.7)])
def test_padding_without_a_mask_is_warned_of(side, pad):
    widths = [(0, 12 - len(state))[:: 1 if side == "end" else -1] for state in decoder_states()[0]]
    padded = [
        np.pad(s, (w, (0, 0)), constant_values=pad)
        for s, w in zip(decoder_states()[0], widths, strict=True)
    ]
    with pytest.warns(UserWarning, match=f"rows at the {side} of"):
        assert "give a mask" in analyze_embeddings(padded).reading.item()
    assert "warning" not in analyze_embeddings(embedded(samples=100)[0])


def test_numpy_s_arrays_in_a_torch_file_are_read(tmp_path):
    states, labels = decoder_states()
    padded = np.array([np.pad(state, ((0, 12 - len(state)), (0, 0))) for state in states])
    wanted = analyze_embeddings(states, labels=labels).held_out_accuracy.values.tolist()
    for content in (
        {"embeddings": states, "labels": list(labels)},
        {
            "embeddings": np.asfortranarray(padded),
            "mask": padded[..., 0] != 0,
            "labels": labels.astype(str),
        },
    ):
        torch.save(content, tmp_path / "a.pt")
        found = analyse(EmbeddingSettings(path=str(tmp_path / "a.pt"))).arrays
        assert found["held_out_accuracy"].tolist() == wanted


def test_accuracy_is_that_of_the_vectors_that_a_user_would_pool():
    """The class sets the length, and the tokens drift with their position."""
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    states = [np.arange(n)[:, None] + rng.standard_normal((n, 4)) for n in 4 + 6 * labels]
    assert analyze_embeddings(states, labels=labels).held_out_accuracy.sel(pooling="mean") == 1
