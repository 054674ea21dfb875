"""Finds the embeddings, the mask, the labels and the token ids among a file's named arrays.

A name is a path, such as "seq7/embeddings", "labels/seq7" or "seq7". One part may give the role, and
the others are the key: the id of a sequence, or the name of a file with several.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from attnlaws._readers.errors import InputError

_TRUE_ON_PADDING = ("key_padding_mask", "src_key_padding_mask")
ROLES = {
    "embeddings": ("embeddings", "hidden_states", "last_hidden_state"),
    "mask": ("mask", "attention_mask"),
    "labels": ("labels", "label"),
    "token_ids": ("token_ids", "input_ids"),
    "ids": ("ids", "id", "sequence_id", "sequence_ids", "seq_id", "names", "name"),
}
#: These count only in a file that has none of the role's usual names.
_RARER = {"mask": (*_TRUE_ON_PADDING, "padding_mask", "pad_mask", "masks")}
#: ESM saves some of its layers like this.
_LAYER = re.compile(r"(.*/)?representations/(\d+)")
_MOST_NAMED = 5


def natural(name: str) -> list[Any]:
    """Sort names as people do, with s2 before s10."""
    parts = re.split(r"([0-9]{1,100})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def by_name(arrays: dict[str, Any]) -> dict[str, Any]:
    """Order the arrays of a format that does not keep the order in which they were saved."""
    return {name: arrays[name] for name in sorted(arrays, key=natural)}


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(repr, names[:_MOST_NAMED])) + more


def _rank(array: Any) -> int:
    return 1 + max(map(np.ndim, array[:1])) if isinstance(array, list) else array.ndim


def _named(path: Path, arrays: dict[str, Any], role: str) -> dict[str, str]:
    """Return the names of the arrays with a role, by their keys."""
    found: dict[str, str] = {}
    for words in (ROLES[role], _RARER.get(role, ())):
        for name in () if found else arrays:
            parts = name.split("/")
            hits = [i for i, part in enumerate(parts) if part.strip().casefold() in words]
            if hits and (role != "embeddings" or _rank(arrays[name]) > 1):
                key = "/".join(parts[: hits[-1]] + parts[hits[-1] + 1 :])
                if found.setdefault(key, name) != name:
                    raise InputError(
                        f"{path}: both {found[key]!r} and {name!r} could be the {role}"
                    )
    return found


def _last_layers(arrays: dict[str, Any]) -> dict[str, str]:
    layers = filter(None, map(_LAYER.fullmatch, arrays))
    ordered = sorted(layers, key=lambda match: int(match[2]))
    return {(match[1] or "").removesuffix("/"): match[0] for match in ordered}


def _by_shape(path: Path, arrays: dict[str, Any]) -> dict[str, str]:
    """Return the unnamed embeddings: arrays of three dimensions, or else one of two for each id."""
    names = [name for name, array in arrays.items() if _rank(array) == 3]
    names = names or [name for name, array in arrays.items() if _rank(array) == 2]
    leaves = {name.rpartition("/")[2] if "/" in name else None for name in names}
    if len(leaves) == 1 and None not in leaves:  # As in "seq7/states".
        return {name.rpartition("/")[0]: name for name in names}
    widths = {np.shape(arrays[name][0])[-1:] for name in names if len(arrays[name])}
    if len(widths) == 1 or len(arrays) == 1:
        return {name: name for name in names or arrays}
    raise _unnamed(path, arrays)


def _unnamed(path: Path, arrays: dict[str, Any]) -> InputError:
    shapes = {name: getattr(array, "shape", "a list") for name, array in list(arrays.items())[:10]}
    return InputError(
        f"{path}: name the (sequences, positions, d) array 'embeddings', or save one array of "
        f"shape (positions, d) for each sequence; it has {shapes}"
    )


@dataclass
class Sorted:
    """The arrays by role, each with an entry for every sequence."""

    #: The keys of the embeddings, and whether each holds one sequence, not several.
    single: dict[str, bool]
    ids: list[str] | None = None
    arrays: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    trusted_mask: bool = False

    @property
    def count(self) -> int:
        return len(self.arrays["embeddings"])

    def joined(self, path: Path, role: str, parts: dict[str, Any]) -> Any:
        """Return one role's arrays, given by key, in the order of the sequences."""
        if missing := [key for key in self.single if key not in parts]:
            raise InputError(f"{path} has no {role} for {_some(missing)}")
        if list(self.single.values()) == [False]:
            return parts[next(iter(self.single))]
        rows = [
            row
            for key, single in self.single.items()
            for row in ([np.asarray(parts[key])] if single else parts[key])
        ]
        return (
            np.concatenate([np.ravel(row) for row in rows]) if role in ("labels", "ids") else rows
        )

    def put(self, role: str, values: Any, by_order: bool) -> None:
        """Set a role. If it has no ids of its own, say in what order it met the sequences."""
        self.arrays[role] = values
        if by_order and self.ids and all(self.single.values()):
            self.notes.append(
                f"the {role} have no ids, so they were taken as for {_some(self.ids)}"
            )

    def take_named(
        self, path: Path, arrays: dict[str, Any], role: str, names: dict[str, str]
    ) -> None:
        """Set a role from arrays that are given by key, or by id, or as one for all sequences."""
        parts = {key: arrays[name] for key, name in names.items()}
        words = {part.strip().casefold() for name in names.values() for part in name.split("/")}
        if role == "mask" and (inverted := words.intersection(_TRUE_ON_PADDING)):
            self.notes.append(f"{inverted.pop()} is true on padding, so it was inverted")
            parts = {key: _inverted(mask) for key, mask in parts.items()}
        if role == "mask":
            self.trusted_mask = bool(words & {"attention_mask", *_TRUE_ON_PADDING})
        if len(parts) == 1 and parts.keys() != self.single.keys():
            self.put(role, next(iter(parts.values())), by_order=True)
        elif self.ids and not parts.keys() & self.single.keys():
            by_id = Sorted(dict.fromkeys(self.ids, True)).joined(path, role, parts)
            self.put(role, by_id, by_order=False)
        else:
            self.put(role, self.joined(path, role, parts), by_order=False)

    def take(self, path: Path, arrays: dict[str, Any], role: str) -> None:
        """Set a role from a file of its own."""
        names = _named(path, arrays, role)
        if not names and (len(arrays) == 1 or arrays.keys() & {*self.single, *(self.ids or ())}):
            names = {name: name for name in arrays}
        if not names:
            raise InputError(
                f"{path} should hold one array, one named {role!r}, or one for each id"
            )
        ids = _named(path, arrays, "ids")
        if self.ids and len(names) == len(ids) == 1:  # Its rows may be in another order.
            own_ids, rows = (arrays[name] for name in (*ids.values(), *names.values()))
            arrays = dict(zip(_texts(own_ids), rows, strict=False))
            names = {name: name for name in arrays}
        self.take_named(path, arrays, role, names)


