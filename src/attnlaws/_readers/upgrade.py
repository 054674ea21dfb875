"""Brings a stored result up to date. It only adds what earlier releases left out."""

import json
from typing import Any

import numpy as np

from attnlaws._core.datasets import Provenance
from attnlaws._core.results import UNFINISHED, Table, Variable

# The values that earlier releases had no setting for. They stay, whatever becomes of the defaults.
_PROBLEM = {"head": "tied", "mask": "none", "inputs": {"kind": "isotropic"}, "loss": "squared"}
_PROBLEM |= {"activation": "softmax"}
_TRAINING: Provenance = {"batch_size": None, "snapshots": 0}
_TRAINING |= {"stream": False, "schedule": "cosine", "warmup": 0.0, "start_scale": 1.0}
_DEFAULTS: dict[str, dict[str, Provenance]] = {
    "attention": {"problem": _PROBLEM, "training": _TRAINING},
    "pooling": {"problem": {"zipf": 0.0, "filler": 0.0}},
}
#: By model, the training settings that releases accepted and ignored, with their defaults.
RETIRED_TRAINING: dict[str, dict[str, Any]] = {
    "pooling": {"solver": "adam", "learning_rate": 0.1, "damping": 0.7, "tolerance": 1e-3}
    | {"max_steps": 20_000, "device": "cpu"}
}


def retired_in_key(model: str, training: Provenance) -> dict[str, Any]:
    """Return those of a stored run's retired settings that entered its key."""
    defaults = RETIRED_TRAINING.get(model, {})
    given = {key: training[key] for key in defaults if key in training and key != "device"}
    return {key: value for key, value in given.items() if value != defaults[key]}


def upgraded_study(study: Provenance) -> Provenance:
    """Return the study.json of a model's study as this release would have written it."""
    added: Provenance = {"chosen": {}}
    if (model := study["model"]) in RETIRED_TRAINING:
        retired = (retired_in_key(model, json.loads(text)["training"]) for text in study["points"])
        added["retired_training"] = list({str(keys): keys for keys in retired if keys}.values())
    return added | study


def upgraded_settings(settings: Provenance) -> Provenance:
    """Return a file's settings as this release would have written them."""
    if "figures" in settings:  # A summary.
        return {"chosen": {}} | settings
    if "problem" not in settings or settings["model"] not in ("attention", "pooling"):
        return settings
    settings = {"method": "simulation" if "seed" in settings else "theory"} | settings
    return upgraded_point(settings["model"], settings)


def upgraded_point(model: str, point: Provenance) -> Provenance:
    """Return the `problem` and any `training` of a run, or of one point of a summary, in full."""
    defaults = _DEFAULTS.get(model, {})
    return point | {
        part: point[part] | {k: v for k, v in defaults[part].items() if k not in point[part]}
        for part in defaults.keys() & point.keys()
    }


def missing_variables(table: Table, settings: Provenance) -> Table:
    """Return the variables that a file lacks, as far as its others and its upgraded settings decide."""
    if (settings.get("model"), settings.get("method")) != ("attention", "simulation"):
        return {}
    added = {}
    if "weight_decay_used" in table:
        width = np.array(settings["problem"]["width_ratio"])
        added["width_ratio_used"] = Variable((), width, "κ after tuning")
    if "test_error" in table:
        stopped = ~table["converged"].values.astype(bool)
        added["inexact"] = Variable((), np.array(stopped), "whether there is a caveat")
        caveat = np.where(stopped, UNFINISHED, "")
        added["caveat"] = Variable((), caveat, "why the result may be off here")
    return {name: variable for name, variable in added.items() if name not in table}
