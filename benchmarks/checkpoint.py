"""The analysis of a public model against the bare SVDs of its factors, and its memory over depth."""

import json
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from attnlaws import analyze_checkpoint
from attnlaws._readers.checkpoints import Checkpoint
from benchmarks.memory import peak_bytes
from benchmarks.timing import report, seconds

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def _peak(folder: str) -> float:
    analyze_checkpoint(folder)
    return peak_bytes()


def peak_at_depth(layers: int) -> float:
    """Return the peak memory for a Llama-like model with 8 MB of query and key weights a layer."""
    weights = np.random.default_rng(0).standard_normal((2, 1024, 1024), dtype=np.float32)
    names = [
        (f"layers.{i}.self_attn.{part}_proj.weight", j)
        for i in range(layers)
        for j, part in enumerate("qk")
    ]
    config = {"model_type": "llama", "num_hidden_layers": layers, "num_attention_heads": 16}
    with tempfile.TemporaryDirectory() as folder:
        save_file({name: weights[j] for name, j in names}, Path(folder, "model.safetensors"))
        Path(folder, "config.json").write_text(json.dumps(config))
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            return pool.submit(_peak, folder).result()


def main() -> None:
    from huggingface_hub import hf_hub_download

    shallow, deep = peak_at_depth(4), peak_at_depth(40)
    report("peak memory: 40 layers / 4 layers", deep / shallow, "<= 1.1", f"{deep / 1e6:.0f} MB")
    analyze_checkpoint(MODEL)  # Download, import and calibrate.
    folder = str(Path(hf_hub_download(MODEL, "config.json")).parent)
    factors = [f.T for layer in Checkpoint(folder).layers() for f in (*layer.queries, *layer.keys)]
    bare = seconds(lambda: [np.linalg.svd(f, full_matrices=False) for f in factors], 3)
    own = seconds(lambda: analyze_checkpoint(folder), 3)
    report("SmolLM2-135M: analysis / SVDs of its factors", own / bare, "<= 3", f"{own:.2f} s")
