"""The products that training spends its time in."""

import numpy as np
import torch
from torch import Tensor

from attnlaws._core.machine import is_intel


def _has_onednn() -> bool:
    """The operator is not public, so try it on both layouts before trusting it."""
    x = torch.arange(6.0).reshape(2, 3)
    try:
        return all(torch.equal(_onednn(x, y), x @ y) for y in (x.T, x.T.contiguous()))
    except (AttributeError, RuntimeError):
        return False


def _onednn(left: Tensor, right: Tensor) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(left, right.T, None, "none", [], "")
    return result


_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512" and _has_onednn()
_INTEL = is_intel()


def _sums_long_rows(left: Tensor, right: Tensor) -> bool:
    return len(right) >= 2000 and 50 <= right.shape[1] <= len(left) < 192 and right.stride(0) == 1


def product(left: Tensor, right: Tensor) -> Tensor:
    """Return left @ right, in full float32.

    torch's default library, MKL, leaves AVX-512 unused on AMD processors. oneDNN, which ships in the
    same wheel, is twice as fast there, but slower on those without AVX-512. On Intel's it wins, by a
    third, only where a small result is summed from long rows, as the gradient is.
    """
    faster = _ONEDNN and (not _INTEL or _sums_long_rows(left, right))
    if faster and left.is_cpu and left.dtype == torch.float32:
        return _onednn(left, right)
    return left @ right


def column_dots(stack: Tensor, other: Tensor, out: Tensor) -> None:
    """Set out[a, n] = Σ_i stack[a, i, n]·other[i, n].

    NumPy multiplies and sums in one pass, where torch takes two, but only on one CPU thread.
    """
    if stack.is_cpu and torch.get_num_threads() == 1:
        np.einsum("ain,in->an", stack.numpy(), other.numpy(), out=out.numpy())
    else:
        torch.sum(stack * other, 1, out=out)
