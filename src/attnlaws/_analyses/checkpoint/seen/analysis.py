"""Passes a text through a model: for the spectra, for each head's cuts, and for the loss."""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from attnlaws._analyses.checkpoint.heads import spectrum_of
from attnlaws._analyses.checkpoint.seen.cuts import Task, divergences
from attnlaws._analyses.checkpoint.seen.inputs import Reader
from attnlaws._analyses.checkpoint.seen.modes import Modes, Moments
from attnlaws._analyses.checkpoint.seen.results import SHARES, Cuts, Losses, Projections, Sample
from attnlaws._analyses.checkpoint.seen.tap import Attention, Tapped
from attnlaws._analyses.checkpoint.settings import CheckpointSettings
from attnlaws._analyses.checkpoint.sources import Source
from attnlaws._core.results import Table, Variable
from attnlaws._core.stacking import Stack
from attnlaws._readers.runnable import Objective

#: Of these contexts, a fifth is held out.
MOST_CONTEXTS, _LEAST_CONTEXTS, _HELD_OUT = 80, 10, 0.2
_BATCH = 4
#: Of the baseline's norm. A smaller change is the rounding of float32.
_ROUNDING = 1e-6
_LOSS_NOTES: dict[Objective | None, list[str]] = {
    "next token": [],
    "masked token": ["the loss is that of filling in masked tokens"],
    None: ["the model has no head that predicts tokens, so no loss is measured"],
}


def _batches(ids: Tensor, progress: Any) -> Iterator[Tensor]:
    for batch in ids.split(_BATCH):
        yield batch
        progress.update(len(batch))


def _moments(model: Tapped, ids: Tensor, progress: Any) -> list[Moments]:
    moments = [Moments() for _ in model.modules]
    for batch in _batches(ids, progress):
        model.run(batch, lambda attention: moments[attention.layer].add(attention))
    return moments


def _divergences(model: Tapped, ids: Tensor, modes: list[Modes], progress: Any) -> Tensor:
    heads, count = modes[0].values.shape
    total = torch.zeros(len(modes), heads, count + 1, dtype=torch.double)

    def measure(attention: Attention) -> None:
        total[attention.layer] += divergences(attention, modes[attention.layer])

    for batch in _batches(ids, progress):
        model.run(batch, measure)
    return total / len(ids)


def _losses(
    task: Task, ids: Tensor, modes: list[Modes], needed: Tensor, size: int, progress: Any
) -> Losses:
    uniform = [torch.full_like(needed, round(share * size)) for share in SHARES]
    whole, cut, *others = (
        torch.cat([task.losses(batch, modes, ranks) for batch in _batches(ids, progress)]).double()
        for ranks in (None, needed, *uniform)
    )
    return Losses(
        loss=whole.mean().item(),
        cut_loss=cut.mean().item(),
        cut_loss_error=(cut - whole).std().item() / len(ids) ** 0.5,
        uniform_cut_loss=np.array([each.mean().item() for each in others]),
    )


def _caveats(source: Source, model: Tapped, changes: bool) -> list[str]:
    config, notes = model.model.config, []
    if source.checkpoint and len(source.checkpoint.layers) > len(source.layers):
        notes.append("only the layers that read the text alone are analysed")
    if model.is_rotary and not changes:
        notes.append(
            "positions are rotary, so a cut applies after the rotation and does not fold into the "
            "weights; longer contexts may need higher ranks"
        )
    heads = model.shapes[0][1]
    if (getattr(config, "num_key_value_heads", None) or heads) < heads and not changes:
        notes.append(
            "heads that share a key are each cut their own way, so the key cache is no smaller"
        )
    return notes


