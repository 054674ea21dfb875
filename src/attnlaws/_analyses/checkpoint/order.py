"""Puts the checkpoints of a series in the order of training."""

from collections.abc import Sequence
from typing import NamedTuple

from attnlaws._readers.steps import stage_of


class Order(NamedTuple):
    """Where each checkpoint stands, as a "step" of training or only as a "place" in the series."""

    positions: list[int]
    unit: str
    notes: list[str]


def order_of(names: Sequence[str], found: Sequence[int | None]) -> Order:
    """Use the steps if they are all known, all differ, and do not start again in a later stage."""
    steps = [step for step in found if step is not None]
    stages = [stage for stage in map(stage_of, names) if stage is not None] or [0] * len(names)
    moments = list(zip(stages, steps, strict=False))
    if len(set(moments)) < len(names):
        unknown = "steps" if len(stages) == len(names) else "stages"
        note = f"the {unknown} are not all known, so the order is as given"
        return Order(list(range(len(names))), "place", [note])
    if [step for _, step in sorted(moments)] == sorted(set(steps)):
        note = "the steps are those that each stage gives, and a stage may have counted from 0"
        return Order(steps, "step", [note] if len(set(stages)) > 1 else [])
    places = {moment: place for place, moment in enumerate(sorted(moments))}
    note = "the steps start again in a later stage, so the order is by stage, and then by step"
    return Order([places[moment] for moment in moments], "place", [note])
