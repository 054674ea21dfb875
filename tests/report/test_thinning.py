import json

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

from attnlaws._report.figures import study_figure
from attnlaws._report.view import View


@pytest.mark.parametrize(
    ("room", "title"), [(3, "3 of 5 combinations of noise are shown"), (5, "")]
)
def test_a_figure_says_when_it_leaves_curves_out(room, title):
    settings = json.dumps({"model": "pooling", "x": "dim", "axes": ["dim", "noise"]})
    summary = xr.Dataset(
        {"theory_converged": True}, coords={"dim": [10, 20], "noise": np.arange(5.0)}
    )

    def draw(view):
        assert len(view.curves(most=room)) == room
        return Figure()

    view = View(summary.assign_attrs(settings=settings), None)
    assert study_figure(draw, view).get_suptitle() == title
