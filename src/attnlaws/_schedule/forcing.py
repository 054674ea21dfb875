"""Carries Snakemake's force flags to the batch jobs, which otherwise skip what is stored.

The flags travel in the environment. A param would not do: Snakemake would rerun the job when the
flag is dropped again, and a cluster job evaluates its params anew, always under --force.
"""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from attnlaws._store.layout import Store

_VARIABLE = "ATTNLAWS_FORCED"
#: The suffix of each batch rule's output.
OUTPUTS = {"generate": "data", "train": "trained", "spectrum": "measured", "theory": "solved"}


def _everywhere() -> dict[str, list[str]]:
    return dict(json.loads(os.environ.get(_VARIABLE, "{}")))


def announce(store: Store, settings: Any, rule_names: Mapping[str, str]) -> None:
    """Record what Snakemake's DAG settings force. A module may have renamed the stages' rules."""
    named = {*settings.forcerun, *(settings.targets if settings.forcetargets else ())}
    forced = [
        f"*.{OUTPUTS[stage]}"
        for stage, rule in rule_names.items()
        if settings.forceall or rule in named
    ]
    forced += [Path(name).name for name in named]
    os.environ[_VARIABLE] = json.dumps(_everywhere() | {store.root.as_posix(): forced})


def is_forced(store: Store, batch: str, stages: Iterable[str]) -> bool:
    """Tell whether any of some stages is forced for a batch."""
    forced = _everywhere().get(store.root.as_posix(), ())
    return any(f"{which}.{OUTPUTS[stage]}" in forced for stage in stages for which in ("*", batch))


def trains_again(store: Store, batch: str, keeps_trained: bool) -> bool:
    """Tell whether a batch must train what is stored. Unkept weights are needed to measure again."""
    return is_forced(store, batch, ["generate", "train"] + ["spectrum"] * (not keeps_trained))
