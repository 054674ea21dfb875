"""Every figure is drawn, from the default config shrunk to a few points of each study."""

import re

import pytest
import yaml
from project import Project
from shrunk import one_study_per_figure

from attnlaws._config.figures import FIGURE_KINDS
from attnlaws._report.figures import ANALYSIS_FIGURES, FIGURES


@pytest.mark.slow
def test_every_figure_appears_in_a_self_contained_report(tmp_path):
    assert {name: list(kinds) for name, kinds in FIGURE_KINDS.items()} == {
        name: list(drawings) for name, drawings in (FIGURES | ANALYSIS_FIGURES).items()
    }
    studies = one_study_per_figure()
    drawn = {(s["model"], figure) for s in studies.values() for figure in s["figures"]}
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
    assert "Not tested: 31" in page
