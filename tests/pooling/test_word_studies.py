"""Zipf vocabularies, filler and weights by word in studies, sweeps and figures."""

import numpy as np
import pytest
from in_process import compute
from planted import topics
from problems import pooling
from project import CHECKOUT

from attnlaws import analyze_embeddings, load, plot, predict
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import read_document

CONFIG = """
studies:
  sizes:
    model: pooling
    problem:
      dim: 60
      length: 12
      signal: 2
      filler: 0.6
      positions: {kind: equicorrelated, correlation: 0.16}
    training: {test_samples: 10}
    sweep: {vocabulary: [90, 600], samples: [60, 900]}
    cases: {mean: {pooling: mean}, tuned: {pooling: {kind: inverse_frequency}, zipf: 1}}
    repeats: 1
"""


def test_the_bundled_config_is_valid():
    assert len(make_plan(read_document(CHECKOUT / "workflow/words.yaml")).studies) == 3


def test_a_study_simulates_the_tuned_setting_and_draws_its_own_thresholds(tmp_path):
    summary = load(compute(CONFIG, tmp_path).summary("sizes"))
    tuned = summary.sel(case="tuned", repeat=0)
    assert (tuned.smoothing_used == tuned.theory_smoothing_used).all()
    assert summary.smoothing_used.sel(case="mean").isnull().all()

    limits = summary.theory_sample_threshold.sel(case="mean", samples=60).values
    contour = plot(summary, "phase_diagram").axes[0].collections[-2]
    crossing = np.interp(2, limits[::-1], [600, 90])
    assert 90 < crossing < 600
    assert np.isclose(contour.get_paths()[0].vertices, [crossing, 60]).all(axis=1).any()

    signed, filler = plot(summary, "words").axes[0].lines[:2]
    assert signed.get_ydata() == pytest.approx(0.4 / 60)
    assert filler.get_ydata() == pytest.approx(0.6 / 30)


def test_a_sweep_crosses_from_the_closed_forms_to_the_general_theory():
    problem = pooling(100, signal=4)
    curve = predict(problem, sweep={"zipf": [0, 0.5, 1.2]})
    for zipf in (0, 1.2):
        point, alone = curve.sel(zipf=zipf), predict(problem.replace(zipf=zipf))
        assert point.alignment == alone.alignment
        assert np.array_equal(point.outliers.dropna("outlier"), alone.outliers)


def test_the_figure_of_embeddings_shows_both_scores_and_the_frequencies():
    x, labels, ids = topics(60)
    result = analyze_embeddings(x, labels=labels, token_ids=ids)
    panels = {axes.get_ylabel(): axes for axes in plot(result).axes}
    for measure in ("accuracy", "precision"):
        heights = [bar.get_height() for bar in panels[f"held-out {measure}"].patches]
        assert heights == result[f"held_out_{measure}"].values.tolist()
    assert any(label.startswith("weight a/(a + p)") for label in panels)
