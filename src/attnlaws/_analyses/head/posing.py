"""Turns a real head into an `AttentionProblem`."""

import hashlib
import io
import math
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax, xlogy

from attnlaws._analyses.checkpoint.seen.one_head import RealHead
from attnlaws._core.arrays import Real
from attnlaws._core.validation import Document
from attnlaws._models.attention import data
from attnlaws._models.attention.inputs.sequences import HELD_OUT
from attnlaws._models.attention.problem import AttentionProblem, mask_of
from attnlaws._models.problems import changed, validate_problem

#: By default: λ√κ, Δ, and the training sequences.
_DECAY, _NOISE, _SAMPLES = 0.02, 0.2, 1000


class Posed(NamedTuple):
    """A head in the theory's terms: xᵀS₀x′/√d is its logit without biases or the mean token."""

    real: RealHead
    #: Less their mean, on the axes that are kept, and with a mean variance of 1.
    sequences: Real
    target: Real

    @property
    def held_out(self) -> int:
        """The number of test sequences, which are those of the last contexts."""
        context = self.real.context
        return int(np.sum(context > context[-1] - math.ceil(HELD_OUT * context[-1])))

    @property
    def training_count(self) -> int:
        return len(self.sequences) - self.held_out


def pose(real: RealHead, dim: int) -> Posed:
    """Keep the tokens' top `dim` principal axes, or else the model's own coordinates."""
    count, length, size = real.sequences.shape
    rows = real.sequences.reshape(-1, size)
    rows = rows - rows.mean(axis=0, dtype=float).astype(np.float32)
    queries, keys = (np.asarray(side, float) for side in (real.queries, real.keys))
    if dim < size:
        axes = np.linalg.eigh((rows.T @ rows).astype(float))[1][:, : -dim - 1 : -1]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(dim)])
        rows, queries, keys = rows @ axes.astype(np.float32), queries @ axes, keys @ axes
    variance = float(np.square(rows).mean(dtype=float))
    target = dim**0.5 * variance * real.scale * queries.T @ keys
    if not target.any():
        raise ValueError("this head gives every token the same logit, so there is nothing to learn")
    return Posed(real, rows.reshape(count, length, dim) / np.float32(variance**0.5), target)


def saved(folder: Path, what: str, array: Real) -> str:
    """Return the path of a file that is named after the array's content. None is ever replaced."""
    np.save(buffer := io.BytesIO(), np.ascontiguousarray(array))
    content = buffer.getbuffer()
    path = folder / f"{what}-{hashlib.sha256(content).hexdigest()[:12]}.npy"
    if not (path.exists() or path.is_symlink()):
        folder.mkdir(parents=True, exist_ok=True)
        temporary = folder / f".{uuid.uuid4().hex}.tmp"
        try:
            temporary.write_bytes(content)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    elif not (path.is_file() and path.read_bytes() == content):
        raise ValueError(
            f"this would replace {path}, which attnlaws did not write, or which was edited since; "
            "move it, or give another folder"
        )
    return str(path)


def with_fields(
    dim: int, head_size: int, own: Mapping[str, Any], fields: Mapping[str, Any]
) -> AttentionProblem:
    """Return the problem of a student as wide as the head. The user's `fields` come last."""
    width = min(head_size / dim, 1)
    values = {"dim": dim, "head": "untied", "loss": "cross_entropy", "noise": _NOISE}
    values |= {"width_ratio": width, "weight_decay": _DECAY / width**0.5, **own}
    return validate_problem(
        AttentionProblem, changed(AttentionProblem, values, fields), Document("arguments", None)
    )


def _mask(real: RealHead) -> str:
    """The problem centres a self logit, which a real head does not. So a causal one leaves it out."""
    if not np.isneginf(real.logits[:, 0, 1]).all():
        return "none"
    return "strict" if real.logits.shape[1] > 2 else "causal"


def problem_of(posed: Posed, folder: Path, fields: Mapping[str, Any]) -> AttentionProblem:
    """Save the two arrays, and return the problem that names them."""
    _, length, dim = posed.sequences.shape
    sequences = saved(folder, "sequences", posed.sequences)
    own = {
        "tokens": length,
        "mask": _mask(posed.real),
        "sample_ratio": min(_SAMPLES, posed.training_count) / dim**2,
        "target": {"kind": "matrix", "path": saved(folder, "target", posed.target)},
        "inputs": {"kind": "sequences", "path": sequences, "held_out": posed.held_out},
    }
    return with_fields(dim, len(posed.real.queries), own, fields)


def on_gaussian_tokens(problem: AttentionProblem, folder: Path) -> AttentionProblem:
    """Return the same problem for independent Gaussian tokens with the same covariance."""
    covariance = problem.inputs.covariance(problem.dim)
    assert covariance is not None
    path = saved(folder, "covariance", covariance)
    return problem.replace(inputs={"kind": "covariance", "path": path})


def divergences(posed: Posed, problem: AttentionProblem) -> tuple[float, float]:
    """Return the KL of a row of real attention from the noise-free label, and from a uniform row.

    All three are taken over the tokens that the problem's mask shows, in rows that have a choice.
    """
    visible = mask_of(problem).visible(problem.tokens)
    rows = visible.sum(axis=1) > 1
    hidden = np.where(visible[rows], 0, -np.inf)
    real = softmax(posed.real.logits[:, rows] + hidden, axis=-1)
    own = problem.target_inverse_temperature * data.logits(problem, posed.sequences, posed.target)

    def divergence(logits: Real) -> float:
        logs = np.where(visible[rows], log_softmax(logits + hidden, axis=-1), 0)
        return float(np.sum(xlogy(real, real) - real * logs, axis=-1).mean())

    return divergence(own[:, rows]), divergence(np.zeros(hidden.shape))
