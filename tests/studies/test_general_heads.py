"""Tables of tokens as files, and studies of the heads beyond the paper's."""

import json

import numpy as np
import pytest
import torch
from in_process import compute
from problems import attention
from safetensors.numpy import save_file

from attnlaws import analyze_checkpoint, draw, load
from attnlaws._models.registry import ATTENTION
from attnlaws._readers.results import read
from attnlaws._report.figures import write_figure
from attnlaws._store.runs import Run, run_from
from attnlaws._summaries.troubles import troubles

ROWS = np.random.default_rng(0).integers(-20, 20, (300, 6)) / 4
WRITERS = {
    "t.npy": lambda path: np.save(path, np.asfortranarray(ROWS)),
    "t.npz": lambda path: np.savez(path, wte=ROWS.astype(np.float16), ids=np.arange(300)),
    "t.safetensors": lambda path: save_file({"wte": ROWS}, path),
    "t.pt": lambda path: torch.save(torch.tensor(ROWS).bfloat16(), path),
    "t.txt": lambda path: np.savetxt(path, ROWS),
    "t.csv": lambda path: np.savetxt(
        path, ROWS, "%g", ",", header="Tokens\n\n0,1,2,3,4,5", comments=""
    ),
    "t.tsv": lambda path: path.write_text(
        "\n".join("\t".join(map(str, r)).replace(".", ",") for r in ROWS)
    ),
}


def run_on(path):
    problem = attention(1, 0.1, dim=6, inputs={"kind": "table", "path": path})
    return Run(ATTENTION, problem, ATTENTION.simulation(0, ATTENTION.training()))


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_is_keyed_by_its_content(name, tmp_path):
    WRITERS[name](tmp_path / name)
    np.save(plain := tmp_path / "plain.npy", ROWS)
    run = run_on(tmp_path / name)
    assert run.key == run_on(plain).key
    np.save(plain, ROWS[::-1])
    assert run.key != run_on(plain).key
    token = draw(run.problem).tokens.values[0, 0] + ROWS.mean(axis=0)
    assert np.abs(ROWS - token).max(axis=1).min() < 1e-5


def test_stored_settings_open_without_the_table_but_never_use_another(tmp_path):
    np.save(path := tmp_path / "t.npy", ROWS)
    run = run_on(path)
    np.save(path, 2 * ROWS)
    with pytest.raises(ValueError, match="has changed"):
        draw(run.problem)
    path.unlink()
    assert run_from(json.loads(json.dumps(run.settings()))).key == run.key


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot read"),
        (ROWS[:, :5], "5 values, but dim is 6"),
        (ROWS[None], "shape \\(tokens, d\\)"),
        (np.where(ROWS > 4, np.nan, ROWS), "NaN"),
        (np.ones((9, 6)), "two different"),
        ("1,2,3\n4,x,6\n", "row 2: column 2 is no number"),
        ("1,2,3\n4,5\n6,7,8\n", "row 2 has 2 values"),
        ("1,,3\n4,5,6\n7,8,9\n", "row 1: column 2 is no number"),
        ("the,1,2\nof,3,4\n", "column of names"),
    ],
)
def test_bad_tables_are_refused(content, cause, tmp_path):
    path = tmp_path / ("t.csv" if isinstance(content, str) else "t.npy")
    if content is not None:
        path.write_text(content) if isinstance(content, str) else np.save(path, content)
    with pytest.raises(ValueError, match=cause):
        run_on(path)


MIXED = """
studies:
  mixed:
    model: attention
    problem: {dim: 12, tokens: 3, mask: strict, weight_decay: 0.1,
      target: {kind: power_law, exponent: 1}}
    training: {test_samples: 200, solver: lbfgs}
    cases:
      numerical: {head: untied, inputs: {kind: power_law, exponent: 1}}
      correlated: {inputs: {kind: covariance, values: [3, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0]}}
      tuned: {head: untied, width_ratio: optimal, target: {kind: product, rank_ratio: 0.25}}
      direct: {head: untied, parametrization: direct}
      budget: {training: {solver: adamw, max_steps: 20, snapshots: 4, batch_size: 16}}
    sweep: {sample_ratio: [1, 2]}
    repeats: 2
    fit: {shape: plain}
"""


@pytest.mark.slow
def test_one_study_holds_them_all(tmp_path):
    store = compute(MIXED, tmp_path)
    summary = load(store.summary("mixed"))
    assert not troubles(read(store.summary("mixed")).table)
    assert summary.theory_status.values[:, 0].tolist() == ["converged"] * 5
    assert summary.status.values[:, 0, 0].tolist() == [*["converged"] * 4, "budget spent"]
    assert summary.theory_test_error_high.notnull().all()
    assert (summary.width_ratio_used == summary.theory_width_ratio_used)[1:].all()
    for figure in ("errors", "spectra", "snapshots", "emergence", "error_split", "local_slopes"):
        assert write_figure(figure, summary, None, tmp_path / figure) == []
    nulls = [
        analyze_checkpoint(store.stored("simulation", k)).null.values.flat[-1]
        for k in summary.key.values[:, 0, 0]
    ]
    assert nulls == ["independent", "tied", "independent", "square", "tied"]
