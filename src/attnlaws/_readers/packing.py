"""The ways in which a layer's queries, keys, values and outputs are packed into tensors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from attnlaws._readers.weights import Weights


class Packed(NamedTuple):
    """A layer's linear maps by their names, with the sizes that the config states."""

    weights: Weights
    modules: list[str]
    heads: int
    key_heads: int
    width: int | None


def _in_heads(matrix: np.ndarray, count: int) -> np.ndarray:
    return matrix.reshape(count, -1, matrix.shape[1])


@dataclass(frozen=True)
class Separate:
    """Four matrices of shape (out, in), with one head after the other."""

    def heads(self, weights: Weights, modules: list[str]) -> int | None:
        """Return the number of heads, if the tensors show it."""
        return None

    def factors(self, layer: Packed, roles: str) -> list[np.ndarray]:
        """Return some of q, k, v and o, each with shape (heads, head size, model size)."""
        found = self._inputs(layer, roles.replace("o", ""))
        if "o" in roles:
            found["o"] = _in_heads(self._matrix(layer, layer.modules[-1]).T, layer.heads)
        return [found[role] for role in roles]

    def _matrix(self, layer: Packed, module: str) -> np.ndarray:
        return layer.weights.adapted(module, layer.weights.matrix(module))

    def _inputs(self, layer: Packed, roles: str) -> dict[str, np.ndarray]:
        return {
            role: _in_heads(
                self._matrix(layer, layer.modules["qkv".index(role)]),
                layer.heads if role == "q" else layer.key_heads,
            )
            for role in roles
        }


class Fused(Separate):
    """One matrix holds all queries, then all keys, then all values."""

    def _inputs(self, layer: Packed, roles: str) -> dict[str, np.ndarray]:
        heads, keys = layer.heads, layer.key_heads
        whole = _in_heads(self._matrix(layer, layer.modules[0]), heads + 2 * keys)
        return dict(zip("qkv", np.split(whole, [heads, heads + keys]), strict=True))


class FusedEitherWay(Fused):
    """GPT-2 stores (in, out), and nanoGPT under the same names (out, in)."""

    def _matrix(self, layer: Packed, module: str) -> np.ndarray:
        fused = layer.weights.matrix(layer.modules[0])
        stored = fused if module == layer.modules[0] else layer.weights.matrix(module)
        flipped = len(fused) == (layer.width or min(fused.shape))
        return layer.weights.adapted(module, stored.T if flipped else stored)


class FusedByKeyHead(Separate):
    """One matrix holds, for each key head in turn, the queries that use it, its key and its value.

    The query heads add up to the model's size, so the matrix shows how many key heads there are.
    """

    def _inputs(self, layer: Packed, roles: str) -> dict[str, np.ndarray]:
        whole = self._matrix(layer, layer.modules[0])
        dim = whole.shape[1]
        size = dim // layer.heads
        keys = (len(whole) - dim) // (2 * size)
        groups = whole.reshape(keys, layer.heads // keys + 2, size, dim)
        return {"q": groups[:, :-2].reshape(-1, size, dim), "k": groups[:, -2], "v": groups[:, -1]}


class HeadByHead(Separate):
    """Tensors of shape (heads, model size, head size); the output's has the last two swapped."""

    def heads(self, weights: Weights, modules: list[str]) -> int:
        return len(weights.tensor(modules[0], 3))

    def factors(self, layer: Packed, roles: str) -> list[np.ndarray]:
        stored = {
            role: layer.weights.tensor(layer.modules["qkvo".index(role)], 3) for role in roles
        }
        return [each if role == "o" else each.swapaxes(1, 2) for role, each in stored.items()]
