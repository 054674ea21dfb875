"""Every figure is drawn, from the default config shrunk to a few points of each study."""

import re

import yaml
from project import CHECKOUT, Project

from attnlaws._report.figures import FIGURES
from attnlaws._studies.models import MODELS


def shrunk(study):
    study = study | {
        "repeats": min(study.get("repeats", 1), 1),
        "theory_resolution": 0,
        "theory_range": None,
    }
    study["problem"] = study["problem"] | {"dim": 20}
    study["training"] = {"test_samples": 200, "max_steps": 300} | {"solver": "lbfgs"}
    if "sweep" in study:
        study["sweep"] = {
            name: axis[:2] if isinstance(axis, list) else axis | {"points": 4}
            for name, axis in study["sweep"].items()
        }
    return study


def test_every_figure_appears_in_a_self_contained_report(tmp_path):
    assert {name: list(model.figures) for name, model in MODELS.items()} == {
        m: list(f) for m, f in FIGURES.items()
    }
    defaults, studies, drawn = (
        yaml.safe_load((CHECKOUT / "config.yaml").read_text())["studies"],
        {},
        set(),
    )
    defaults["sizes"] = defaults["tasks"] | {
        "sweep": {"dim": [10, 20], "sample_ratio": [1]},
        "figures": ["finite_size"],
    }
    for name, study in defaults.items():
        figures = {
            (study["model"], figure)
            for figure in study.get("figures", ["alignment"] * (study["model"] == "pooling"))
        }
        if figures - drawn:
            studies[name], drawn = shrunk(study) | {"description": "<b>bold</b>"}, drawn | figures
    assert drawn == {(model, figure) for model, figures in FIGURES.items() for figure in figures}

    project = Project(tmp_path, yaml.safe_dump({"studies": studies}, sort_keys=False))
    assert not re.search("Warning|could not be drawn", project.run())
    page = (project.results / "report.html").read_text()
    assert (
        page.count('src="data:image/png')
        == len(list(project.results.glob("studies/*/figures/*.png")))
        >= len(drawn)
    )
    assert not re.search(r'(src|href)="(?!data:|#)|<script|<b>', page)
    assert "Not tested: 28" in page
