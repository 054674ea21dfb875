"""The names of runs, and of the files that are downloaded from them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

#: What earlier releases called every run's result file.
RELEASED_DOWNLOAD = "spectrum.nc"
_LONGEST_RUN_NAME, _LONGEST_STEM = 250, 120
#: For each axis, a text for each of its values.
Labels = dict[str, dict[Any, str]]


def _text(value: Any, digits: int = 4) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def _words(place: Mapping[str, Any]) -> list[str]:
    return [f"{axis}={_text(value)}" for axis, value in place.items()]


def _distinct(values: set[Any]) -> dict[Any, str]:
    """Give numbers the digits that tell them apart, and drop the words that all texts start with."""
    digits = next(
        (n for n in range(4, 17) if len({_text(v, n) for v in values}) == len(values)), 17
    )
    texts = {value: _text(value, digits) for value in values}
    first = min(texts.values())
    starts = [first[: gap.end()] for gap in re.finditer("[_ /](?=.)", first)]
    shared = max(
        (len(s) for s in starts if all(t.startswith(s) for t in texts.values())), default=0
    )
    return {value: text[shared:] for value, text in texts.items()}


def labels(axes: Mapping[str, Iterable[Any]]) -> Labels:
    """Return short texts for the values of the axes that have several."""
    sets = {axis: set(values) for axis, values in axes.items()}
    return {axis: _distinct(values) for axis, values in sets.items() if len(values) > 1}


def run_name(place: Mapping[str, Any], mark: str, texts: Labels) -> str:
    """Return a name like `0.2 #1 weak (case=weak sample_ratio=0.2)`. `mark` is "#1" or "theory".

    The UI shows some twenty letters of it. So what differs comes first, and numbers before words.
    """
    numbers = [texts[axis][place[axis]] for axis in texts if not isinstance(place[axis], str)]
    words = [texts[axis][place[axis]] for axis in texts if isinstance(place[axis], str)]
    spelt = [f"({' '.join(_words(place))})"] if place else []
    return " ".join([*numbers, mark, *words, *spelt])[:_LONGEST_RUN_NAME]


def released_name(place: Mapping[str, Any], mark: str) -> str:
    """Return what earlier releases called a run, to tell that from a name which a user gave it."""
    words = [mark, *_words(place)] if mark == "theory" else [*_words(place), mark]
    return " ".join(words)[:_LONGEST_RUN_NAME]


def download_name(kind: str, place: Mapping[str, Any], seed: int | None, key: str) -> str:
    """Return a name like `simulation_noise=0.5_seed=1_3afb9824.nc`.

    A server cannot rename a file, so this leaves out the case, whose name may change.
    """
    settings = {axis: value for axis, value in place.items() if axis != "case"}
    stem = "_".join([kind, *_words(settings | ({} if seed is None else {"seed": seed}))])
    safe = re.sub(r"[^A-Za-z0-9_.=-]", "-", stem)[:_LONGEST_STEM]
    return f"{safe}_{key[:8]}.nc"
