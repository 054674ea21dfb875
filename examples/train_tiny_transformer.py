"""Trains a two-layer model of characters on Python's own manual, and saves it at log-spaced steps.

    python examples/train_tiny_transformer.py FOLDER [STEPS]

Its checkpoints have the layout of nanoGPT's.
"""

import sys
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import torch
from torch import Tensor, nn

DIM, HEADS, LAYERS, LENGTH, BATCH = 96, 4, 2, 48, 32


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(DIM), nn.LayerNorm(DIM)
        self.attn = nn.ModuleDict(
            {"c_attn": nn.Linear(DIM, 3 * DIM), "c_proj": nn.Linear(DIM, DIM)}
        )
        self.mlp = nn.Sequential(nn.Linear(DIM, 2 * DIM), nn.GELU(), nn.Linear(2 * DIM, DIM))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (
            self.attn["c_attn"](self.ln_1(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        )
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.attn["c_proj"](mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(self.ln_2(x))


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.wte, self.wpe = nn.Embedding(128, DIM), nn.Embedding(LENGTH, DIM)
        self.h = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(DIM), nn.Linear(DIM, 128))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.h(self.wte(tokens) + self.wpe.weight))


def main(folder: Path, steps: int) -> None:
    torch.manual_seed(0)
    words = " ".join(" ".join(topics.values()).split())
    windows = torch.tensor(list(words.encode("ascii", "ignore"))).unfold(0, LENGTH + 1, 1)
    model, saved = Model(), set(np.geomspace(1, steps, 24).round().astype(int).tolist())
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3, weight_decay=0.1)
    folder.mkdir(parents=True, exist_ok=True)
    for step in range(1, steps + 1):
        batch = windows[torch.randint(len(windows), (BATCH,))]
        loss = nn.functional.cross_entropy(model(batch[:, :-1]).mT, batch[:, 1:])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step in saved:
            sizes = {"n_embd": DIM, "n_head": HEADS, "n_layer": LAYERS}
            state = {"model": model.state_dict(), "model_args": sizes, "iter_num": step}
            torch.save(state, folder / f"step-{step}.pt")
            print(f"step {step}: loss {loss.item():.2f}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3000)
