"""Reads YAML as people type it, and remembers where each value stood.

Scalars stay text, and the settings models convert them. YAML's own guesses (`1e-3` is text, `no`
is false, `010` is 8, a repeated key wins) therefore never apply.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 4_000_000
MAX_VALUES = 500_000
MAX_DEPTH = 20

Place = tuple[str | int, ...]
_NULLS = ("", "~", "null", "Null", "NULL")


class ConfigError(ValueError):
    """A config that cannot be used. The message names the place and the cause."""


@dataclass
class Document:
    """The content of a config, with the line of each key."""

    source: str
    content: Any
    lines: dict[Place, int] = field(default_factory=dict)

    def locate(self, place: Place, problem: str) -> str:
        """Return a message that starts with the file, the nearest known line and the key."""
        known = (place[:n] for n in range(len(place), 0, -1) if place[:n] in self.lines)
        line = next((f", line {self.lines[part]}" for part in known), "")
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
        return f"{self.source}{line}: {key[1:] + ': ' if key else ''}{problem}"

    def error(self, place: Place, problem: str) -> ConfigError:
        """Return the error to raise for one place."""
        return ConfigError(self.locate(place, problem))


def read_document(path: Path) -> Document:
    """Read a YAML (or JSON) file."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ConfigError(
            f"{path}, line {line}: this is not UTF-8; save the file as UTF-8"
        ) from None
    return parse_document(text, str(path))


def parse_document(text: str, source: str) -> Document:
    """Parse YAML text."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    document = Document(source, None)
    events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                if document.content is not None:
                    raise document.error((), "holds more than one YAML document; remove the ---")
                document.content = _Builder(document, events).build(event, ())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        problem = f"{error.problem}; check the indentation, brackets and quotes up to here"
        if "nesting depth" in problem:
            problem = f"is nested deeper than the limit of {MAX_DEPTH}"
        if re.match(r" *\t", "".join(text.splitlines()[line : line + 1])):
            problem = "this line is indented with a tab; use spaces"
        raise ConfigError(f"{source}, line {line + 1}: {problem}") from None
    except yaml.YAMLError as error:
        raise ConfigError(f"{source} is not a text file: {str(error).splitlines()[0]}") from None
    return document


class _Builder:
    """Turns parser events into lists and mappings, counting what each alias stands for."""

    def __init__(self, document: Document, events: Iterator[Any]) -> None:
        self.document, self.events = document, events
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def build(self, event: Any, place: Place) -> Any:
        self.document.lines.setdefault(place, event.start_mark.line + 1)
        before = self.values
        self.values += 1
        if len(place) > MAX_DEPTH:
            raise self.document.error(place[:3], f"is nested deeper than the limit of {MAX_DEPTH}")
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.document.error(place, f"*{event.anchor} is not defined before this line")
            value, size = self.anchors[event.anchor]
            self.values += size
        elif isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(place)
        else:
            value = self._mapping(place)
        if self.values > MAX_VALUES:
            problem = f"with aliases expanded, the config passes the limit of {MAX_VALUES:,} values"
            raise self.document.error(place[:3], problem)
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = value, self.values - before
        return value

    def _sequence(self, place: Place) -> list[Any]:
        items: list[Any] = []
        joined: list[tuple[Any, Any]] = []
        previous, spaced = None, False
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            if _split_number(previous, event):
                joined.append((previous, event))
            elif previous:
                spaced |= event.start_mark.index > previous.end_mark.index + 1
            items.append(self.build(event, (*place, len(items))))
            previous = event
        # [50,100,200] is three numbers. [0,5] and [1,5, 2,5] are probably decimal commas.
        for whole, fraction in joined:
            if spaced or whole.value == "0" or re.match(r"0\d", fraction.value):
                raise self._decimal_comma(place, whole, fraction)
        return items

    def _mapping(self, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        previous = None
        while not isinstance(key := next(self.events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self.document.error(place, "has a key that is not plain text")
            if _split_number(previous, key):
                raise self._decimal_comma((*place, *list(own)[-1:]), previous, key)
            here, line = (*place, key.value), key.start_mark.line + 1  # type: ignore[union-attr]
            first = self.document.lines.get(here)
            self.document.lines[here] = line
            if key.value in own:
                raise self.document.error(
                    here, f"is a duplicate of line {first}; keep one of the two"
                )
            value = self.build(previous := next(self.events), here)
            if key.value != "<<":
                own[key.value] = value
                continue
            for parent in value if isinstance(value, list) else [value]:
                if not isinstance(parent, dict):
                    raise self.document.error(here, "can merge only mappings")
                inherited = parent | inherited
        return inherited | own

    def _decimal_comma(self, place: Place, whole: Any, fraction: Any) -> ConfigError:
        a, b = whole.value, fraction.value
        problem = f"{a},{b} has a decimal comma; write {a}.{b}, or put a space after the comma"
        return self.document.error(place, problem)


def _split_number(first: Any, second: Any) -> bool:
    """Tell whether two scalars are digits with nothing but a comma between them."""
    return (
        isinstance(first, yaml.ScalarEvent)
        and isinstance(second, yaml.ScalarEvent)
        and second.start_mark.index == first.end_mark.index + 1  # type: ignore[union-attr]
        and not (first.style or second.style)
        and bool(re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", f"{first.value},{second.value}"))
    )
