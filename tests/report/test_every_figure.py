"""Every figure is drawn, from the shipped configs shrunk to a few points of each study."""

import csv
import json
import re
from contextlib import chdir
from types import SimpleNamespace

import jinja2
import pytest
import yaml
from in_process import compute
from matplotlib.text import Text
from project import CHECKOUT
from shrunk import one_study_per_figure
from symbols import unexplained

from attnlaws import load
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._models.registry import MODELS
from attnlaws._report import figures
from attnlaws._report.captions import kind_of
from attnlaws._report.claims import check_claims
from attnlaws._report.claims.checks import near
from attnlaws._report.claims.claim import Row
from attnlaws._report.claims.evidence import Evidence
from attnlaws._report.claims.scope import Setup
from attnlaws._report.page import write_page
from attnlaws._report.registry import REPORTS

FIGURES = [(model, figure) for model in MODELS for figure in REPORTS[model].figures]
CLAIMS = [row.claim for row in check_claims(Evidence())]
CONFIGS = [CHECKOUT / "config.yaml", *sorted(CHECKOUT.glob("workflow/*.yaml"))]
#: How a figure names a quantity, where that is not by the quantity's own words.
CALLED = {
    "eigenvalues": "eigenvalue|singular value",
    "top_eigenvalue": "eigenvalue",
    "error_split": "overfitting",
    "population_alignment": "alignment in the population",
    "weights": "weight w",
}


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """By model and figure: its texts, its notes and its CSV's rows. Then the page with all."""
    config = yaml.safe_dump({"studies": one_study_per_figure()}, sort_keys=False)
    store, found, notes_on = compute(config, tmp_path_factory.mktemp("all")), {}, figures.notes_on

    def noting(figure, name, settings):
        notes, texts = notes_on(figure, name, settings), figure.findobj(Text)
        texts = [text.get_text() for text in texts]
        found[settings["model"], name] = SimpleNamespace(texts=texts, notes=notes)
        return notes

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "notes_on", noting)
        for study in store.descriptions():
            fit = load(store.fit(study.name)) if study.fit else None
            for name in study.figures:
                stem = store.figure(study.name, name)
                assert figures.write_figure(name, load(store.summary(study.name)), fit, stem) == []
                with stem.with_suffix(".csv").open(encoding="utf-8-sig") as file:
                    found[study.model, name].rows = list(csv.DictReader(file))
    write_page(store, [study.name for study in store.descriptions()])
    return found | {"page": store.report.read_text(encoding="utf-8")}


@pytest.mark.parametrize("figure", FIGURES, ids="-".join)
def test_a_figure_explains_its_symbols_and_names_its_numbers(figure, drawn):
    """A new figure needs a study in one of the configs that tests/shrunk.py reads."""
    shown = drawn[figure]
    assert not unexplained([*shown.texts, shown.notes.caption], shown.notes.symbols)
    assert all(row["series"] for row in shown.rows)
    assert {row["shown_as"] for row in shown.rows} <= {
        "line",
        "points",
        "histogram",
        "band",
        "map",
        "bar",
    }
    assert len(shown.rows) > 1


def test_a_stacked_area_is_written_as_its_values(drawn):
    rows = [row for row in drawn["attention", "error_split"].rows if row["shown_as"] == "band"]
    first = [row for row in rows if (row["panel"], row["x"]) == ("1", rows[0]["x"])]
    assert [row["series"] for row in first] == [
        "mismatch",
        "approximation",
        "underfitting",
        "overfitting",
    ]
    assert sum(float(row["value"]) for row in first) == pytest.approx(float(first[-1]["high"]))


def test_the_report_holds_every_figure_and_needs_nothing_else(drawn):
    assert drawn["page"].count('src="data:image/png') == len(FIGURES)
    assert not re.search(r'(src|href)="(?!data:|#)|<script|<b>', drawn["page"])
    assert f"Not tested: {len(CLAIMS)}" in drawn["page"]


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_each_claim_links_only_to_figures_of_its_own_quantity(config, drawn):
    """Whichever study has the worst comparison. A claim's own figure is tested with the claim."""
    with chdir(CHECKOUT):
        plan = make_plan(parse_document(config.read_text(encoding="utf-8"), config.name))
    templates = jinja2.Environment(loader=jinja2.PackageLoader("attnlaws", "_report"))
    card = templates.get_template("claims/page.html").module.card
    for name, study in ((n, s) for n, s in plan.studies.items() if s.study.model in MODELS):
        model, settings = study.study.model, study.instructions.summary_settings()
        setups = [Setup.of(MODELS[model], json.loads(text)) for text in study.instructions.points]
        listed = [{"name": f, "shows": kind_of(settings, f).shows} for f in study.figures]
        for claim in CLAIMS:
            if claim.about.model != model or not any(map(claim.about.includes, setups)):
                continue
            judged = {"id": "own", "row": Row(claim, [near(name, 1, 1, 0.1)])}
            own, *others = re.findall(
                r'href="#(.*?)"', card(judged, {name: {"id": "", "figures": listed}})
            )
            assert own == "own"
            for figure in (link.removeprefix("-") for link in others):
                chosen = settings["chosen"].get(figure)
                texts = [figure.replace("_", " ")] if chosen else drawn[model, figure].texts
                called = CALLED.get(claim.quantity, claim.quantity.replace("_", " "))
                assert re.search(called, "\n".join(texts), re.IGNORECASE), (claim.statement, figure)
