"""Pools new sequences as an analysis recommends. Each token is read once, or twice for a query."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attnlaws._analyses.embeddings.arrays import Listed, Padded, checked, spread
from attnlaws._analyses.embeddings.padding import doubt, oriented
from attnlaws._core.arrays import Real
from attnlaws._core.machine import check_room
from attnlaws._core.validation import brief
from attnlaws._models.pooling.embeddings.results import recommended_in, rules_of
from attnlaws._models.pooling.embeddings.rules import Rule, Tokens
from attnlaws._readers.results import read

#: A chunk has about this many values, or this many tokens if that is fewer.
_CHUNK_VALUES, _CHUNK_TOKENS = 2**22, 2**15
_NEEDS = {"inverse_frequency": "token ids", "query": "labels"}


class Pooled(NamedTuple):
    """The vectors, the pooling that gave them, and anything that looks wrong in the input."""

    vectors: Real
    pooling: str
    warning: str


def summary_in(path: Path) -> Path:
    """Return the result file that a path names, which may be its folder."""
    return path / "summary.nc" if path.is_dir() else path


def stored_result(path: Path) -> Mapping[str, Any]:
    """Return the variables of a stored analysis."""
    return read(summary_in(path)).arrays


def _chosen(found: Mapping[str, Any], pooling: Any) -> tuple[str, Rule]:
    if not {"recommended", "weights"} <= found.keys() or np.ndim(found["weights"]) != 1:
        raise ValueError("result must come from analyze_embeddings or `attnlaws embeddings`")
    rules = rules_of(found)
    name = recommended_in(found) if pooling is None else pooling
    name = name.strip().lower().replace("-", "_") if isinstance(name, str) else brief(name)
    if name in rules:
        return name, rules[name]
    if name in _NEEDS:
        raise ValueError(f"the result has no {name}, as its analysis had no {_NEEDS[name]}")
    raise ValueError(f"pooling is {brief(pooling)}; choose from {', '.join(rules)}")


def _chunks(count: int, length: int, dim: int) -> Iterator[slice]:
    step = max(min(_CHUNK_VALUES // dim, _CHUNK_TOKENS) // length, 1)
    return (slice(first, first + step) for first in range(0, count, step))


def _pool_block(x: Real, present: Any, ids: Any, rule: Rule) -> Real:
    weights = rule.weights(Tokens(present, ids, lambda query: x @ query.astype(x.dtype)))
    return (weights.astype(x.dtype)[:, None] @ x)[:, 0]


def _pool_padded(given: Padded, rule: Rule, vectors: Real) -> None:
    no_padding = np.ones((1, given.shape[1]), bool)
    for rows in _chunks(*given.shape):
        present = no_padding if given.mask is None else given.mask[rows]
        x = given.array[rows].astype(vectors.dtype, copy=False)
        ids = None if given.ids is None else given.ids[rows]
        vectors[rows] = _pool_block(x, present, ids, rule)
        if given.mask is not None and not np.isfinite(vectors[rows]).all():
            x = x.copy()  # What lies under the mask may be NaN, which no weight of 0 removes.
            x[~present] = 0
            vectors[rows] = _pool_block(x, present, ids, rule)


def _pool_parts(parts: list[Real], present: Any, ids: Any, rule: Rule) -> list[Real]:
    def dot(query: Real) -> Real:
        scores, own = np.zeros(present.shape), query.astype(parts[0].dtype)
        scores[present] = np.concatenate([part.dot(own) for part in parts])
        return scores

    weights = rule.weights(Tokens(present, spread(ids, present), dot)).astype(parts[0].dtype)
    return [w[: len(part)].dot(part) for w, part in zip(weights, parts, strict=True)]


def _pool_listed(given: Listed, rule: Rule, vectors: Real) -> None:
    first = 0
    for rows in _chunks(len(given.parts), int(given.lengths.mean()), given.shape[2]):
        lengths = given.lengths[rows]
        tokens = slice(first, first := first + lengths.sum())
        parts = [part.astype(vectors.dtype, copy=False) for part in given.parts[rows]]
        ids = None if given.ids is None else given.ids[tokens]
        vectors[rows] = _pool_parts(parts, np.arange(lengths.max()) < lengths[:, None], ids, rule)


def pool_arrays(
    found: Mapping[str, Any],
    pooling: Any,
    embeddings: Any,
    mask: Any = None,
    token_ids: Any = None,
    trusted_mask: bool = False,
) -> Pooled:
    """Pool by the named pooling of a result, or else by the recommended one."""
    (name, rule), given = _chosen(found, pooling), checked(embeddings, mask, token_ids)
    count, length, dim = given.shape
    if (analysed := int(found.get("dim", dim))) != dim:
        raise ValueError(
            f"the tokens have {dim} dimensions, but those of the result had {analysed}"
        )
    if name == "inverse_frequency" and given.ids is None:
        raise ValueError("inverse_frequency needs the token_ids of the new sequences")
    first = given.array if isinstance(given, Padded) else given.parts[0]
    kind = np.result_type(first.dtype, np.float32)
    check_room(f"pooling {count:,} sequences", 8.0 * (count + length) * dim + 80.0 * length)
    vectors, warning = np.empty((count, dim), kind), ""
    with np.errstate(invalid="ignore", over="ignore"):
        if isinstance(given, Padded):
            given, sense = oriented(given, trusted_mask)
            warning = doubt(given, sense)
            _pool_padded(given, rule, vectors)
        else:
            _pool_listed(given, rule, vectors)
    if not (finite := np.isfinite(vectors)).all():
        raise ValueError(f"embeddings are not finite in sequence {finite.all(axis=1).argmin()}")
    return Pooled(vectors, name, warning)
