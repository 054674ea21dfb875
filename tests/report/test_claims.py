"""The table must be able to fail, and in the right rows."""

import re
import shutil

import pytest
from in_process import compute

from attnlaws import load
from attnlaws._readers.results import read
from attnlaws._report.claims import check_claims
from attnlaws._report.claims.evidence import Evidence
from attnlaws._report.figures import write_figure
from attnlaws._report.page import write_page

CONFIG = """
studies:
  trained: &trained
    model: attention
    problem: {dim: 100, sample_ratio: 0.2, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.5,
              weight_decay: 0.01}
    repeats: 8
    description: <b>bold</b> & "quoted"
  stopped early: {<<: *trained, training: {tolerance: 10}}
  cut short: {<<: *trained, training: {max_steps: 10}}
  too few: {<<: *trained, repeats: 7}
  pooled:
    model: pooling
    problem: {dim: 600, vocabulary: 1200, samples: 2400, length: 10, signal: 2.5,
              positions: {kind: prefix, length: 3, correlation: 1}}
    sweep: {pooling: [optimal, {kind: causal_attention}, mean]}
    repeats: 8
"""
TEST_ERROR = "The test error is the predicted one (Wishart targets)"
ADAM = "Adam's solution has the predicted overlap m and size q"
SPECTRUM = "The singular values follow the predicted spectrum"
TRAINED_ROWS = {
    TEST_ERROR,
    ADAM,
    SPECTRUM,
    "The train loss is the predicted one (Wishart targets)",
    "The rank collapses to the predicted fraction",
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return compute(CONFIG, tmp_path_factory.mktemp("claims"))


def verdicts(store, study, **factors):
    stored = read(store.summary(study))
    summary, settings = stored.arrays, stored.settings
    evidence = Evidence()
    evidence.add(
        summary | {name: summary[name] * factor for name, factor in factors.items()}, settings, None
    )
    rows = check_claims(evidence)
    return (
        {row.claim.statement for row in rows if row.verdict == verdict}
        for verdict in ("holds", "fails")
    )


def test_the_table_fails_in_exactly_the_rows_that_a_fault_touches(store):
    assert list(verdicts(store, "trained")) == [TRAINED_ROWS, set()]
    assert list(verdicts(store, "too few")) == [set(), set()]
    for wrong, row in (("test_error", TEST_ERROR), ("overlap", ADAM), ("eigenvalues", SPECTRUM)):
        assert list(verdicts(store, "trained", **{f"theory_{wrong}": 1.2})) == [
            TRAINED_ROWS - {row},
            {row},
        ]
    for undertrained in ("stopped early", "cut short"):
        assert list(verdicts(store, undertrained)) == [set(), TRAINED_ROWS]

    holds, fails = verdicts(store, "pooled")
    assert (len(holds), fails) == (6, set())  # No point lies below the two transitions.
    assert list(verdicts(store, "pooled", theory_top_eigenvalue=1.1))[1] == {
        "The outlier lies where predicted"
    }
    assert list(verdicts(store, "pooled", theory_weights=1.05))[1] == {
        "Strict causal attention pools with harmonic weights"
    }


@pytest.fixture(scope="module")
def report(store):
    names = ["trained", "stopped early", "pooled"]
    for name in names:
        write_figure("spectra", load(store.summary(name)), None, store.figure(name, "spectra"))
    write_page(store, names)
    return store.root / "report.html"


@pytest.mark.parametrize("width", [400, 1400])
def test_a_reader_gets_from_a_claim_to_its_numbers(width, report, store, browser, shots, tmp_path):
    alone = shutil.copy(report, tmp_path / "alone.html")
    with browser(alone.as_uri(), width) as page:
        page.goto(alone.as_uri())
        page.screenshot(path=shots / f"report-{width}.png")
        text = page.inner_text("body")
        assert re.search(
            r"3 studies, with 40 simulations and 4 theory points, computed on 20", text
        )
        assert text.index("What fails") < text.index("What holds") < text.index("were not tested")
        assert '<b>bold</b> & "quoted"' in text
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        targets = page.eval_on_selector_all("a[href^='#']", "all => all.map(a => a.hash.slice(1))")
        assert set(targets) <= set(page.eval_on_selector_all("[id]", "all => all.map(e => e.id)"))

        assert "arXiv 2509.24914" in text[: text.index("What was run")]
        assert page.locator(".introduction img").first.bounding_box()["y"] < 900
        assert "Not tested here: below the transition" in text

        card = page.locator("article", has_text=SPECTRUM)
        assert re.search(r"fails.*Measured\s+[\d.]+ ± [\d.]+", card.inner_text(), re.DOTALL)
        card.get_by_role("link", name="figure and table").click()
        assert "singular values" in page.locator("figure:target img").get_attribute("alt")
        rows = page.locator("section:has(figure:target) tbody tr").all_inner_texts()
        assert [("fails" in row, "stopped early" in row) for row in rows] == [(1, 1), (0, 0)]
        assert "passes" in rows[1]

        card.get_by_role("link", name="stopped early").click()
        figure = page.locator("figure:target")
        assert figure.locator("img").get_attribute("alt") == "spectra of stopped early"
        assert figure.locator("img").bounding_box()["width"] > 400
        caption = figure.locator("figcaption").inner_text()
        assert "histogram" in caption
        assert "Triangles" not in caption
        assert re.search(r"S: the d × d matrix", caption)
        stem = store.figure("stopped early", "spectra")
        links = {
            stem.with_suffix(f".{s.lower()}"): figure.get_by_text(s, exact=True)
            for s in ("PDF", "CSV")
        }
        links[store.table("trained")] = page.get_by_text("All results").first
        for path, link in links.items():
            with page.expect_download() as started:
                link.click()
            assert started.value.path().read_bytes() == path.read_bytes()
