"""The HTML report: one file, with its figures inside, that needs no network."""

import base64
import io
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
import numpy as np
import yaml
from PIL import Image

from attnlaws._config.figures import FIGURE_KINDS, caption
from attnlaws._core.datasets import versions
from attnlaws._core.results import Arrays
from attnlaws._readers.results import read
from attnlaws._report.claims import check_claims
from attnlaws._report.claims.evidence import LEAST_DIM, LEAST_REPEATS, Evidence
from attnlaws._report.readings import reading
from attnlaws._store import files
from attnlaws._store.layout import Store
from attnlaws._summaries.troubles import troubles

# A larger file is linked where it lies. So are all, once the page holds this much of them.
_LARGEST_DOWNLOAD, _MOST_DOWNLOADS = 2e6, 60e6
_TYPES = {".pdf": "application/pdf", ".csv": "text/csv"}


class _AsTyped(yaml.SafeDumper):
    """A config's numbers are kept as text, and are shown without the quotes that would say so."""

    def choose_scalar_style(self) -> Any:
        self.event.implicit = (True, True)  # type: ignore[union-attr]
        return super().choose_scalar_style()


class _Picture(NamedTuple):
    name: str
    caption: str
    source: str
    size: tuple[int, int]
    pdf: str
    csv: str


def _embedded(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


class _Page:
    """Gathers the studies one by one."""

    def __init__(self, store: Store) -> None:
        self.store, self.evidence, self._held = store, Evidence(), 0
        self.studies: dict[str, dict[str, Any]] = {}
        self.keys: dict[str, set[str]] = {"simulation": set(), "theory": set()}
        self.moments: list[float] = []

    def _download(self, path: Path) -> str:
        if (size := path.stat().st_size) > _LARGEST_DOWNLOAD or self._held > _MOST_DOWNLOADS:
            return quote(path.relative_to(self.store.root).as_posix())
        self._held += size
        return _embedded(_TYPES[path.suffix], path.read_bytes())

    def _picture(self, settings: dict[str, Any], name: str) -> _Picture:
        stem, small = self.store.figure(settings["name"], name), io.BytesIO()
        with Image.open(f"{stem}.png") as image:  # A palette makes it a third of the size.
            image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(small, "png")
        downloads = (self._download(Path(f"{stem}{suffix}")) for suffix in _TYPES)
        source = _embedded("image/png", small.getvalue())
        return _Picture(name, caption(settings, name), source, image.size, *downloads)

    def _count(self, summary: Arrays, name: str) -> Counter[str]:
        """Count a study's results, and note when they were written."""
        counts, times = Counter[str](), []
        for kind, prefixes in (("simulation", [""]), ("theory", ["theory_", "curve_"])):
            keys = {key for p in prefixes for key in np.ravel(summary.get(f"{p}key", [])) if key}
            paths = filter(Path.exists, (self.store.stored(kind, key) for key in keys))
            times += [path.stat().st_mtime for path in paths]
            self.keys[kind] |= keys
            counts[kind] = len(keys)
        self.moments += times or [self.store.summary(name).stat().st_mtime]
        return counts

    def add(self, name: str) -> None:
        stored = read(self.store.summary(name))
        summary, settings = stored.arrays, stored.settings
        fit = read(self.store.fit(name)).arrays if settings.get("fit") else None
        self.evidence.add(summary, settings, fit)
        config = {key: value for key, value in settings["config"].items() if key != "description"}
        text = yaml.dump(
            config, Dumper=_AsTyped, sort_keys=False, allow_unicode=True, default_flow_style=None
        )
        names = settings.get("figures", FIGURE_KINDS[settings["model"]])
        self.studies[name] = {
            "id": f"study-{len(self.studies) + 1}",
            "description": settings["description"],
            "counts": self._count(summary, name),
            "troubles": troubles(stored.table),
            "reading": reading(summary, settings, fit),
            "settings": text,
            "table": self._download(self.store.table(name)),
            "figures": {figure: self._picture(settings, figure) for figure in names},
        }


def write_page(store: Store, names: Sequence[str], failed: Mapping[str, str] | None = None) -> None:
    """Write the report on some studies, naming those that `failed` and why."""
    page = _Page(store)
    for name in names:
        page.add(name)
    sources = files.read_json(store.sources)
    sources = sources if isinstance(sources, dict) else {}
    ends = (min(page.moments), max(page.moments)) if page.moments else ()
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("attnlaws", "_report"), autoescape=True, trim_blocks=True
    )
    text = templates.get_template("page.html").render(
        studies=page.studies,
        failed=failed or {},
        counts={kind: len(keys) for kind, keys in page.keys.items()},
        days=sorted({datetime.fromtimestamp(moment, UTC).date() for moment in ends}),
        configs=sorted({Path(str(sources[name])).name for name in names if sources.get(name)}),
        versions=json.loads(versions()),
        rows=check_claims(page.evidence),
        least_dim=LEAST_DIM,
        least_repeats=LEAST_REPEATS,
    )
    with files.replacing(store.root / "report.html") as temporary:
        temporary.write_text(text, encoding="utf-8")
