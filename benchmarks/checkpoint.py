"""The analysis of a public model against the bare SVDs of its factors, and its memory over depth."""

import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from attnlaws import analyze_checkpoint
from attnlaws._readers.checkpoints import Checkpoint
from attnlaws._readers.locations import Location
from benchmarks.memory import peak_bytes
from benchmarks.timing import report, seconds

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def _usage(source: Any, baseline: str | None) -> tuple[float, float]:
    analyze_checkpoint(
        source[:1] if isinstance(source, list) else source
    )  # This calibrates the null.
    start = time.process_time()
    analyze_checkpoint(source, baseline=baseline)
    return peak_bytes(), time.process_time() - start


def usage(layers: int, series: int = 0, baseline: bool = False) -> tuple[float, float]:
    """Return peak bytes and seconds for a Llama-like model with 8 MB of queries and keys a layer."""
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
            return pool.submit(
                _usage, [folder] * series or folder, folder if baseline else None
            ).result()


def main() -> None:
    from huggingface_hub import hf_hub_download

    shallow, deep = usage(4)[0], usage(40)[0]
    report("peak memory: 40 layers / 4 layers", deep / shallow, "<= 1.1", f"{deep / 1e6:.0f} MB")
    ratio = usage(40, baseline=True)[0] / usage(4, baseline=True)[0]
    report("with a baseline: 40 layers / 4 layers", ratio, "<= 1.1")
    few, many = usage(4, 5), usage(4, 50)
    report("peak memory: 50 checkpoints / one", many[0] / shallow, "<= 1.1")
    report("time: 50 checkpoints / 5", many[1] / few[1], "<= 11", f"{many[1]:.1f} s")
    analyze_checkpoint(MODEL)  # Download, import and calibrate.
    folder = str(Path(hf_hub_download(MODEL, "config.json")).parent)
    model = Checkpoint(Location(folder), {})
    factors = [
        f.T for layer in map(model.layer, model.layers) for f in (*layer.queries, *layer.keys)
    ]
    bare = seconds(lambda: [np.linalg.svd(f, full_matrices=False) for f in factors], 3)
    own = seconds(lambda: analyze_checkpoint(folder), 3)
    report("SmolLM2-135M: analysis / SVDs of its factors", own / bare, "<= 3", f"{own:.2f} s")
