"""The HTML report: one file, with its figures inside, that needs no network."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
import numpy as np
from PIL import Image

from attnlaws._core.datasets import versions
from attnlaws._core.results import Arrays
from attnlaws._readers.results import read
from attnlaws._report.captions import Notes, explained, kind_of
from attnlaws._report.claims import check_claims
from attnlaws._report.claims.checks import Check
from attnlaws._report.claims.claim import Row
from attnlaws._report.claims.evidence import LEAST_REPEATS, Evidence
from attnlaws._report.readings import reading
from attnlaws._report.registry import REPORTS
from attnlaws._report.settings_table import settings_table
from attnlaws._store import files, ledger
from attnlaws._store.layout import Store
from attnlaws._summaries.troubles import troubles

# A larger file is linked where it lies. So are all, once the page holds this much of them.
_LARGEST_DOWNLOAD, _MOST_DOWNLOADS = 2e6, 60e6
_MOST_CHECKS = 24
_TYPES = {".pdf": "application/pdf", ".csv": "text/csv"}


class _Picture(NamedTuple):
    source: str
    size: tuple[int, int]
    notes: Notes


class _StudyFigure(NamedTuple):
    name: str
    shows: tuple[str, ...]
    picture: _Picture
    pdf: str
    csv: str


class _Judged(NamedTuple):
    """A claim that was tested, with its worst comparisons and their figure."""

    id: str
    row: Row
    checks: list[Check]
    picture: _Picture


def _embedded(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _picture(file: Path | io.BytesIO, notes: Notes | None = None) -> _Picture:
    with Image.open(file) as image:  # A palette makes it a third of the size.
        small = io.BytesIO()
        image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(small, "png")
        notes = notes or Notes.from_metadata(image.info)
    return _Picture(_embedded("image/png", small.getvalue()), image.size, notes)


def _judged(number: int, row: Row) -> _Judged:
    from attnlaws._report.claims.figure import claim_picture  # Many reports test no claim.

    claim, checks = row.claim, row.checks[:_MOST_CHECKS]
    text = "\n".join([claim.statement, claim.compares, *claim.tolerance, *claim.parts])
    symbols = explained(text, REPORTS[claim.about.model].symbols)[0]
    notes = Notes("Each comparison must lie within its grey bar.", symbols)
    return _Judged(f"claim-{number}", row, checks, _picture(claim_picture(claim, checks), notes))


def _introduction(model: str) -> dict[str, str]:
    report = REPORTS[model]
    file = report.picture and package_files("attnlaws._report").joinpath(report.picture)
    picture = _embedded("image/svg+xml", file.read_bytes()) if file else ""
    return {"title": report.title, "about": report.about, "picture": picture}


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

    def _figure(self, settings: dict[str, Any], name: str) -> _StudyFigure:
        stem = self.store.figure(settings["name"], name)
        downloads = (self._download(Path(f"{stem}{suffix}")) for suffix in _TYPES)
        shows = kind_of(settings, name).shows
        return _StudyFigure(name, shows, _picture(Path(f"{stem}.png")), *downloads)

    def _count(self, summary: Arrays, name: str) -> None:
        """Count a study's results, and note when they were written."""
        times = []
        for kind, prefixes in (("simulation", [""]), ("theory", ["theory_", "curve_", "map_"])):
            keys = {key for p in prefixes for key in np.ravel(summary.get(f"{p}key", [])) if key}
            paths = filter(Path.exists, (self.store.stored(kind, key) for key in keys))
            times += [path.stat().st_mtime for path in paths]
            self.keys[kind] |= keys
        self.moments += times or [self.store.summary(name).stat().st_mtime]

    def add(self, name: str) -> None:
        stored = read(self.store.summary(name))
        summary, settings = stored.arrays, stored.settings
        fit = read(self.store.fit(name)).arrays if settings.get("fit") else None
        self.evidence.add(summary, settings, fit)
        self._count(summary, name)
        report, description = REPORTS[settings["model"]], settings["description"]
        names = settings.get("figures", report.figures_for(settings["config"]["problem"]))
        self.studies[name] = {
            "id": f"study-{len(self.studies) + 1}",
            "model": settings["model"],
            "description": description,
            "troubles": troubles(stored.table),
            "reading": reading(summary, settings, fit),
            "settings": settings_table(summary, settings),
            "table": self._download(self.store.table(name)),
            "figures": [self._figure(settings, figure) for figure in names],
        }


def write_page(store: Store, names: Sequence[str], failed: Mapping[str, str] | None = None) -> None:
    """Write the report on some studies, naming those that `failed` and why."""
    page = _Page(store)
    for name in names:
        page.add(name)
    sources = files.read_json(store.sources)
    sources = sources if isinstance(sources, dict) else {}
    ends = (min(page.moments), max(page.moments)) if page.moments else ()
    models = dict.fromkeys(study["model"] for study in page.studies.values())
    rows = check_claims(page.evidence)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("attnlaws", "_report"), autoescape=True, trim_blocks=True
    )
    text = templates.get_template("page.html").render(
        introductions=[*map(_introduction, models)],
        studies=page.studies,
        failed=failed or {},
        counts={kind: len(keys) for kind, keys in page.keys.items()},
        days=sorted({datetime.fromtimestamp(moment, UTC).date() for moment in ends}),
        configs=sorted({Path(str(sources[name])).name for name in names if sources.get(name)}),
        versions=json.loads(versions()),
        judged=[_judged(number, row) for number, row in enumerate(rows, 1) if row.checks],
        untested=[row.claim for row in rows if not row.checks],
        least_repeats=LEAST_REPEATS,
    )
    ledger.write_bytes(store.report, text.encode())
