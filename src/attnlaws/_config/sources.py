"""Finds the config of one invocation: in files, or handed over by a workflow that embeds this one."""

import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from attnlaws._config.reading import read_document
from attnlaws._config.schema import Config
from attnlaws._core.validation import Document

DEFAULT_CONFIG = Path("config.yaml")


def _merge(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, Mapping)):
        return changes
    return base | {key: _merge(base.get(key), value) for key, value in changes.items()}


def from_files(paths: Sequence[Path], overrides: Mapping[str, Any]) -> Document:
    """Read some files, merged in order, with the values of Snakemake's --config on top."""
    document, *others = map(read_document, paths)
    for other in others:
        content = _merge(document.content, other.content)
        document = Document(f"{document.source} and {other.source}", content)
    if overrides:
        document.content = _merge(document.content, dict(overrides))
    return document


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _with_text_keys(inner) for key, inner in value.items()}
    return value


def from_host(config: Mapping[str, Any]) -> Document:
    """Take our keys from another workflow's config. One that looks misspelt is kept, to be named."""
    ours = {
        key: value
        for key, value in _with_text_keys(config).items()
        if difflib.get_close_matches(key.lower(), Config.model_fields, cutoff=0.85)
    }
    return Document("the module's config", ours)


def read_own_keys(path: Path) -> Document:
    """Read a config that may also hold the keys of a workflow that embeds this one."""
    document = read_document(path)
    if isinstance(document.content, dict) and "studies" in document.content:
        document.content = from_host(document.content).content
    return document
