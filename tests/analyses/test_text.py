"""A checkpoint with a text: as a command and a study, its figures, and what can go wrong."""

import json
import sys
import tracemalloc
from functools import partial

import pytest
import torch
from click.testing import CliRunner
from in_process import compute
from safetensors.torch import load_file, save_file
from tiny_models import language_model, save_with_tokenizer, tiny, tokenizer, words

from attnlaws import analyze_checkpoint, load, plot
from attnlaws._analyses.checkpoint.seen import analysis
from attnlaws._analyses.checkpoint.settings import CheckpointSettings
from attnlaws._cli import main
from attnlaws._readers import contexts

TEXT = words(1300)


@pytest.fixture
def model(tmp_path):
    return save_with_tokenizer(language_model("gpt2"), tmp_path / "model")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "text.txt").write_text(TEXT)
    return tmp_path / "text.txt"


def test_the_command_says_first_what_to_do(model, file, tmp_path):
    given = ["checkpoint", str(model), "--output", str(tmp_path / "out")]
    given += ["--text", str(file), "--tolerance", "0.3"]
    done = CliRunner().invoke(main, given, catch_exceptions=False)
    found = load(tmp_path / "out/summary.nc")
    assert found.equals(analyze_checkpoint(model, TEXT, 0.3))
    assert done.stdout.startswith(
        f"You can narrow the heads' queries and keys to {found.rank_needed.mean() / 6:.0%} of their "
        f"size, for a loss of {found.cut_loss:.3f} in place of {found.loss:.3f}"
    )
    assert "Warning" not in done.stderr
    assert "each head at the rank that it needs" in (tmp_path / "out/heads.csv").read_text()
    assert "needs rank" in (tmp_path / "out/spectra.csv").read_text()
    assert analyze_checkpoint(model, file, 1e-9).reading.item().startswith("Keep these heads")
    assert "add --text FILE" in analyze_checkpoint(model).reading.item().splitlines()[0]


def test_a_trainer_s_series_as_a_study_depends_on_its_text_and_tokenizer(file, tmp_path):
    tokenizer().save_pretrained(run := tmp_path / "run")
    paths = [str(run / f"checkpoint-{step}") for step in (20, 100)]
    for path, made in zip(paths, (tiny("gpt2"), language_model("gpt2")), strict=True):
        made.save_pretrained(path)
    problem = {"path": paths, "text": str(file)}
    assert {file, run / "tokenizer.json"} < set(CheckpointSettings(**problem).inputs())
    studies = {"a": {"model": "checkpoint", "problem": problem}}
    store = compute(json.dumps({"studies": studies}), tmp_path / "results")
    series, last = load(store.summary("a")), analyze_checkpoint(paths[1], file)
    assert (series.cut_divergence[1].values == last.cut_divergence.values).all()
    assert "At the last: You can narrow" in series.reading.item()
    assert "Median rank needed: 0 at step 20" in series.reading.item()
    assert "rank_needed" in store.table("a").read_text(encoding="utf-8").splitlines()[0]
    assert plot(series, "heads").axes[2].get_ylabel() == "loss on held-out text"
    changes = analyze_checkpoint(paths, file, baseline=paths[0])
    assert changes.rank_needed[0].sum() == 0 < changes.rank_needed[1].sum()
    assert plot(changes).axes[0].get_ylabel().startswith("seen")


def test_a_model_without_its_head_has_cuts_but_no_loss(tmp_path):
    found = analyze_checkpoint(save_with_tokenizer(tiny("bert"), tmp_path), TEXT, baseline=tmp_path)
    assert "loss" not in found and "no loss is measured" in found.reading.item()
    assert TEXT[:100] not in found.attrs["settings"]
    assert [len(plot(found, name).axes) for name in ("heads", "spectra")] == [6, 2]


