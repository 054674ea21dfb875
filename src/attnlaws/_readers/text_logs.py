"""Reads what training scripts print: `key: value`, `key=value` or `key value`, among other lines.

A key is the few words before a number. A name means the key that equals it, or else one that ends
in it, so `step` finds "INFO step" and `iteration` finds "validation loss at iteration".
"""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from attnlaws._readers.errors import InputError
from attnlaws._readers.records import Record, Sheet, folded, names_a_rate, rows_of
from attnlaws._readers.text_tables import first_lines

_JOINT = r"""["']?(?:[ \t]*+[:=][ \t]*+["'\[]?(?:tensor\(|np\.float\d\d\()?|[ \t]++\[?)"""
_NUMBER = r"[-+]?(?:(?:\d+|\.\d+)(?:[.,]\d+)*(?:e[-+]?\d+)?|(?:nan|inf)\b)"
_WORD = r"[\w./@%()-]{0,80}+"
_PAIR = re.compile(
    rf"(?<![\w./@-])([^\W\d]{_WORD}(?: (?![-+.\d]){_WORD}(?<! )){{0,6}}?){_JOINT}({_NUMBER})([a-z%]*)",
    re.IGNORECASE,
)
_LEVEL = re.compile(r"^(?:.* )?(?:info|debug|warning|notice) ")
_SPLIT = re.compile(
    r"(?<![\w/=.-])(train(?:ing)?|val(?:id(?:ate|ation)?)?|eval(?:uation)?|test)(?![\w/=.-])"
)
_MULTIPLES, _MOST_KEYS = frozenset("kKMBGT%"), 1000
#: A line's number, and its values by their keys.
_Line = tuple[int, dict[str, str]]


def _pattern(name: str) -> str:
    return r"(?<![\w./@-])" + r"[ \t]+".join(map(re.escape, name.split()))


def is_log(text: str, wanted: Sequence[str], numeric: Sequence[str]) -> bool:
    """Tell whether numbers follow their names. In a table, the names stand once, in the header."""
    if len(numeric) < 2 or all(name.strip().isdigit() for name in numeric):
        return False
    names = [re.compile(_pattern(name), re.IGNORECASE) for name in wanted]
    paired = re.compile(f"(?:{'|'.join(map(_pattern, numeric))}){_JOINT}{_NUMBER}", re.IGNORECASE)
    lines = first_lines(text)
    for line, below in itertools.pairwise(lines):
        if all(name.search(line) for name in names) and not paired.search(line):
            marks = [*",;|\t"] if paired.search(below) else [*",;|\t", None]
            if any(len(line.split(mark)) == len(below.split(mark)) > 1 for mark in marks):
                return False
    found = paired.finditer(text)
    return len([*itertools.islice(found, 3)]) == 3


@lru_cache(_MOST_KEYS)
def _key(words: str) -> str:
    return _LEVEL.sub("", folded(words))


def _ends_in(key: str, name: str) -> bool:
    return key == name or key.endswith(f" {name}")


