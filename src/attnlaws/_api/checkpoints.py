"""The public functions of checkpoints."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from attnlaws._core.datasets import to_dataset
from attnlaws._core.sizes import check_size, listed
from attnlaws._core.validation import Document, validate

if TYPE_CHECKING:
    import xarray as xr

Sources = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def analyze_checkpoint(
    source: Sources,
    text: str | os.PathLike[str] | None = None,
    tolerance: float = 0.05,
    *,
    circuit: str = "qk",
    fold_norm: bool = False,
    baseline: str | os.PathLike[str] | None = None,
    revision: str | Sequence[str] | None = None,
    subfolder: str | None = None,
    model_type: str | None = None,
    heads: int | None = None,
    config: Mapping[str, Any] | None = None,
) -> "xr.Dataset":
    """Return the singular values of every head's map, and with a text the rank that it needs.

    No code that comes with a model is run.

    Args:
        source: a model's folder or weight file, a training checkpoint, a LoRA adapter, a
            model id on the Hugging Face hub, or a run that attnlaws trained. A list of them, or a
            run with snapshots, adds the dimension `checkpoint`.
        text: a text, or the path of one. The spectra are then those that its tokens see, and each
            head is cut to every rank on other parts of it. This needs `attnlaws[models]`.
        tolerance: the KL of a row of attention, in nats, that `rank_needed` must stay under.
        circuit: "qk" for W_Q W_Kᵀ, or "ov" for W_V W_O.
        fold_norm: whether to fold the preceding norm into the weights.
        baseline: another model; the spectra are then those of the difference from it.
        revision, subfolder: where on the hub. A list of revisions is a series.
        model_type, heads: for weights without a config.json.
        config: further keys, which override those of config.json and adapter_config.json.
    """
    from attnlaws._analyses.checkpoint.settings import MOST_SOURCES, CheckpointSettings

    source, revision = (
        listed(source, MOST_SOURCES, "source"),
        listed(revision, MOST_SOURCES, "revision"),
    )
    check_size(baseline, MOST_SOURCES, "baseline")
    check_size(text, MOST_SOURCES, "text")
    check_size(config, 1_000_000, "config")
    given = {
        "path": _as_text(source),
        "baseline": _as_text(baseline),
        "text": _as_text(text),
        "tolerance": tolerance,
    }
    given |= {
        "circuit": circuit,
        "fold_norm": fold_norm,
        "revision": revision,
        "subfolder": subfolder,
    }
    given |= {"model_type": model_type, "heads": heads, "config": config or {}}
    settings = validate(CheckpointSettings, given, Document("arguments", None))
    from attnlaws._analyses.checkpoint.analysis import analyse

    return to_dataset(*analyse(settings))


def _as_text(paths: Any) -> Any:
    if isinstance(paths, list | tuple):
        return [*map(_as_text, paths)]
    return os.fspath(paths) if isinstance(paths, os.PathLike) else paths
