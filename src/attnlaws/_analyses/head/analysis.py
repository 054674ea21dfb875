"""Learns a real head again: in theory, on Gaussian tokens, and on its real sequences."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from attnlaws._analyses.head.choice import posed_head
from attnlaws._analyses.head.needs import learning_curve, narrower, predictions, with_sequences
from attnlaws._analyses.head.posing import divergences, on_gaussian_tokens, problem_of
from attnlaws._analyses.head.reading import reading
from attnlaws._analyses.head.results import RUNGS, Relearning, Rungs
from attnlaws._analyses.head.settings import HeadSettings
from attnlaws._core.machine import check_memory, process_memory
from attnlaws._models.attention.methods import StoredSet
from attnlaws._models.attention.problem import AttentionProblem
from attnlaws._models.attention.training.settings import Training
from attnlaws._models.file_settings import WITHOUT_PATHS, files_named
from attnlaws._readers.results import Stored

#: By default the largest training set, and the others as shares of it.
_LARGEST, _SHARES = 2000, (1 / 8, 1 / 4, 1 / 2, 1)
_METHOD = StoredSet(0, Training(solver="lbfgs", tolerance=0.02, test_samples=4000))


def _counts(asked: Sequence[int] | None, available: int) -> list[int]:
    if asked is None:
        return sorted({math.ceil(share * min(_LARGEST, available)) for share in _SHARES})
    if max(asked) > available:
        raise ValueError(
            f"sequences asks for {max(asked):,}, but the text gives only {available:,} to train on "
            "beside those for the test; give fewer, or a longer text"
        )
    return sorted(set(asked))


def _trained(problem: AttentionProblem) -> tuple[float, float]:
    """Return the test error and the matrix error, or NaN if training did not converge."""
    trained = _METHOD.train(problem, _METHOD.generate(problem))
    if not trained.descent.converged:
        return math.nan, math.nan
    found = _METHOD.measure(problem, trained)
    return found.errors.test_error, found.minimiser.matrix_error


def _rungs(gaussian: AttentionProblem, real: AttentionProblem, counts: list[int]) -> Rungs:
    runs = [with_sequences(problem, count) for problem in (gaussian, real) for count in counts]
    errors = [*map(_trained, tqdm(runs, "Training", delay=2, disable=None, leave=False))]
    theory = predictions(runs[: len(counts)], np.array(counts))
    predicted = [(found.errors.test_error, found.minimiser.matrix_error) for found in theory]
    test, matrix = np.transpose(predicted + errors).reshape(2, len(RUNGS), -1)
    return Rungs(
        rung=np.array(RUNGS),
        sequences=np.array(counts),
        test_error=test,
        matrix_error=matrix,
        converged=np.isfinite(test),
    )


def analyse(settings: HeadSettings) -> Stored:
    """Return the three rungs, and what the theory says of other sizes and widths."""
    fields = settings.problem_fields()
    posed, notes = posed_head(settings, fields, max(settings.sequences or [_LARGEST]))
    counts = _counts(settings.sequences, posed.training_count)
    with tempfile.TemporaryDirectory() as scratch:
        problem = problem_of(posed, Path(settings.folder or scratch).expanduser(), fields)
        _METHOD.check(problem := with_sequences(problem, counts[-1]))
        check_memory(problem.dim, _METHOD.cost(problem).memory, process_memory())
        curve = learning_curve(problem, counts)
        enough = np.fmin(curve.sequences_needed, curve.theory_sequences[-1])
        label, uniform = divergences(posed, problem)
        found = Relearning(
            curve=curve,
            widths=narrower(problem, int(enough)),
            rungs=_rungs(on_gaussian_tokens(problem, Path(scratch)), problem, counts),
            label_divergence=label,
            uniform_divergence=uniform,
        )
    if settings.folder:
        notes.append("the arrays are in {} and {}".format(*files_named(problem)))
    stored = settings.model_dump(exclude=set() if settings.checkpoint.text_file else {"text"})
    stored["head_problem"] = problem.model_dump(mode="json", context=WITHOUT_PATHS)
    found = found.replace(reading=reading(found, problem, notes))
    return Stored(found.table(), {"model": "head", **stored})
