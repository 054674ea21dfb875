"""`attnlaws predict`: one theory point."""

import warnings
from pathlib import Path
from typing import Any

import click

from attnlaws._api import models
from attnlaws._cli.output import json_option, print_json, print_scalars
from attnlaws._config.reading import parse_document, read_document
from attnlaws._core.validation import Document
from attnlaws._models.problems import changed, validate_problem
from attnlaws._models.registry import MODELS


@click.command()
@click.argument("settings", nargs=-1, metavar="[FILE] [KEY=VALUE]...")
@click.option("--model", type=click.Choice(list(MODELS), case_sensitive=False), default="attention")
@click.option(
    "--strong-modes",
    default="auto",
    show_default=True,
    metavar="K",
    help="0 is the paper's Gaussian theory.",
)
@json_option
def predict(settings: tuple[str, ...], model: str, strong_modes: str, as_json: bool) -> None:
    """Print the theory of one problem, given as a YAML file, as KEY=VALUE pairs, or both.

    The keys are those of `problem` in a config, for example:

    \b
      attnlaws predict dim=100 sample_ratio=0.1 weight_decay=0.01 noise=0.5 \\
          target.kind=wishart target.rank_ratio=0.5

    With training.stream=true and other training keys, it is the theory of that run.
    """
    document, kind = Document("arguments", {}), MODELS[model].problem
    if settings and "=" not in settings[0]:
        document, settings = read_document(Path(settings[0])), settings[1:]
        if not isinstance(document.content, dict):
            raise document.error((), "should hold the keys of one problem")
    changes = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise ValueError(f"{setting!r} is not of the form KEY=VALUE")
        changes[key] = parse_document(text, key).content
    values = dict(changed(kind, document.content, changes))
    training = values.pop("training", None)
    problem: Any = validate_problem(kind, values, document)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        result = models.predict(problem, strong_modes=strong_modes, training=training)
    (print_json if as_json else print_scalars)(result)
    for warning in caught:
        click.echo(f"Warning: {warning.message}", err=True)
    if not result["converged"]:
        raise SystemExit(1)
