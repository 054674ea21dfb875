"""Commands for users' own data: checkpoint, fit, allocate and embeddings."""

import re
from pathlib import Path
from typing import Any

import click

from attnlaws._analyses.settings import ANALYSES, SHAPE_NAMES
from attnlaws._cli.output import json_option, print_json
from attnlaws._config.figures import FIGURE_KINDS
from attnlaws._core.datasets import to_dataset
from attnlaws._core.validation import Document, validate
from attnlaws._store import files

_output_option = click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for summary.nc and the figures.  [default: results/analyses/KIND-NAME]",
)


def _pairs(_context: Any, option: Any, given: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in condition for condition in given):
        raise ValueError(f"{option.opts[0]} takes {option.metavar}")
    return dict(condition.split("=", 1) for condition in given)


def _table_options(command: Any) -> Any:
    options = (
        click.option("--y", required=True, metavar="COLUMN"),
        click.option("--by", metavar="COLUMN", help="Take each value of this column apart."),
        click.option(
            "--where",
            multiple=True,
            callback=_pairs,
            metavar="COLUMN=VALUE",
            help="Use only these rows.",
        ),
        click.option("--best", is_flag=True, help="Of rows that differ only in y, keep the best."),
        click.option(
            "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is ambiguous."
        ),
        click.option("--sheet", help="The sheet or JSON table, if several have the columns."),
        _output_option,
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def _run(kind: str, output: Path | None, as_json: bool, **values: Any) -> None:
    from attnlaws._report.figures import write_figure

    values = {name: value for name, value in values.items() if value not in (None, ())}
    table, settings = validate(ANALYSES[kind], values, Document("options", values)).analyse()
    path = (
        Path(values["path"]) if isinstance(values["path"], str) else Path(values["path"][0]).parent
    )
    name = re.sub(r"[^\w.-]+", "_", path.resolve().name)
    folder = output or Path("results", "analyses", f"{kind}-{name}")
    files.write(folder / "summary.nc", table, settings)
    result = to_dataset(table, settings)
    for figure in FIGURE_KINDS[kind]:
        for trouble in write_figure(figure, result, None, folder / figure):
            click.echo(f"Warning: {trouble}", err=True)
    if as_json:
        print_json(result)
    else:
        # Names from a file must not steer the terminal.
        click.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", result["reading"].item()))
    click.echo(f"Wrote summary.nc and figures to {folder}", err=True)


@click.command()
@click.argument("path", nargs=-1, required=True, metavar="PATH_OR_MODEL_ID...")
@click.option(
    "--circuit", type=click.Choice(["qk", "ov"], case_sensitive=False), help="[default: qk]"
)
@click.option("--fold-norm", is_flag=True, help="Fold the preceding norm into the weights.")
@click.option("--baseline", metavar="MODEL", help="Analyse the difference from this model.")
@click.option("--revision", multiple=True, help="A revision on the hub; several make a series.")
@click.option("--subfolder")
@click.option("--model-type", help="The architecture, if there is no config.json.")
@click.option("--heads", type=int, help="The heads of a layer, if there is no config.json.")
@click.option(
    "--config",
    multiple=True,
    callback=_pairs,
    metavar="KEY=VALUE",
    help="Any other key of a model's or an adapter's config.",
)
@_output_option
@json_option
def checkpoint(path: tuple[str, ...], revision: tuple[str, ...], **options: Any) -> None:
    """Show the structure of each attention head, or what changed it. Several paths make a series."""
    one: dict[str, Any] = {
        name: given[0] if len(given) == 1 else given
        for name, given in (("path", path), ("revision", revision))
    }
    _run("checkpoint", **one, **options)


@click.command()
@click.argument("path", metavar="FILE")
@click.option(
    "--x", required=True, multiple=True, metavar="COLUMN", help="Give it twice for L(N, D)."
)
@_table_options
@click.option(
    "--shape", type=click.Choice(SHAPE_NAMES, case_sensitive=False), help="[default: power_law]"
)
@click.option("--extrapolate-to", multiple=True, metavar="X", help="Also forecast up to here.")
@click.option("--runs", metavar="COLUMN", help="Rows with one value here share their errors.")
def fit(**options: Any) -> None:
    """Fit a scaling law to columns of a CSV, TSV, JSON, xlsx or attnlaws netCDF file."""
    _run("curve", **options)


@click.command()
@click.argument("path", metavar="FILE")
@click.option("--size", required=True, metavar="COLUMN")
@click.option("--compute", required=True, metavar="COLUMN")
@_table_options
def allocate(**options: Any) -> None:
    """Find the model size with the least loss for each budget of compute, and how it grows."""
    _run("curve", **options)


@click.command()
@click.argument("path", metavar="FILE")
@click.option("--mask", metavar="FILE", help="1 for a token and 0 for padding, if not in FILE.")
@click.option("--labels", metavar="FILE", help="A class for each sequence, if not in FILE.")
@_output_option
@json_option
def embeddings(**options: Any) -> None:
    """Find the best weights for pooling a (sequences, positions, d) array, and test them."""
    _run("embeddings", **options)
