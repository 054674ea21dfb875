"""Runs the manual's examples, in order. Blocks marked `text` need a cluster or the like."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from project import CHECKOUT

from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._config.schema import Config, Fit, Study
from attnlaws._models.attention.methods import Training

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
SLOW = ("embeddings", "first-study")


def blocks(page):
    found = re.findall(r"```(python|sh|yaml)\n(.*?)```", page.read_text(), re.DOTALL)
    return [(language, code) for language, code in found if not code.startswith("make ")]


def example(page):
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.stem in SLOW))


@pytest.mark.parametrize("page", [example(page) for page in PAGES if blocks(page)])
def test_examples_run(page, tmp_path, needs_hub):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, code in blocks(page):
        if "distilbert/distilgpt2" in code:
            needs_hub("distilbert/distilgpt2")
        if language == "yaml":
            assert make_plan(parse_document(code, page.name)).studies
            (tmp_path / "config.yaml").write_text(code)
        else:
            command = (
                [sys.executable, "-c", code] if language == "python" else ["bash", "-ec", code]
            )
            done = subprocess.run(
                command, cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_config_key_is_documented():
    text = (CHECKOUT / "docs/configuration.md").read_text()
    assert [
        key
        for model in (Config, Study, Fit, Training)
        for key in model.model_fields
        if f"| `{key}` |" not in text
    ] == []
