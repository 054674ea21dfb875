"""The arrangements of heads from which the equations are solved."""

from typing import NamedTuple

import numpy as np

from attnlaws._core.arrays import Real
from attnlaws._models.layer.problem import LayerProblem, head_count, values_of
from attnlaws._models.layer.theory.targets import TargetLayer


class Start(NamedTuple):
    """Some distinct heads. Heads that coincide are solved as one, with all their penalties."""

    #: (distinct heads, H₀): the mixture of the targets that each begins near.
    blend: Real
    #: How many heads each stands for.
    copies: tuple[int, ...]
    #: Whether the heads are kept alike in all but the noise that they learn.
    even: bool = False


def _one_each(problem: LayerProblem, powers: Real) -> Start:
    """The strongest targets get a head each, and the others share one. Spare heads begin dead.

    Under shared values no head can leave the output, so spare ones double the strongest targets.
    """
    heads, ranked = head_count(problem), np.argsort(-powers, kind="stable")
    blend = np.zeros((heads, ranked.size))
    blend[np.minimum(np.arange(ranked.size), heads - 1), ranked] = 1
    if not values_of(problem).trained:
        spare = np.arange(ranked.size, heads)
        blend[spare, ranked[spare % ranked.size]] = 1
    return Start(blend / np.maximum(blend.sum(axis=1, keepdims=True), 1), (1,) * heads)


def starts(problem: LayerProblem, target: TargetLayer) -> list[Start]:
    """Return the specialised start, and then the mixed ones."""
    heads, count = head_count(problem), len(problem.targets)
    mixture = np.full((1, count), 1 / count)
    same = Start(mixture, (heads,))
    if heads == 1:
        return [same]
    specialised = _one_each(problem, np.sum(target.along**2, axis=1))
    noisy = Start(mixture.repeat(heads, axis=0), (1,) * heads, even=True)
    if not values_of(problem).trained:
        return [specialised, noisy, same] if count > 1 else [noisy, same]
    if count == 1:
        return [specialised, noisy, same]
    lone = Start(np.vstack([mixture, 0 * mixture]), (1, heads - 1))
    # Heads that differ in their noise stay mixed only if the target's values hardly tell them apart.
    return [specialised, lone, same, *([noisy] if problem.value_overlap > 0.5 else [])]