class OnText:
    """Analyses each model of a series on one text."""

    conventions = "as a text's tokens see them: with biases, norms, rotation and the scores' scale"

    def __init__(self, s: CheckpointSettings, baseline: Source | None) -> None:
        self._reader, self._tolerance = Reader(s.text_file or str(s.text)), s.tolerance
        self._baseline, self._twins, self._twin_shapes = baseline, None, None
        # For a series they would take more room than all the rest, many times over.
        self._with_projections = (
            not baseline and isinstance(s.path, str) and not isinstance(s.revision, tuple)
        )
        self.notes = self._reader.notes
        if s.fold_norm:
            self.notes.append("fold_norm changes nothing, as the tokens have passed the norm")
        if baseline:  # Only its attention stays in memory.
            model = Tapped(baseline.runnable(), len(baseline.layers))
            self._twins, self._twin_shapes = model.modules, model.shapes

    def _open(self, source: Source) -> Tapped:
        model = Tapped(source.runnable(), len(source.layers), self._twins)
        if self._baseline and (
            model.shapes != self._twin_shapes or source.architecture != self._baseline.architecture
        ):
            raise ValueError(f"the baseline {self._baseline.name} has no heads like {source.name}")
        self.notes += _caveats(source, model, bool(self._baseline))
        return model

    def _heads(
        self, moments: Moments, modes: Modes, measured: Tensor, needed: Tensor
    ) -> Iterator[Table]:
        norms = moments.baseline_norms().tolist() if self._baseline else None
        for head, values in enumerate(modes.values.numpy()):
            table = spectrum_of(values, norms[head] if norms else None, _ROUNDING).table()
            squares = np.append(table["singular_values"].values ** 2, 0)
            table |= Cuts(
                cut_divergence=measured[head].numpy(),
                cut_variance=squares[::-1].cumsum()[::-1],
                rank_needed=int(needed[head]),
            ).table()
            if self._with_projections:
                table |= Projections(
                    query_projection=modes.of_queries[head].numpy(),
                    key_projection=modes.of_keys[head].numpy(),
                ).table()
            yield table

    def table(self, source: Source) -> Table:
        """Return the results of one model."""
        lenders = [each.runnable() for each in (source, self._baseline) if each]
        contexts = self._reader.contexts(lenders, _LEAST_CONTEXTS, MOST_CONTEXTS)
        model, ids = self._open(source), torch.from_numpy(contexts.ids)
        held, fitted = ids.tensor_split([math.ceil(_HELD_OUT * len(ids))])
        if {*map(tuple, held.tolist())} & {*map(tuple, fitted.tolist())}:
            self.notes.append("the text repeats itself, so the cuts may cost more on other text")
        mask_id, (_, heads, _, size) = self._reader.tokenizer.mask_token_id, model.shapes[0]
        has_loss = model.objective == "next token" or (model.objective and mask_id is not None)
        work = len(ids) + (len(held) * (2 + len(SHARES)) if has_loss else 0)
        pause = 0.5 if sys.stderr.isatty() else 10  # A log or a notebook gets fewer lines.
        label = f"Running {source.name[-40:]}"
        with tqdm(
            None, label, work, False, unit=" contexts", delay=2, mininterval=pause
        ) as progress:
            moments = _moments(model, fitted, progress)
            modes = [layer.modes() for layer in moments]
            measured = _divergences(model, held, modes, progress)
            needed, losses = (measured < self._tolerance).int().argmax(-1), None
            if has_loss:
                task = Task(model, contexts.own, mask_id)
                losses = _losses(task, held, modes, needed, size, progress)
        self.notes += _LOSS_NOTES[model.objective if has_loss else None]
        stack = Stack({"layer": len(modes), "head": heads})
        for layer in zip(moments, modes, measured, needed, strict=True):
            for table in self._heads(*layer):
                stack.add(table)
        sample = Sample(
            tokens=fitted.numel(),
            held_out_tokens=held.numel(),
            context_length=ids.shape[1],
            head_size=size,
            losses=losses,
        )
        table = stack.table() | sample.table()
        for name in set(Projections.quantities()) & set(table):
            table[name] = table[name]._replace(values=table[name].values.astype(np.float32))
        return table

    def coordinates(self, table: Table) -> Table:
        """Return what the models of a series share."""
        ranks = np.arange(table["cut_divergence"].values.shape[-1])
        found = {"rank": Variable(("rank",), ranks, "the number of modes that a cut keeps")}
        if "uniform_cut_loss" in table:
            found["share"] = Variable(("share",), np.array(SHARES), "rank over the head's size")
        return found
