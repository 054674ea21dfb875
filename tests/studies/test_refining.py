import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_process import compute
from problems import pooling

from attnlaws import load, predict
from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._config.refining import _Lattice
from attnlaws._tracking.entries import run_entries

MAP = """
studies:
  s:
    model: pooling
    problem: {dim: 50, vocabulary: 100, samples: 200, length: 10,
              positions: {kind: prefix, length: 3}}
    sweep: {positions.correlation: [0.1, 1], pooling: [mean, optimal], signal: [1, 10]}
    repeats: 0
    theory_resolution: 2
    figures: [{x: signal, y: positions.correlation, color: alignment}]
"""


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr("attnlaws._config.simulated.plan_figures", lambda *_: {})


def test_a_heat_map_has_the_theory_between_the_values_of_both_its_axes(tmp_path):
    store = compute(MAP, tmp_path)
    summary = load(store.summary("s"))
    assert dict(summary.map_alignment.sizes) == {
        "map_positions.correlation": 3,
        "pooling": 2,
        "map_signal": 3,
    }
    assert summary.curve_alignment.shape == (2, 2, 3)
    between = {"positions.correlation": 0.1**0.5, "signal": 10**0.5, "pooling": "optimal"}
    expected = predict(pooling(50).replace(**between)).alignment.item()
    assert summary.map_alignment[1, 1, 1].item() == pytest.approx(expected)
    assert len(run_entries(store, *store.descriptions())) == 18


def test_its_points_are_counted_before_they_are_built():
    with pytest.raises(ValueError, match="theory_resolution: asks for more than the limit"):
        make_plan(parse_document(MAP.replace("resolution: 2", "resolution: 1000"), "test"))


@given(
    st.lists(st.sampled_from([0.0, 0.1, 1.0, 3.16227766017]) | st.floats(1e-4, 1e4), min_size=1),
    st.integers(1, 30),
    st.sampled_from([(), (0.01, 100.0)]),
)
def test_the_count_is_that_of_the_values(values, per_decade, reach):
    lattice = _Lattice(values, per_decade, reach)
    assert len(lattice) == len(lattice.values())
