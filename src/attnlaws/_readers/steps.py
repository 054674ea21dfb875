"""The step of training that a checkpoint was saved at."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attnlaws._readers.locations import Location
from attnlaws._readers.pickles import as_numpy

_KEYS = ("iter_num", "global_step", "step")
_NAMED = re.compile(
    r"(?<![a-z])(?:steps?|iter|it|updates?|checkpoint|ckpt)[-_=]?(\d+)(k?)(?![a-z])"
)
# Neither half of a decimal number, such as a loss, is a step.
_ANY = re.compile(r"(?<!\d\.)(?<!\d)(\d+)(k?)(?!\.?\d)")


def _stated(state: Mapping[str, Any]) -> int | None:
    for value in (as_numpy(state.get(key)) for key in _KEYS):
        if type(number := value.item() if getattr(value, "ndim", 1) == 0 else value) is int:
            return number
    return None


def step_of(location: Location, state: Mapping[str, Any]) -> int | None:
    """Take what the checkpoint or the trainer beside it says, or else a number in its name."""
    if (stated := _stated(state)) is not None:
        return stated
    names = [location.revision or ""]
    if not location.on_hub:
        path = Path(location.name).expanduser().absolute()
        # These files are named alike in every checkpoint's folder.
        generic = re.fullmatch(r"(pytorch_|adapter_)?model(-\d+-of-\d+)?\.\w+", path.name)
        if (generic or path.is_dir()) and (
            stated := _stated(location.mapping("trainer_state.json") or {})
        ) is not None:
            return stated
        names = [path.name] * (not generic) + [path.parent.name] * path.is_file()
    for name in map(str.lower, names):
        for digits, thousands in (_NAMED.findall(name) or _ANY.findall(name))[-1:]:
            return int(digits) * (1000 if thousands else 1)
    return None
