"""Runs the manual's examples, in order, and checks the output that it shows (see shown.py).

Other blocks marked `text` need a cluster or the like.
"""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from project import CHECKOUT, Project
from shown import not_printed

from attnlaws._config.plan import make_plan
from attnlaws._config.reading import parse_document
from attnlaws._config.schema import Config, Fit, Study
from attnlaws._models.attention.training.settings import Training

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```(python|sh|yaml)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)


def examples(page):
    return [
        found for found in EXAMPLE.findall(page.read_text()) if not found[1].startswith("make ")
    ]


def commands(language, code):
    """A shell is started only for more than plain calls of attnlaws."""
    if language == "python":
        return [(sys.executable, "-c", code)]
    lines = code.replace("\\\n", "").splitlines()
    if all(re.fullmatch(r"attnlaws [^|<>$*;&~]*", line) for line in lines):
        return [(sys.executable, "-m", *shlex.split(line, comments=True)) for line in lines]
    return [("bash", "-ec", code)]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples_run_and_print_what_is_shown(page, tmp_path, needs_hub):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for language, code, text in examples(page):
        if "distilbert/distilgpt2" in code:
            needs_hub("distilbert/distilgpt2")
        if "games/fortunes" in code:
            needs_hub("sentence-transformers/all-MiniLM-L6-v2")
            if not Path("/usr/share/games/fortunes/law").exists():
                pytest.skip("needs Debian's package fortunes")
        if "pydoc_data" in code and sys.version_info[:2] != (3, 11):
            pytest.skip("the numbers are those of Python 3.11's manual")
        if language == "yaml":
            assert make_plan(parse_document(code, page.name)).studies
            (tmp_path / "config.yaml").write_text(code)
        else:
            calls = (Project(tmp_path, None, command) for command in commands(language, code))
            output = "".join(project.call(PATH=path) for project in calls)
            assert not not_printed(code, text, output), output


@pytest.mark.parametrize(
    ("code", "text", "right"),
    [
        ("print(a, b)  # 0.117 2e3", "", True),
        ("print(a, b)  # 0.116 2e3", "", False),
        ("print(a)  # 0.117", "", False),
        ("", "0.12 2040\n...\n68 of 72 heads, by 4.8%", True),
        ("", "68 of 72 heads, by 4.6%", False),
        ("", "69 of 72 heads, by 4.8%", False),
        ("", "68 of 72 layers, by 4.8%", False),
        ("", "68 of 72 heads, by 4.8%\n0.12 2040", False),
    ],
)
def test_shown_output_is_compared_to_its_digits(code, text, right):
    assert (not not_printed(code, text, "0.11672 2040\n68 of 72 heads, by 4.8%\n")) == right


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
