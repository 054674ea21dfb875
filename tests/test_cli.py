import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from problems import attention

from attnlaws import predict
from attnlaws._cli import main

POINT = (
    "dim=100 sample_ratio=0.1 weight_decay=1e-2 noise=0.5 target.kind=wishart target.rank_ratio=0.5"
)


def invoke(words):
    return CliRunner().invoke(main, words.split(), catch_exceptions=False)


def test_predict_prints_what_the_api_gives(tmp_path):
    expected = predict(attention(0.1, 0.01))
    assert json.loads(invoke(f"predict {POINT} --json").stdout)["test_error"] == expected.test_error
    (tmp_path / "point.yaml").write_text(attention(0.3, 0.01).model_dump_json())
    assert (
        f"{float(expected.test_error):.5g}"
        in invoke(f"predict {tmp_path}/point.yaml sample_ratio=0.1").stdout
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"predict {POINT} nois=1", "nois: unknown key; did you mean noise?"),
        (f"predict {POINT} tokens", "not of the form KEY=VALUE"),
        ("predict missing.yaml", "cannot read missing.yaml"),
        ("run", "attnlaws init"),
        ("run a.yaml b.yaml", "give one config"),
        ("ui", "no results folder"),
    ],
)
def test_mistakes_get_one_clear_message(words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = invoke(words)
    assert result.exit_code == 1
    assert message in result.stderr


def test_the_package_and_the_planner_load_no_heavy_library():
    heavy = "{'torch', 'mlflow', 'matplotlib', 'xarray', 'scipy'}"
    modules = "attnlaws._cli, attnlaws._schedule.invocation"
    code = f"import sys, {modules}; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
