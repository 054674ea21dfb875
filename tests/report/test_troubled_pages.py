"""A report on failed, unconverged and very large studies, in a browser."""

import numpy as np
import pytest
from in_process import compute

from attnlaws import load
from attnlaws._core.results import Variable
from attnlaws._models.registry import MODELS
from attnlaws._readers.results import read
from attnlaws._report.figures import write_figure
from attnlaws._report.page import write_page
from attnlaws._store import ledger

LONG = "a_study_whose_name_is_as_long_as_a_name_can_be_0123456789"
CONFIG = f"""
studies:
  {LONG}: &small
    model: attention
    problem: {{dim: 10, sample_ratio: 9, target: {{kind: wishart, rank_ratio: 0.5}}, weight_decay: 0.1}}
    training: {{max_steps: 3, test_samples: 100}}
    sweep: {{sample_ratio: [0.5, 1]}}
    repeats: 2
    figures: [learning_curve]
  shared:
    <<: *small
    training: {{solver: lbfgs, test_samples: 100}}
    cases: {{one: {{}}, "<i>two</i>": {{theory.strong_modes: 0}}}}
  crashed: {{<<: *small, seed: 5}}
  large:
    <<: *small
    training: {{solver: lbfgs, test_samples: 100}}
    sweep: {{noise: [0, 0.5], sample_ratio: [0.5, 1]}}
"""
POINTS = 1500
FAILED = {"unread": "log.csv has no column <loss>; " + "it has very_long_names_" * 12}
#: Whatever reaches beyond the window, or is cut by a box that hides the rest.
CUT_OFF = """selector => [...document.querySelectorAll(selector)].filter(element => {
    const right = element.getBoundingClientRect().right;
    return right > innerWidth + 1 || right > element.parentElement.getBoundingClientRect().right + 1;
}).length"""


def inflate(store):
    """Repeat the large study's points along its first axis. Every fifth has not converged."""
    table, settings = read(store.summary("large"))
    picked = np.arange(POINTS) % 2
    table = {
        name: v._replace(values=v.values[picked]) if "noise" in v.dims else v
        for name, v in table.items()
    }
    table["noise"] = Variable(("noise",), np.linspace(0, 1, POINTS))
    for name in ("key", "theory_key"):
        keys = np.arange(table[name].values.size).astype(str).reshape(table[name].values.shape)
        table[name] = table[name]._replace(values=np.char.add(name, keys).astype(object))
    table["status"].values[::5] = "not converged"
    ledger.write_result(store.summary("large"), table, settings)
    store.table("large").write_bytes(b"0,0\n" * 10**6)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    model = MODELS["attention"]
    method = type(model.simulation(0, model.training()))
    train = method.train
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            method, "train", lambda run, *rest: train(run, *rest) if run.seed < 5 else 1 / 0
        )
        store = compute(CONFIG, tmp_path_factory.mktemp("troubled"))
    inflate(store)
    for name in (names := [LONG, "shared", "crashed", "large"]):
        stem = store.figure(name, "learning_curve")
        assert write_figure("learning_curve", load(store.summary(name)), None, stem) == []
    write_page(store, names, FAILED)
    return store.report


@pytest.mark.parametrize("width", [400, 1400])
def test_it_says_what_went_wrong_and_nothing_is_cut_off(width, report, browser, shots):
    assert report.stat().st_size < 2e6
    with browser(report.parent.as_uri(), width) as page:
        page.goto(report.as_uri())
        page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
        page.screenshot(path=shots / f"troubled-{width}.png", full_page=True)
        text = page.inner_text("body")
        assert FAILED["unread"] in text
        assert f"{LONG} (4), crashed (4), large (1200)" in text

        def study(name):
            return page.locator("section", has=page.get_by_role("heading", name=name, exact=True))

        assert "0 of 4 runs converged" in study(LONG).inner_text()
        assert "Points are" not in study(LONG).locator("figcaption").inner_text()
        assert "Points are" in study("shared").locator("figcaption").inner_text()
        assert "failed in train" in study("crashed").inner_text()
        assert "4 of 4 runs converged" in study("shared").inner_text()  # Two cases share them.
        assert "4,800 of 6,000 runs converged" in study("large").inner_text()
        table = study("large").get_by_text("All results").get_attribute("href")
        assert (report.parent / table).stat().st_size == 4e6

        rows = study("shared").locator(".settings tbody tr").all()
        used = {
            row.locator("td").first.inner_text(): row.locator("td").nth(1).inner_text()
            for row in rows
        }
        assert used["case"] == "one, <i>two</i> (varied)"
        assert used["sample_ratio"] == "0.5, 1 (varied)"  # The sweep overrides the problem's 9.
        assert (used["dim"], used["tokens"]) == ("10", "2 (default)")

        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(CUT_OFF, "table, td, li, figcaption") == 0
        page.set_viewport_size({"width": 700, "height": 1000})
        page.emulate_media(media="print")
        assert page.evaluate(CUT_OFF, "img, table, td") == 0
