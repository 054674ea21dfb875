"""Every model is registered in the report's layer, and explains the symbols that it draws."""

import ast
import re
import subprocess
import sys
import typing
from importlib import import_module
from pathlib import Path

import pytest
from symbols import unexplained

from attnlaws._analyses.registry import ANALYSES
from attnlaws._core.validation import _models_in
from attnlaws._models.registry import MODELS
from attnlaws._report.captions import explained
from attnlaws._report.claims import check_claims
from attnlaws._report.claims.evidence import Evidence
from attnlaws._report.entries import resolved
from attnlaws._report.registry import REPORTS
from attnlaws._report.settings_table import meaning


def written_in(module):
    """Yield the strings of a module that can reach a figure: no docstrings, errors or codes."""

    def strings(node):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if re.search(r"[ \x80-\uffff]", node.value):
                yield node.value
        elif not isinstance(node, ast.Raise | ast.FormattedValue) and not (
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        ):
            for child in ast.iter_child_nodes(node):
                yield from strings(child)

    return strings(ast.parse(Path(import_module(module).__file__).read_text(encoding="utf-8")))


def test_the_layer_has_every_model_and_analysis():
    assert set(REPORTS) == {*MODELS, *ANALYSES}
    for name, model in MODELS.items():
        assert REPORTS[name].main_quantity in model.prediction.quantities()
    assert all(report.title and report.about for report in REPORTS.values())


@pytest.mark.parametrize("model", REPORTS)
def test_every_symbol_of_every_figure_is_explained(model):
    """Add what this finds to the model's `symbols`, or to those of the figure's own entry."""
    report = REPORTS[model]
    assert not unexplained([*report.words.values(), *report.letters.values()], report.symbols)
    for name, kind in report.figures.items():
        module = resolved(kind.draw).__module__
        beside = [k for k in report.figures.values() if resolved(k.draw).__module__ == module]
        symbols = {s: text for k in (report, *beside) for s, text in k.symbols.items()}
        texts = [kind.caption, *kind.marks.values(), *written_in(module)]
        assert not unexplained(texts, symbols), name


def rows_of(settings, prefix=""):
    """Yield the name of each row that a settings table can have. A list of parts is one row."""
    for name, field in settings.model_fields.items():
        listed = typing.get_origin(field.annotation) is tuple
        parts = [] if listed else [*_models_in(field.annotation)]
        if not parts and not field.exclude:
            yield prefix + name
        for part in parts:
            yield from rows_of(part, f"{prefix}{name}.")


@pytest.mark.parametrize("name", REPORTS)
def test_every_setting_is_explained(name):
    if model := MODELS.get(name):
        groups = {"": model.problem, "training.": model.training, "theory.": model.theory_options}
        rows = [row for prefix, group in groups.items() for row in rows_of(group, prefix)]
    else:
        rows = list(ANALYSES[name].settings.model_fields)
    assert rows
    assert [row for row in rows if not meaning(name, row)] == []


def test_a_symbol_is_found_only_where_it_stands_for_itself():
    symbols = {"S": "learned", "S₀": "target", "d": "dimension", "mode": "direction", "λ": "decay"}
    assert list(explained("Modes of S₀ and Sums, 2λ", symbols)[0]) == ["S₀", "mode", "λ"]
    assert unexplained(["a rank(S)/d of W at ρ = 1, in Anna's run"], symbols) == {"W", "ρ"}


def test_a_setting_has_one_label_in_all_models():
    for table in ("words", "letters"):
        pairs = {pair for report in REPORTS.values() for pair in getattr(report, table).items()}
        assert len(pairs) == len(dict(pairs))


def test_planning_imports_nothing_that_draws():
    code = "import sys, attnlaws._config.plan, attnlaws._report.captions; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "xarray"} & set(modules)


def test_every_symbol_of_every_claim_is_explained():
    for claim, _ in check_claims(Evidence()):
        texts = [claim.statement, claim.compares, *claim.tolerance, *claim.parts]
        assert not unexplained(texts, REPORTS[claim.about.model].symbols), claim.statement
