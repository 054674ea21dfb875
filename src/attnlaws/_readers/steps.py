"""The stage and the step of training that a checkpoint was saved at."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attnlaws._readers.locations import Location
from attnlaws._readers.pickles import as_numpy

_KEYS = ("iter_num", "global_step", "step")
_NAMED = re.compile(
    r"(?<![a-z])(?:steps?|iter|it|updates?|checkpoint|ckpt)[-_=]?(\d{1,15})(k?)(?![a-z\d])"
)
# A number that ends a word. Neither half of a decimal number, such as a loss, is a step.
_ANY = re.compile(r"(?<!\d\.)(?<![a-z\d])[a-z]*(\d{1,9})(k?)(?![a-z\d]|\.\d)")
_STAGE = re.compile(r"(?<![a-z])(?:stage|phase)[-_=]?(\d{1,3})(?!\d)")
_NO_STEPS = (
    r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}",  # a UUID
    r"(?=\d*[a-f])(?!e\d+\b)[\da-f]{7,}",  # a hash
    r"20\d\d[-_]?(0[1-9]|1[0-2])[-_]?(0[1-9]|[12]\d|3[01])([-_t]?\d\d([-_:]?\d\d){1,2})?",  # a date
    r"[\d.]+e-\d+",  # a learning rate
    r"(v|version|seed|rank|fold|run|trial|stage|phase|pr|gpt|fp|bf)[-_=/]?\d{1,5}",
)
_NO_STEP = re.compile(rf"(?<![a-z\d])(lr)?({'|'.join(_NO_STEPS)})(?![a-z\d])")
_COMMIT = re.compile(r"[\da-f]{7,40}")


def _stated(state: Mapping[str, Any]) -> int | None:
    for value in (as_numpy(state.get(key)) for key in _KEYS):
        if type(number := value.item() if getattr(value, "ndim", 1) == 0 else value) is int:
            return number
    return None


def _in_name(name: str) -> int | None:
    name = _NO_STEP.sub("/", name.lower())
    for digits, thousands in (_NAMED.findall(name) or _ANY.findall(name))[-1:]:
        return int(digits) * (1000 if thousands else 1)
    return None


def step_of(location: Location, state: Mapping[str, Any]) -> int | None:
    """Take what the checkpoint or the trainer beside it says, or else a number in its name."""
    if (stated := _stated(state)) is not None:
        return stated
    if location.on_hub:
        revision = location.revision or ""
        return None if _COMMIT.fullmatch(revision) else _in_name(revision)
    path = Path(location.name).expanduser().absolute()
    # These files are named alike in every checkpoint's folder.
    generic = re.fullmatch(r"(pytorch_|adapter_)?model(-\d+-of-\d+)?\.\w+", path.name)
    if (generic or path.is_dir()) and (
        stated := _stated(location.mapping("trainer_state.json") or {})
    ) is not None:
        return stated
    names = [path.name] * (not generic) + [path.parent.name] * path.is_file()
    return next((step for step in map(_in_name, names) if step is not None), None)


def stage_of(name: str) -> int | None:
    """Return the stage that a path or a revision names. Each stage may count its steps afresh."""
    return next(map(int, reversed(_STAGE.findall(name.lower()))), None)
