"""Carries Snakemake's force flags to the batch jobs, which otherwise skip what is stored.

The flags travel in the environment. A param would not do: Snakemake would rerun the job when the
flag is dropped again, and a cluster job evaluates its params anew, always under --force.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from attnlaws._schedule.snakemake_internals import Invocation
from attnlaws._store.layout import Store

_VARIABLE = "ATTNLAWS_FORCED"
#: The suffix of each batch rule's output.
OUTPUTS = {"generate": "data", "train": "trained", "spectrum": "measured", "theory": "solved"}


def _everywhere() -> dict[str, list[str]]:
    return dict(json.loads(os.environ.get(_VARIABLE, "{}")))


def announce(store: Store, asked: Invocation) -> None:
    """Record what the command line forces. A rule's stage shows in its output."""
    outputs = asked.outputs_of(asked.forced)
    ours = {path.name for path in outputs if path.parent.parent == store.root}
    forced = [
        f"*.{end}" for end in OUTPUTS.values() if asked.forces_all or f"{{batch}}.{end}" in ours
    ]
    forced += [Path(name).name for name in asked.forced]
    os.environ[_VARIABLE] = json.dumps(_everywhere() | {store.root.as_posix(): forced})


def is_forced(store: Store, batch: str, stages: Iterable[str]) -> bool:
    """Tell whether any of some stages is forced for a batch."""
    forced = _everywhere().get(store.root.as_posix(), ())
    return any(f"{which}.{OUTPUTS[stage]}" in forced for stage in stages for which in ("*", batch))


def trains_again(store: Store, batch: str, keeps_trained: bool) -> bool:
    """Tell whether a batch must train what is stored. Unkept weights are needed to measure again."""
    stages = ["generate", "train"] if keeps_trained else ["generate", "train", "spectrum"]
    return is_forced(store, batch, stages)
