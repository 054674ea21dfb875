"""Four kinds of part are added to a copy of the package, exactly as docs/extending.md says."""

import re
import shutil
import subprocess
import sys

from project import CHECKOUT

CHECK = """
from attnlaws import AttentionProblem, predict, simulate

problem = AttentionProblem(
    dim=100, sample_ratio=0.2, weight_decay=0.02, noise=0.5,
    target={"kind": "geometric", "ratio": 0.97}, parametrization="stiff",
)
theory, run = predict(problem), simulate(problem, training={"solver": "lbfgs"})
ridge = predict(problem.replace(parametrization="direct", weight_decay=0.2))
assert theory.matrix_error == ridge.matrix_error
assert abs(run.matrix_error / theory.matrix_error - 1) < 0.1

robust = problem.replace(loss="huber", activation="linear", dim=60)
theory, run = predict(robust), simulate(robust, training={"solver": "momentum", "test_samples": 4000})
assert run.converged
assert abs(run.test_error / theory.test_error - 1) < 0.1
"""


def test_one_file_and_one_registry_each(tmp_path):
    shutil.copytree(CHECKOUT / "src/attnlaws", tmp_path / "attnlaws")
    text = (CHECKOUT / "docs/extending.md").read_text()
    edits = re.findall(r"```py\n# (New file|Add to) (\S+)\n(.*?)```", text, re.S)
    assert [action for action, *_ in edits] == ["New file", "Add to"] * 4
    for _, name, code in edits:
        with (tmp_path / "attnlaws" / name).open("a") as file:
            file.write(code)
    done = subprocess.run(
        [sys.executable, "-c", CHECK], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
