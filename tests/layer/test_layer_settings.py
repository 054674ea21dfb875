"""A layer's settings, their limits, and its way through sweeps, figures and MLflow."""

import numpy as np
import pytest
from layers import WISHART, layer

from attnlaws import AttentionProblem, plot, predict, simulate
from attnlaws._models.registry import MODELS
from attnlaws._report.registry import REPORTS
from attnlaws._store.ledger import write_result
from attnlaws._tracking.entries import Entry, content

pytestmark = pytest.mark.filterwarnings("ignore:the theory is inexact")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"heads": 9}, "limit is 8"),
        ({"targets": [WISHART] * 9}, "limit is 8"),
        ({"targets": range(10**12)}, "limit is 8"),
        ({"tokens": 17}, "limit is 16"),
        ({"dim": 5000, "targets": [{"kind": "power_law", "exponent": 1}]}, "limit is 2,000"),
        ({"targets": []}, "at least one"),
        ({"targets": WISHART}, "must be a list"),
        ({"targets": [{"kind": "product", "rank_ratio": 1}]}, "not symmetric"),
        ({"targets": [WISHART | {"scal": 2}]}, "did you mean scale"),
        ({"targets": [{"kind": "spectrum", "eigenvalues": [1]}]}, r"targets\[0\]: .*dim is 80"),
        ({"targets": [WISHART] * 3, "value_overlap": -0.5}, "above −1/2"),
        ({"mask": "strict", "tokens": 2}, "at least 3"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        layer(**changes)


def test_only_a_layer_has_branches():
    head = AttentionProblem(dim=40, sample_ratio=0.1, weight_decay=0.1, target=WISHART)
    assert layer(targets=[head.target]) == layer(1)
    with pytest.raises(ValueError, match="branch applies only to LayerProblem"):
        predict(head, branch="mixed")


def test_a_path_leads_into_the_list_of_targets():
    changed = layer().replace(**{"targets.1.scale": 0.5, "samples_per_dim": 8})
    assert changed == layer(targets=[WISHART, WISHART | {"scale": 0.5}], sample_ratio=0.1)
    with pytest.raises(ValueError, match="targets has 2 entries"):
        changed.replace(**{"targets.2.scale": 1})


def test_a_targets_file_is_an_input_and_is_keyed_by_its_content(tmp_path):
    theory, keys = MODELS["layer"].theory(), []
    for name, size in (("a", 1), ("b", 1), ("c", 2)):
        np.save(path := tmp_path / f"{name}.npy", size * np.diag(np.arange(80.0)))
        problem = layer(targets=[WISHART, {"kind": "matrix", "path": path, "scale": 0.1}])
        assert theory.input_files(problem) == [path]
        keys.append(theory.key(problem))
    assert keys[0] == keys[1] != keys[2]


def test_sweeps_over_heads_and_targets_have_figures():
    problem, sweep = layer(dim=16, tokens=2, sample_ratio=1), {"targets.1.scale": [0.5, 1]}
    found = simulate(problem, training={"test_samples": 200}, sweep={"heads": [1, 2]} | sweep)
    assert found.theory_overlap.notnull().sum(["head", "target_head"]).values.tolist() == [
        [2, 2],
        [4, 4],
    ]
    for name in REPORTS["layer"].figures:
        assert plot(found, name).axes
    assert plot(predict(problem)).axes
    assert predict(problem, sweep={"targets": [[WISHART], [WISHART] * 2]}).converged.all()


def test_mlflow_gets_each_heads_numbers_and_each_targets_settings(tmp_path):
    problem, run = layer(dim=16, tokens=2, heads=3), MODELS["layer"].theory()
    found = run.solve(problem, 16)
    write_result(path := tmp_path / "theory.nc", found.table(), run.settings(problem))
    logged = content(Entry("theory", "theory", path))
    metrics = {(name, step): value for name, value, step in logged.points}
    assert metrics["overlap/head 1/target 0", 0] == found.heads.overlap[1, 0]
    assert metrics["value_mixing/target 1/head 2", 0] == found.heads.value_mixing[1, 2]
    assert metrics["eigenvalues/head 0", 1] == found.heads.eigenvalues[0, 0]
    assert logged.params["targets.1.rank_ratio"] == "0.25"
    assert logged.picture