def _inverted(mask: Any) -> Any:
    return [row == 0 for row in mask] if isinstance(mask, list) else mask == 0


def _texts(ids: Any) -> list[str]:
    return np.ravel(ids).astype(str).tolist()


def _unfit(found: Sorted, role: str) -> str:
    """Say why a role that came with the embeddings cannot be what its name suggests."""
    values, embeddings = found.arrays[role], found.arrays["embeddings"]
    if role == "labels" and found.ids and len(set(_texts(values))) == found.count:
        return "the labels all differ, so they were taken for names and not used"
    grids = [getattr(array, "shape", ())[:2] for array in (values, embeddings)]
    if role == "token_ids" and all(grids) and grids[0] != grids[1]:
        return f"the token ids have the shape {grids[0]}, not {grids[1]}, so they were not used"
    return ""


def sort_arrays(path: Path, arrays: dict[str, Any], wanted: Sequence[str]) -> Sorted:
    """Return the embeddings, and those of the `wanted` roles that the arrays have."""
    names = defaultdict(dict, {role: _named(path, arrays, role) for role in ROLES})
    taken = {name for role in names.values() for name in role.values()}
    loose = {name: array for name, array in arrays.items() if name not in taken}
    layers = {} if names["embeddings"] else _last_layers(loose)
    keys = names["embeddings"] or layers or _by_shape(path, loose or arrays)
    parts = {key: arrays[name] for key, name in keys.items()}
    several = len(parts) > 1 or bool(layers)
    found = Sorted({key: several and (_rank(a) == 2 or len(a) == 1) for key, a in parts.items()})
    if path.is_dir():  # There, a file of three dimensions is a batch, however small.
        batches = any(_rank(a) == 3 and len(a) > 1 for a in parts.values())
        found.single = {key: _rank(a) == 2 or not batches for key, a in parts.items()}
    elif len(parts) > 1 and not all(found.single.values()):
        raise _unnamed(path, arrays)
    found.arrays["embeddings"] = found.joined(path, "embeddings", parts)
    used = {*keys.values(), *(taken - set(names["ids"].values()))}
    if all(found.single.values()):
        found.ids = None if all(re.fullmatch(r"arr_\d+", key) for key in keys) else list(keys)
    elif len(parts) > 1:
        found.notes.append(f"the sequences of {_some(list(keys))} were joined, in that order")
    if found.ids is None and (ids := names["ids"]):
        listed = [text for name in ids.values() for text in _texts(arrays[name])]
        if len(listed) == len(set(listed)) == found.count:
            found.ids = listed
            used.update(ids.values())
    for role in filter(names.get, wanted):
        found.take_named(path, arrays, role, names[role])
        if reason := _unfit(found, role):
            found.notes.append(reason)
            del found.arrays[role]
    # A single number or text, such as a model's name, is no array that could have been meant.
    if unused := [name for name, array in arrays.items() if name not in used and _rank(array)]:
        what = "array {} was" if len(unused) == 1 else "arrays {} were"
        found.notes.append(f"the {what.format(_some(unused))} not used")
    return found
