"""Public models on Python's manual: what predicts the harm of a cut, and what the analysis costs."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import torch
import transformers

from attnlaws import analyze_checkpoint
from attnlaws._analyses.checkpoint.seen.cuts import Task, divergences
from attnlaws._analyses.checkpoint.seen.inputs import Reader
from attnlaws._analyses.checkpoint.seen.modes import Modes, Moments
from attnlaws._analyses.checkpoint.seen.reading import harm_correlation
from attnlaws._analyses.checkpoint.seen.tap import Attention, Tapped
from attnlaws._readers.checkpoints import Checkpoint
from attnlaws._readers.locations import Location
from benchmarks.memory import peak_bytes
from benchmarks.timing import report

GPT = "distilbert/distilgpt2"
OTHERS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilbert-base-uncased")
TEXT = " ".join(" ".join(topics.values()).split())


def _modes_of_weights(checkpoint: Checkpoint, name: str) -> Modes:
    """They are the seen modes of white tokens: the rows of the identity, with both signs."""
    sides = (torch.tensor(side).mT[None] for side in checkpoint.layer(name)[:2])
    queries, keys = (torch.cat([side, -side], 2) for side in sides)
    (moments := Moments()).add(
        Attention(0, torch.empty(0), queries, keys, 1, torch.zeros(()), None)
    )
    return moments.modes()


def _cut_by_weights() -> tuple[np.ndarray, list[float]]:
    """Return each head's KL at rank 32, and the loss at 32 and 16, on the analysis's held-out text."""
    checkpoint = Checkpoint(Location(GPT), {})
    contexts = Reader(TEXT).contexts([checkpoint], 80, 80)
    model, batches = Tapped(checkpoint, 6), torch.from_numpy(contexts.ids[:16]).split(4)
    modes = [_modes_of_weights(checkpoint, name) for name in checkpoint.layers]
    harm, task = torch.zeros(6, 12), Task(model, contexts.own, None)

    def measure(attention: Attention) -> None:
        harm[attention.layer] += divergences(attention, modes[attention.layer])[:, 32] / 16

    for batch in batches:
        model.run(batch, measure)
    return harm.numpy(), [
        torch.cat([task.losses(ids, modes, torch.full((6, 12), rank)) for ids in batches])
        .mean()
        .item()
        for rank in (32, 16)
    ]


def table(seen: Any) -> None:
    raw, (harm, losses), half = analyze_checkpoint(GPT), _cut_by_weights(), seen.sel(rank=32)
    ranks, own = raw.effective_rank.values, half.cut_divergence.values
    rows = {
        "median effective rank": (np.median(ranks), seen.effective_rank.median()),
        "median KL at rank 32": (np.median(harm), np.median(own)),
        "its rank correlation with the spectrum": (
            harm_correlation(ranks, harm),
            harm_correlation(half.cut_variance.values, own),
        ),
        "loss at rank 32": (losses[0], seen.uniform_cut_loss.sel(share=0.5)),
        "loss at rank 16": (losses[1], seen.uniform_cut_loss.sel(share=0.25)),
    }
    print(f"distilgpt2, with the loss {seen.loss.item():.3f}: by the weights; as seen")
    for what, pair in rows.items():
        print(f"  {what:<42}" + "".join(f"{float(value):>9.3f}" for value in pair))
    ratios = np.quantile(own / half.cut_variance.values, [0.1, 0.5, 0.9]).round(2)
    print(f"  lower KL in {np.sum(own < harm)} of 72 heads; KL over the cut squares: {ratios}")


def prediction(name: str, seen: Any) -> None:
    correlations = [
        harm_correlation(at.cut_variance.values, at.cut_divergence.values)
        for at in (seen.sel(rank=rank) for rank in (32, 16, 8))
    ]
    detail = f"at 16 and 8: {correlations[1]:.2f}, {correlations[2]:.2f}"
    report(f"{name.split('/')[1]}: correlation at rank 32", correlations[0], ">= 0.6", detail)


def _usage(file: Path) -> tuple[float, float]:
    start = time.process_time()
    analyze_checkpoint(GPT, file)
    return time.process_time() - start, peak_bytes()


def cost() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT)
    ids = torch.tensor(tokenizer(TEXT[:60_000], verbose=False)["input_ids"][: 63 * 128])
    usages = []
    with tempfile.TemporaryDirectory() as folder:
        for text in (tokenizer.decode(ids), TEXT * 100):
            (file := Path(folder, "text.txt")).write_text(text, encoding="utf-8")
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
                usages.append(pool.submit(_usage, file).result())
    body, start = transformers.AutoModel.from_pretrained(GPT), time.process_time()
    with torch.no_grad():
        for batch in ids.view(-1, 128).split(4):
            body(batch, use_cache=False)
    forward, ((took, short), (_, long)) = time.process_time() - start, usages
    what = "all of the analysis of 8,064 tokens / a forward pass"
    report(what, took / forward, "<= 5", f"{took:.0f} s")
    report(
        "peak memory: 40 MB of text / 8,064 tokens", long / short, "<= 1.1", f"{long / 1e6:.0f} MB"
    )


def main() -> None:
    cost()
    table(analyze_checkpoint(GPT, TEXT))
    for name in OTHERS:
        prediction(name, analyze_checkpoint(name, TEXT))
