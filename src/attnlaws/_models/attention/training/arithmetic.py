"""Sets torch up for training, whatever the process has chosen, and puts its choices back afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from attnlaws._core.machine import machine_cores


def select_device(name: str) -> torch.device:
    """Return the device that `training.device` names."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise ValueError("training.device is cuda, but torch finds no GPU; use cpu or auto")
    return torch.device("cuda")


@contextmanager
def naming_overflow(solver: str) -> Iterator[None]:
    """Whether a factorisation of infinite or vanished values raises depends on the processor."""
    try:
        yield
    except (torch.linalg.LinAlgError, ZeroDivisionError) as error:  # type: ignore[attr-defined]
        raise FloatingPointError(
            f"{solver} diverged: its values left the range of float32; use less extreme settings"
        ) from error


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """Dying columns of W pass through the denormal range, where arithmetic is very slow."""
    was_flushing = bool(torch.tensor(1e-30, dtype=torch.float32, device="cpu") * 1e-10 == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


@contextmanager
def within_quota() -> Iterator[None]:
    """torch counts the host's cores, but threads beyond a CPU quota only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(min(threads, machine_cores()))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def true_float32() -> Iterator[None]:
    """TF32 and bfloat16 round a product by more than the tolerance, so no run would converge.

    torch has one switch for all products and one for each backend, and refuses to read the first
    while they disagree.
    """
    backends = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    chosen = [backend.fp32_precision for backend in backends]
    for backend in backends:
        backend.fp32_precision = "ieee"
    overall = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        torch.set_float32_matmul_precision(overall)
        for backend, precision in zip(backends, chosen, strict=True):
            backend.fp32_precision = "none"  # It then follows `torch.backends.fp32_precision`.
            if backend.fp32_precision != precision:
                backend.fp32_precision = precision
