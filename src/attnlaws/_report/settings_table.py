"""A study's settings as they were used: with their defaults, and with what its axes changed."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_jsonable_python

from attnlaws._analyses.registry import ANALYSES
from attnlaws._core.results import Arrays
from attnlaws._core.settings import dotted
from attnlaws._models.registry import MODELS
from attnlaws._report.claims.scope import Setup
from attnlaws._report.registry import REPORTS

_MOST_VALUES, _LONGEST = 8, 200
_OF_A_STUDY = {
    "case": "named changes to the settings",
    "repeats": "runs at each point, each on its own random data",
    "seed": "the seed of each point's first run",
    "fit.quantity": "what a law is fitted to",
    "fit.shape": "power_law has a floor, and plain has none",
    "fit.window": "the regime whose points are fitted",
}
#: The fields of any part that is read from a file.
_OF_A_FILE = {
    "path": "where it is read from",
    "content": "a checksum of what was read",
    "rows": "the number of rows that were read",
}


class Setting(NamedTuple):
    """One row. Its note is "default", "varied" or nothing."""

    name: str
    value: str
    note: str
    meaning: str


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    text = "none" if value is None else value
    text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"


def meaning(model: str, name: str) -> str:
    """Explain a setting, which is named by its dotted path."""
    known = {**REPORTS[model].words, **REPORTS[model].meanings, **_OF_A_STUDY}
    return known.get(name) or _OF_A_FILE.get(name.rpartition(".")[2], "")


def _row(name: str, values: Iterable[Any], default: bool, model: str) -> Setting:
    texts = list(dict.fromkeys(map(_text, values)))
    separator = "; " if any("," in text for text in texts) else ", "
    note = "varied" if len(texts) > 1 else "default" if default else ""
    if len(texts) > _MOST_VALUES:
        texts = [*texts[:3], "…", f"{texts[-1]} ({len(texts):,} values)"]
    return Setting(name, separator.join(texts), note, meaning(model, name))


def _of_analysis(settings: dict[str, Any]) -> list[Setting]:
    given, model = settings["config"]["problem"], settings["model"]
    rows = []
    for name, field in ANALYSES[model].settings.model_fields.items():
        value = given[name] if name in given else field.get_default(call_default_factory=True)
        rows.append(_row(name, [to_jsonable_python(value)], name not in given, model))
    return rows


def settings_table(summary: Arrays, settings: dict[str, Any]) -> list[Setting]:
    """Return the rows, with those at their default last. Training is listed only where it was done."""
    if not (model := MODELS.get(settings["model"])):
        return _of_analysis(settings)
    texts = np.ravel(summary["settings"])
    repeats = np.sum(summary.get("status", np.empty((texts.size, 0), str)) != "not run", axis=-1)
    values = defaultdict[str, list[Any]](list)
    values |= {axis: summary[axis].tolist() for axis in settings["axes"]}
    changed = {*settings["axes"], "repeats", *settings["config"].keys() & {"seed"}}
    options, untouched = model.theory_options().model_dump(), model.training().model_dump()
    for text, count in zip(texts, np.ravel(repeats), strict=True):
        point = json.loads(str(text))
        point["theory"] = options | point["theory"]
        if not count and point["training"] == untouched:
            point["training"] = {}
        setup = Setup.of(model, point)
        changed |= setup.changed
        for name in (name for name in setup.values if name not in settings["axes"]):
            values[name].append(setup.values[name])
    values["repeats"] = np.ravel(repeats).tolist()
    if np.any(repeats):
        values["seed"] = [settings["config"].get("seed", 0)]
    fit = dict(dotted({"fit": settings["fit"] or {}}))
    values |= {name: [value] for name, value in fit.items()}
    changed |= dict(dotted({"fit": settings["config"].get("fit") or {}})).keys()
    rows = (_row(n, own, n not in changed, model.name) for n, own in values.items())
    return sorted(rows, key=lambda row: row.note == "default")
