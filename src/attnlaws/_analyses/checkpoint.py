"""The spectrum of every attention head's query–key map, against a random one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from attnlaws import _files as files
from attnlaws._arrays import Real
from attnlaws._readers.checkpoints import Checkpoint, Layer
from attnlaws._rmt.null import LEVEL, Kind, calibrated

CONVENTIONS = "raw weights; no bias, no 1/√(head size), no norm folded in, rotary offset 0"
#: One head: its singular values, and the null that applies with its factors' shape.
_Head = tuple[Real, Kind, int, int]


def _heads(layer: Layer) -> Iterator[_Head]:
    """QKᵀ has the singular values of R_Q R_Kᵀ, from the QR decompositions of its thin factors."""
    heads, size, dim = layer.queries.shape
    group = heads // len(layer.keys)
    for index, keys in enumerate(layer.keys):
        right: Any = np.linalg.qr(keys.T.astype(float), mode="r")
        for queries in layer.queries[index * group : (index + 1) * group]:
            left: Any = np.linalg.qr(queries.T.astype(float), mode="r")
            kind: Kind = "tied" if np.array_equal(queries, keys) else "independent"
            yield np.linalg.svd(left @ right.T, compute_uv=False), kind, dim, size


def _own_head(path: Path) -> _Head:
    if not path.is_file():
        raise ValueError(f"cannot read {path}: no such file")
    record, settings = files.read(path)
    if "weights" in settings:  # A run's result names the file with its matrix.
        record, settings = files.read(path.parents[1] / "weights" / Path(settings["weights"]).name)
    if "matrix" not in record:
        raise ValueError(
            f"{path} holds no trained matrix; use a file in results/runs or results/weights"
        )
    problem, dim = settings["problem"], len(record["matrix"])
    values = np.linalg.svd(record["matrix"].astype(float), compute_uv=False)
    values[record.get("rank", round(record.get("rank_fraction", 1) * dim)) :] = 0
    if problem["parametrization"] == "direct":
        return values, "symmetric", dim, dim
    size = round(problem["width_ratio"] * dim)
    return values[:size], "tied", dim, size


def _effective_rank(values: Real) -> float:
    shares = values[values > 0] / max(values.sum(), 1e-300)
    return float(np.exp(-shares @ np.log(shares))) if shares.size else 0.0


def analyse(source: str) -> tuple[files.Table, dict[str, Any]]:
    """Return the results and their settings."""
    if source.lower().endswith(".nc"):
        architecture, layers = "attnlaws", {"0": [_own_head(Path(source).expanduser().resolve())]}
    else:
        checkpoint = Checkpoint(source)
        progress = tqdm(
            checkpoint.layers(), "Reading", unit=" layers", delay=2, disable=None, leave=False
        )
        architecture, layers = checkpoint.model_type, {x.name: list(_heads(x)) for x in progress}
    heads = [head for layer in layers.values() for head in layer]
    if len({head[2:] for head in heads}) > 1:
        raise ValueError(f"{source}: the layers' heads differ in size")
    verdicts = [calibrated(*null).judge(values) for values, *null in heads]
    columns: dict[str, list[Any]] = {
        "singular_values": [head[0] for head in heads],
        "null_values": [verdict.expected for verdict in verdicts],
        "null": [head[1] for head in heads],
        "effective_rank": [_effective_rank(head[0]) for head in heads],
        "outliers": [verdict.outliers for verdict in verdicts],
        "outlier_threshold": [verdict.threshold for verdict in verdicts],
        "bulk_distance": [verdict.bulk_distance for verdict in verdicts],
        "bulk_p_value": [verdict.bulk_p_value for verdict in verdicts],
    }
    record: dict[str, Any] = {
        name: np.reshape(values, (len(layers), -1, *np.shape(values[0])))
        for name, values in columns.items()
    }
    record["layer_name"] = np.array(list(layers))
    record["reading"] = _reading(record, architecture)
    settings = {
        "model": "checkpoint",
        "path": source,
        "architecture": architecture,
        "conventions": CONVENTIONS,
    }
    return files.as_table(record, "checkpoint"), settings


def _reading(record: dict[str, Any], architecture: str) -> str:
    layers, heads, size = record["singular_values"].shape
    total, ranks, outliers = layers * heads, record["effective_rank"], record["outliers"]
    rejected = int(np.sum(record["bulk_p_value"] < LEVEL))
    layer, head = np.unravel_index(ranks.argmin(), ranks.shape)
    lines = [
        f"{architecture}: {layers} layers of {heads} heads, each with {size} singular values.",
        f"Effective rank: median {np.median(ranks):.1f}; lowest {ranks.min():.1f}, in layer "
        f"{record['layer_name'][layer]}, head {head}.",
        f"{np.count_nonzero(outliers)} of {total} heads have values beyond the edge of random weights "
        f"({outliers.sum()} in all); chance would flag {LEVEL:.0%} of heads.",
        f"In {rejected} of {total} heads the remaining values do not fit random weights either.",
    ]
    if rejected:
        lines.append(
            "There an outlier shows a wider spectrum than random, not a distinct learned feature."
        )
    return "\n".join(lines)
