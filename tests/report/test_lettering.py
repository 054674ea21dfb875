"""Users' names appear in figures and on the page as they were typed."""

import html
import io
import warnings
from xml.etree import ElementTree

import matplotlib
import pytest
import xarray as xr
import yaml
from in_process import compute

from attnlaws import load, plot
from attnlaws._report import figures, lettering
from attnlaws._report.page import write_page

NAMES = ["_hidden", "Anna's run", "模型", "ℊ"]  # The last is only in matplotlib's other fonts.
STUDY = {
    "model": "attention",
    "problem": {
        "dim": 50,
        "target": {"kind": "wishart", "rank_ratio": 0.5},
        "weight_decay": "1e-2",
    },
    "cases": {name: {"noise": i / 10} for i, name in enumerate(NAMES)},
    "sweep": {"sample_ratio": [0.5, 1]},
    "repeats": 0,
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    config = yaml.safe_dump({"studies": {"names": STUDY}}, sort_keys=False)
    return compute(config, tmp_path_factory.mktemp("names"))


def test_every_name_is_in_the_legend_and_none_is_a_box(store, tmp_path, monkeypatch):
    drawn, letter = [], figures.letter
    monkeypatch.setattr(figures, "letter", lambda figure: drawn.append(figure) or letter(figure))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        troubles = figures.write_figure(
            "learning_curve", load(store.summary("names")), None, tmp_path / "f"
        )
    shown = [text.get_text().lstrip("\u200b") for text in drawn[0].legends[0].get_texts()]
    has_font = lettering._family_with("模")
    assert shown[:4] == [*NAMES[:2], "模型" if has_font else "[U+6A21][U+578B]", NAMES[3]]
    assert bool(troubles) == (not has_font)


def test_the_page_keeps_apostrophes(store):
    for name in store.descriptions()[0].figures:
        figures.write_figure(name, load(store.summary("names")), None, store.figure("names", name))
    write_page(store, ["names"])
    page = html.unescape((store.root / "report.html").read_text())
    assert "Anna's run" in page


def texts_in(figure):
    """Return what is really drawn. Mathematics is drawn letter by letter, or in spans."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    drawn = ElementTree.fromstring(svg.getvalue()).iter("{http://www.w3.org/2000/svg}text")
    return [(text.text or "").strip() for text in drawn]


@pytest.mark.parametrize("choice", [{"y": "v"}, {"y": "v", "by": []}, {"y": "b", "color": "v"}])
def test_dollars_stay_text_and_later_mathematics_is_drawn(choice):
    names = [r"$\nonsense{$", "$x^2$", r"a\$b", "5$"]
    result = xr.Dataset(
        {"v": (("a", "b"), [[1, 20], [300, 4000]])}, {"a": names[:2], "b": names[2:]}
    )
    figure = plot(result, x="a", **choice)
    assert set(names) <= set(texts_in(figure))
    figure.axes[0].set(yscale="log", ylim=(0.1, 1e4), xlabel=r"$\alpha_0$")
    assert not [text for text in texts_in(figure) if "mathdefault" in text or "alpha" in text]
