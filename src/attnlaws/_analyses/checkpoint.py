"""The spectrum of every attention head's query–key map, against a random one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from tqdm import tqdm

from attnlaws._core.arrays import Real
from attnlaws._core.results import Quantity, Reading, Result
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._readers.checkpoints import Checkpoint, Layer
from attnlaws._readers.results import Stored, read
from attnlaws._rmt.null import LEVEL, Kind, calibrated

CONVENTIONS = "raw weights; no bias, no 1/√(head size), no norm folded in, rotary offset 0"
#: One head: its singular values, and the null that applies with its factors' shape.
_Head = tuple[Real, Kind, int, int]
_BY_HEAD, _BY_MODE = ("layer", "head"), ("layer", "head", "mode")


class HeadSpectra(Result):
    """Every head's singular values, against random weights."""

    layer_name: Annotated[list[str], Quantity("the layer's place in the model", ("layer",))]
    singular_values: Annotated[Real, Quantity("of the query–key map, largest first", _BY_MODE)]
    null_values: Annotated[Real, Quantity("those of random weights with the same median", _BY_MODE)]
    null: Annotated[
        Real, Quantity("the random weights: independent, tied, symmetric or square", _BY_HEAD)
    ]
    effective_rank: Annotated[
        Real, Quantity("exp of the entropy of the normalised singular values", _BY_HEAD)
    ]
    outliers: Annotated[Real, Quantity("singular values above the threshold", _BY_HEAD)]
    outlier_threshold: Annotated[
        Real, Quantity("the value that 1% of random heads exceed", _BY_HEAD)
    ]
    bulk_distance: Annotated[
        Real, Quantity("r.m.s. distance of the other values from the null, in medians", _BY_HEAD)
    ]
    bulk_p_value: Annotated[Real, Quantity("share of random heads that are as far", _BY_HEAD)]
    reading: Reading = ""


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
    stored = read(path)
    if weights := stored.settings.get("weights"):  # A run's result names the file with its matrix.
        stored = read(path.parents[1] / "weights" / Path(weights).name)
    if "matrix" not in (arrays := stored.arrays):
        raise ValueError(
            f"{path} holds no trained matrix; use a file in results/runs or results/weights"
        )
    problem = stored.settings["problem"]
    width = float(arrays.get("width_ratio_used", problem["width_ratio"]))
    student = AttentionProblem(**problem | {"width_ratio": width}).student
    values = np.linalg.svd(arrays["matrix"].astype(float), compute_uv=False)
    rank = arrays["rank"] if "rank" in arrays else arrays.get("rank_fraction", 1) * student.dim
    values[round(float(rank)) :] = 0
    return values[: student.width], student.null(), student.dim, student.width


def _effective_rank(values: Real) -> float:
    shares = values[values > 0] / max(values.sum(), 1e-300)
    return float(np.exp(-shares @ np.log(shares))) if shares.size else 0.0


def analyse(source: str) -> Stored:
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

    def by_head(values: list[Any]) -> Real:
        return np.reshape(values, (len(layers), -1, *np.shape(values[0])))

    spectra = HeadSpectra(
        layer_name=list(layers),
        singular_values=by_head([head[0] for head in heads]),
        null_values=by_head([verdict.expected for verdict in verdicts]),
        null=by_head([head[1] for head in heads]),
        effective_rank=by_head([_effective_rank(head[0]) for head in heads]),
        outliers=by_head([verdict.outliers for verdict in verdicts]),
        outlier_threshold=by_head([verdict.threshold for verdict in verdicts]),
        bulk_distance=by_head([verdict.bulk_distance for verdict in verdicts]),
        bulk_p_value=by_head([verdict.bulk_p_value for verdict in verdicts]),
    )
    settings = {
        "model": "checkpoint",
        "path": source,
        "architecture": architecture,
        "conventions": CONVENTIONS,
    }
    return Stored(spectra.replace(reading=_reading(spectra, architecture)).table(), settings)


def _reading(spectra: HeadSpectra, architecture: str) -> str:
    layers, heads, size = spectra.singular_values.shape
    total, ranks, outliers = layers * heads, spectra.effective_rank, spectra.outliers
    rejected = int(np.sum(spectra.bulk_p_value < LEVEL))
    layer, head = np.unravel_index(ranks.argmin(), ranks.shape)
    lines = [
        f"{architecture}: {layers} layers of {heads} heads, each with {size} singular values.",
        f"Effective rank: median {np.median(ranks):.1f}; lowest {ranks.min():.1f}, in layer "
        f"{spectra.layer_name[layer]}, head {head}.",
        f"{np.count_nonzero(outliers)} of {total} heads have values beyond the edge of random weights "
        f"({outliers.sum()} in all); chance would flag {LEVEL:.0%} of heads.",
        f"In {rejected} of {total} heads the remaining values do not fit random weights either.",
    ]
    if rejected:
        lines.append(
            "There an outlier shows a wider spectrum than random, not a distinct learned feature."
        )
    return "\n".join(lines)