def test_long_work_shows_progress_even_in_a_log(model, capsys, monkeypatch):
    real = analysis.tqdm
    monkeypatch.setattr(analysis, "tqdm", lambda *a, **k: real(*a, **k | {"delay": 0}))
    analyze_checkpoint(model, TEXT)
    assert "0/20" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text": words(300)}, "it has 300 tokens. Give at least 1,260"),
        ({"text": "missing.txt"}, "missing.txt: no such file"),
        ({"text": " "}, "text.*is empty"),
        ({"text": "other words " * 900}, "does not know 100% of the text's tokens"),
        ({"text": TEXT, "circuit": "ov"}, "only the circuit qk"),
        ({"text": TEXT, "tolerance": 0}, "tolerance"),
        ({"tolerance": 0.1}, "give a text too"),
        ({"text": TEXT, "config": {"vocab_size": 20}}, "has only 20"),
        ({"text": TEXT, "config": {"n_inner": 10**11}}, "GB of memory"),
        (
            {"text": TEXT, "config": {"n_inner": 7}},
            "mlp.c_fc.bias, which is missing or has another",
        ),
    ],
)
def test_what_cannot_be_used_is_named(model, options, cause):
    with pytest.raises(ValueError, match=cause):
        analyze_checkpoint(model, **options)


def test_a_model_that_cannot_be_run_is_refused(model, tmp_path):
    run = partial(analyze_checkpoint, text=TEXT)
    tiny("vit").save_pretrained(tmp_path / "vit")
    tiny("gpt2").save_pretrained(tmp_path / "bare")
    tiny("gpt2", n_head=2).save_pretrained(tmp_path / "other")
    for source, baseline, cause in (
        (tmp_path / "vit", None, "is no text model"),
        (tmp_path / "bare", None, "has no tokenizer"),
        (model, tmp_path / "other", "has no heads like"),
    ):
        with pytest.raises(ValueError, match=cause):
            run(source, baseline=baseline)
    with pytest.raises(ValueError, match="is not plain text"):
        run(model, text=model / "model.safetensors")
    weights = load_file(model / "model.safetensors")
    weights["transformer.h.0.mlp.c_fc.bias"][0] = torch.nan
    save_file(weights, model / "model.safetensors")
    with pytest.raises(ValueError, match="layer 1 gives numbers that are not finite"):
        run(model)


def test_a_missing_extra_says_how_to_get_it(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ValueError, match=r"attnlaws\[models\].*pip install"):
        analyze_checkpoint(model, TEXT)
    assert analyze_checkpoint(model).sizes["head"] == 4


def test_code_that_a_model_names_is_not_run(model):
    expected = analyze_checkpoint(model, TEXT)
    (model / "own.py").write_text(f"open({str(model / 'ran')!r}, 'w')")
    classes = {
        "AutoConfig": "own.A",
        "AutoModelForCausalLM": "own.B",
        "AutoTokenizer": ["own.C"] * 2,
    }
    for name in ("config.json", "tokenizer_config.json"):
        content = json.loads((model / name).read_text()) | {"auto_map": classes}
        (model / name).write_text(json.dumps(content | {"_attn_implementation_internal": "own"}))
    assert analyze_checkpoint(model, TEXT).equals(expected)
    assert not (model / "ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_long_file_is_cut_between_its_characters(encoding, file, monkeypatch):
    text = "é€ Ünïcödé’\n" * 3000 if encoding == "cp1252" else "é😀€ 注意力\n" * 3000
    mark = "\ufeff" if "16" in encoding else ""
    file.write_bytes((mark + text.replace("\n", "\r\n")).encode(encoding))
    assert contexts.read_text(file) == (text.strip(), [])
    for limit in range(20_000, 20_024, 2):
        monkeypatch.setattr(contexts, "MOST_BYTES", limit)
        start, notes = contexts.read_text(file)
        assert text.startswith(start) and len(start) > 5000 and "only the first" in notes[0]


def test_a_long_text_is_sampled_throughout_in_bounded_memory():
    text, own = "".join(f"w{number} " * 100_000 for number in range(10, 50)), tokenizer()
    tracemalloc.start()
    ids = contexts.contexts_of(text, own, 128, 10, 80).ids
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ids.shape == (80, 128) and len(set(ids[:, 1])) > 30
    assert peak < len(text) / 10
