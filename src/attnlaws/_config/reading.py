"""Reads YAML as people type it, and remembers where each value stood.

Scalars stay text, and the settings models convert them. YAML's own guesses (`1e-3` is text, `no`
is false, `010` is 8, a repeated key wins) therefore never apply.
"""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from attnlaws._config.schema import MOST_STUDIES
from attnlaws._core.settings import MAX_DEPTH
from attnlaws._core.validation import ConfigError, Document, Place
from attnlaws._readers.text import decode

MAX_BYTES = 4_000_000
MAX_VALUES = 500_000
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    """Resolves nothing but null and merges, and ignores explicit tags on scalars."""

    yaml_implicit_resolvers = {
        first: [(tag, form) for tag, form in resolvers if tag in (f"{_TAG}null", f"{_TAG}merge")]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }


def read_document(path: Path) -> Document:
    """Read a YAML (or JSON) file."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    return parse_document(decode(raw), str(path))


def parse_document(text: str, source: str) -> Document:
    """Parse YAML text."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    document, loader = Document(source, None), _Loader(text)
    if text.count(",") + text.count("- ") > MAX_VALUES:  # Parsing so many would take seconds.
        raise document.error((), f"passes the limit of {MAX_VALUES:,} values")
    try:
        while loader.check_node():
            if document.content is not None:
                raise document.error((), "holds more than one YAML document; remove the ---")
            _Review(document).visit(node := loader.get_node(), ())
            document.content = loader.construct_document(node)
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


class _Review:
    """Notes each node's line, and refuses what YAML allows but a config must not hold."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._sizes: dict[int, int] = {}

    def visit(self, node: Any, place: Place) -> int:
        """Return the number of values in a node, with its aliases expanded."""
        self.document.lines.setdefault(place, node.start_mark.line + 1)
        if len(place) > MAX_DEPTH:
            raise self.document.error(place[:3], f"is nested deeper than the limit of {MAX_DEPTH}")
        if isinstance(node, yaml.ScalarNode):
            node.tag = node.tag if node.tag == f"{_TAG}null" else f"{_TAG}str"
            return 1
        if id(node) not in self._sizes:
            inner = self._mapping if isinstance(node, yaml.MappingNode) else self._sequence
            self._sizes[id(node)] = 1 + inner(node.value, place)
        if self._sizes[id(node)] > MAX_VALUES:
            problem = f"with aliases expanded, the config passes the limit of {MAX_VALUES:,} values"
            raise self.document.error(place[:3], problem)
        return self._sizes[id(node)]

    def _sequence(self, items: list[Any], place: Place) -> int:
        joined = [pair for pair in pairwise(items) if _split_number(*pair)]
        spaced = any(b.start_mark.index > a.end_mark.index + 1 for a, b in pairwise(items))
        # [50,100,200] is three numbers. [0,5] and [1,5, 2,5] are probably decimal commas.
        for whole, fraction in joined:
            if spaced or whole.value == "0" or re.match(r"0\d", fraction.value):
                raise self._decimal_comma(place, whole, fraction)
        return sum(self.visit(item, (*place, index)) for index, item in enumerate(items))

    def _mapping(self, pairs: list[tuple[Any, Any]], place: Place) -> int:
        if place == ("studies",) and len(pairs) > MOST_STUDIES:  # Reading them would take seconds.
            raise self.document.error(place, f"has too many entries; the limit is {MOST_STUDIES:,}")
        lines: dict[str, int] = {}
        for index, (key, _) in enumerate(pairs):
            if not isinstance(key, yaml.ScalarNode):
                raise self.document.error(place, "has a key that is not plain text")
            if index and _split_number((before := pairs[index - 1])[1], key):
                raise self._decimal_comma((*place, before[0].value), before[1], key)
            here, first = (*place, key.value), lines.get(key.value)
            lines[key.value] = self.document.lines[here] = key.start_mark.line + 1
            if key.value != "<<":
                key.tag = f"{_TAG}str"
                if first:
                    problem = f"is a duplicate of line {first}; keep one of the two"
                    raise self.document.error(here, problem)
        return sum(self.visit(value, (*place, key.value)) for key, value in pairs)

    def _decimal_comma(self, place: Place, whole: Any, fraction: Any) -> ConfigError:
        a, b = whole.value, fraction.value
        problem = f"{a},{b} has a decimal comma; write {a}.{b}, or put a space after the comma"
        return self.document.error(place, problem)


def _split_number(first: Any, second: Any) -> bool:
    """Tell whether two scalars are digits with nothing but a comma between them."""
    return (
        isinstance(first, yaml.ScalarNode)
        and isinstance(second, yaml.ScalarNode)
        and second.start_mark.index == first.end_mark.index + 1
        and not (first.style or second.style)
        and bool(re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", f"{first.value},{second.value}"))
    )
