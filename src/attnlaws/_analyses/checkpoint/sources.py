"""Gives checkpoints and our own trained matrices one form."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from attnlaws._analyses.checkpoint.heads import Head
from attnlaws._analyses.checkpoint.settings import CheckpointSettings
from attnlaws._core.arrays import Real
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._readers.architectures import NOT_FOR_TEXT
from attnlaws._readers.checkpoints import Checkpoint
from attnlaws._readers.locations import Location
from attnlaws._readers.results import read


class Source(NamedTuple):
    """One model at one step. `heads` reads a layer, and returns its heads by their numbers."""

    name: str
    architecture: str
    step: int | None
    layers: list[str]
    heads: Callable[[str], dict[int, Head]]
    notes: list[str]
    checkpoint: Checkpoint | None = None

    def runnable(self) -> Checkpoint:
        """Return the checkpoint, if transformers can run it on a text."""
        if self.checkpoint is None or not reads_text(self.architecture):
            raise ValueError(
                f"{self.name} ({self.architecture}) is no text model of transformers, "
                "so it cannot be run on a text; leave the text out to analyse its weights"
            )
        return self.checkpoint


def reads_text(architecture: str) -> bool:
    """Tell whether models of this kind can be run on a text."""
    return architecture not in (*NOT_FOR_TEXT, "attnlaws")


def _transformer(location: Location, s: CheckpointSettings) -> Source:
    named = {"model_type": s.model_type, "heads": s.heads}
    model = Checkpoint(location, s.config | {k: v for k, v in named.items() if v})

    def heads(name: str) -> dict[int, Head]:
        queries, keys, numbers = model.layer(name, s.circuit, s.fold_norm)
        pairs = ((own, keys[i * len(keys) // len(queries)]) for i, own in enumerate(queries))
        found = (Head(q, k, "tied" if np.array_equal(q, k) else "independent") for q, k in pairs)
        return dict(zip(numbers, found, strict=True))

    layers, notes = list(model.layers), model.notes + model.caveats(s.circuit, s.fold_norm)
    if s.text is not None:  # The first stack reads it. What the weights' caveats name is all seen.
        first = model.layers[layers[0]][0]
        layers, notes = [name for name in layers if model.layers[name][0] is first], model.notes
    return Source(location.name, model.model_type, model.step, layers, heads, notes, model)


def _own(name: str, s: CheckpointSettings) -> Iterator[Source]:
    """Yield a run's snapshots if it has any, and otherwise its end."""
    if not (path := Path(name).expanduser().resolve()).is_file():
        raise ValueError(f"cannot read {path}: no such file")
    if s.circuit != "qk" or s.fold_norm:
        raise ValueError(f"{name} is a query–key map alone, with no OV circuit and no norm")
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

    def source(label: str, step: int | None, matrix: Real, rank: float) -> Source:
        def heads(_: str) -> dict[int, Head]:
            left, values, right = np.linalg.svd(matrix.astype(float))
            values[round(rank) :] = 0
            return {
                0: Head((left * values).T[: student.width], right[: student.width], student.null())
            }

        return Source(label, "attnlaws", step, ["0"], heads, [])

    if "matrix_snapshots" in arrays:
        for step, matrix in zip(
            map(int, arrays["snapshot_step"]), arrays["matrix_snapshots"], strict=True
        ):
            yield source(f"{name} at {step}", step, matrix, student.dim)
    else:
        rank = arrays["rank"] if "rank" in arrays else arrays.get("rank_fraction", 1) * student.dim
        yield source(
            name, int(arrays["steps"]) if "steps" in arrays else None, arrays["matrix"], float(rank)
        )


def sources(
    name: str, s: CheckpointSettings, revision: str | None = None, subfolder: str | None = None
) -> Iterator[Source]:
    """Yield what one name stands for."""
    if name.lower().endswith(".nc"):
        yield from _own(name, s)
    else:
        yield _transformer(Location(name, revision, subfolder), s)
