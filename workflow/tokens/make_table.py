"""Writes distilgpt2.npy: 5,000 random rows of that model's token table, in 100 dimensions.

The rows are projected on the table's top principal axes, and scaled to a mean variance of 1.
The source is distilbert/distilgpt2 by Hugging Face, under the Apache 2.0 licence.
"""

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

ROWS, DIM = 5000, 100

weights = hf_hub_download("distilbert/distilgpt2", "model.safetensors")
with safe_open(weights, "np") as file:
    table = file.get_tensor("transformer.wte.weight").astype(float)
table -= table.mean(axis=0)
axes = np.linalg.eigh(table.T @ table)[1][:, ::-1][:, :DIM]
rows = table[np.random.default_rng(0).choice(len(table), ROWS, replace=False)] @ axes
np.save(Path(__file__).with_name("distilgpt2.npy"), (rows / rows.std()).astype(np.float16))