class _Log:
    """The lines that hold a name that is asked for, or a learning rate."""

    def __init__(self, path: Path, wanted: Sequence[str], numeric: Sequence[str]) -> None:
        self.path, self.numeric = path, [folded(name) for name in numeric]
        self.names = list(dict.fromkeys(map(folded, wanted)))
        #: For each key, the name that it ends in; the key itself for a rate; or nothing.
        self.meanings: dict[str, str] = {}
        self._bare_y = _SPLIT.sub("", self.numeric[-1]).strip()
        self._units: dict[str, str] = {}
        self._labels = {
            name: re.compile(rf"""{_pattern(name)}{_JOINT}([^\s|,;"'\]}}]+)""", re.IGNORECASE)
            for name in self.names
            if name not in self.numeric and not names_a_rate(name)
        }

    def _meaning(self, key: str) -> str:
        if (known := self.meanings.get(key)) is None:
            names = sorted((name for name in self.names if _ends_in(key, name)), key=len)
            known = names[-1] if names else key if names_a_rate(key) else ""
            if known or len(self.meanings) < _MOST_KEYS:
                self.meanings[key] = known
        return known

    def _with_split(self, key: str, line: str) -> str:
        """In "[eval] step 5 loss 2.1", the key is "eval loss"."""
        lead, x, _ = line.casefold().partition(self.numeric[0])
        splits = _SPLIT.findall(lead) if x and key not in lead else []
        return f"{splits[-1]} {key}" if splits else key

    def pairs(self, line: str) -> dict[str, str]:
        """Return the values of one line. A unit is dropped as long as it stays the same."""
        found: dict[str, str] = {}
        for name, pattern in self._labels.items():
            if label := pattern.search(line):
                found[name], self.meanings[name] = label[1], name
                line = f"{line[: label.start()]}|{line[label.end() :]}"
        for words, number, unit in _PAIR.findall(line):
            if (key := _key(words)) == self._bare_y:
                key = self._with_split(key, line)
            if self._meaning(key):
                same = unit not in _MULTIPLES and self._units.setdefault(key, unit) == unit
                found.setdefault(key, number if same else number + unit)
        return found

    def keys(self) -> dict[str, list[str]]:
        """Return the keys that each column is read from, the best first. For y there is one."""
        found: dict[str, list[str]] = {}
        for key in sorted(filter(self.meanings.get, self.meanings), key=len):
            found.setdefault(self.meanings[key], []).append(key)
        for name in (name for name in reversed(self.names) if name not in found):
            known = [key[:40] for key in self.meanings][-80:]
            raise InputError(f"{self.path} has no column {name!r}; its lines have the keys {known}")
        if (y := self.numeric[-1]) not in found[y] and len(found[y]) > 1:
            raise InputError(f"{self.path}: {y!r} may be any of {found[y][:8]}; name one of them")
        return found | {y: found[y][:1]}


def _is_cut_short(text: str, lines: Sequence[_Line], key: str) -> bool:
    """Tell whether the text ends in a value that has fewer digits than those before it."""
    values = [pairs[key] for _, pairs in lines[-20:] if key in pairs]
    return (
        len(values) > 3
        and text.endswith(values[-1])
        and len(values[-1]) < min(map(len, values[:-1]))
    )


def log_sheet(
    path: Path, text: str, wanted: Sequence[str], numeric: Sequence[str], most: int
) -> Sheet:
    """Return a row for each line with y or a rate. `numeric` lists x, and then y.

    A column that never shares a line with y has the last value above it.
    """
    log, lines = _Log(path, wanted, numeric), list[_Line]()
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if pairs := log.pairs(line):
            lines.append((number, pairs))
        if len(lines) > most:
            raise InputError(f"{path} has more than the limit of {most:,} lines with these keys")
    keys, y = log.keys(), log.numeric[-1]
    with_y = {key for _, pairs in lines if keys[y][0] in pairs for key in pairs}
    carried = [name for name in log.names if with_y.isdisjoint(keys[name])]
    for name in (name for name in carried if name in keys[name]):
        keys[name] = [name]  # "time per step" is no step.
    notes = [f"each {y} takes the last {name} above it, as its line has none" for name in carried]
    notes += [f"{y} is read from the key {key!r}" for key in keys[y] if key != y]
    cut, telling = _is_cut_short(text, lines, keys[y][0]), {y, *filter(names_a_rate, keys)}
    sources = [(name, key) for name, own in keys.items() for key in reversed(own)]

    def records() -> Iterator[Record]:
        latest: dict[str, str] = {}
        lines.reverse()  # Each line is let go as its row is made.
        while lines:
            number, pairs = lines.pop()
            record = {name: pairs[key] for name, key in sources if key in pairs}
            latest |= {name: record[name] for name in carried if name in record}
            if not telling.isdisjoint(record):
                yield f"line {number}", None if cut and not lines else latest | record

    return Sheet(rows_of(records(), wanted), "lines", notes=notes)
