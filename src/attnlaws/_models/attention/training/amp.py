"""Approximate message passing. Its fixed points are stationary points of the objective."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch

from attnlaws._models.attention.outputs.squared_sample import softmax_loss
from attnlaws._models.attention.training.loss import SampleLoss
from attnlaws._models.attention.training.objective import Objective
from attnlaws._models.attention.training.students.base import State


def amp(objective: Objective, damping: float) -> Iterator[State]:
    """Yield the state at S = 0 and after each iteration. Undamped, it follows state evolution.

    The work on single samples is in units of βh, as `SoftmaxLoss` expects, and starts at Σβ² = 1.
    """
    data, dim, beta = objective.loss, objective.student.dim, objective.student.beta
    assert isinstance(data, SampleLoss)
    loss = softmax_loss(data.length)
    to_coordinates = np.linalg.pinv(loss.contrast)
    stacked = [c.labels if c.gram is None else torch.cat([c.labels, c.gram]) for c in data.chunks]
    labels = torch.cat(stacked, dim=2).double().cpu().numpy()
    sizes = [chunk.basis.shape[2] for chunk in data.chunks]
    logs = np.log(np.maximum(labels[: data.length], 1e-40))
    minima = to_coordinates @ (logs[:, :-1] - logs[:, -1:]).reshape(-1, sum(sizes))
    matrix = lagged = data.chunks[0].basis.new_zeros((dim, dim))
    g, variance, sigma_hat, weight = np.zeros_like(minima), 1.0, 0.0, 1.0
    previous = np.inf
    for step in itertools.count():
        state = objective.at_matrix(matrix)
        yield state
        if damping < 1 and step > 5 and state.value > previous * (1 + 1e-5):
            damping = max(0.9 * damping, min(damping, 0.3))  # It oscillates: take shorter steps.
        previous = state.value
        contrasts = torch.cat([data.contrasts(c, matrix * data.scale) for c in data.chunks], dim=2)
        centre = to_coordinates @ contrasts.flatten(0, 1).double().cpu().numpy() - variance * g
        minima = loss.proximal(labels, centre, variance, minima).point
        kept = loss.sensitivity(loss.attention(minima), labels, variance)
        # A sample close to a fold has a huge response, which says nothing about the others.
        resisted = np.sum(loss.coordinates - np.minimum(kept, 10 * loss.coordinates))
        fresh = max(2 * beta**2 * float(resisted) / (variance * dim**2), 1e-30)
        g += weight * ((minima - centre) / variance - g)
        sigma_hat += weight * (fresh - sigma_hat)
        lagged, weight = lagged.lerp(matrix, weight), damping
        slopes = torch.from_numpy(to_coordinates.T @ g).to(matrix).view_as(contrasts)
        field = torch.zeros_like(matrix)
        for chunk, part in zip(data.chunks, slopes.split(sizes, dim=2), strict=True):
            data.pull_back(chunk, part, field)
        field = sigma_hat * lagged + (field + field.T) * (data.scale / dim)
        if not field.isfinite().all():
            return
        matrix, response = objective.form.denoise(field, sigma_hat, objective.decay)
        variance = max(response * beta**2, 1e-6)
