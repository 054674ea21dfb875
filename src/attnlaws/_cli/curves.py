"""Commands for users' own learning curves: fit and allocate."""

from typing import Any

import click

from attnlaws._analyses.curves.settings import SHAPE_NAMES
from attnlaws._cli.analysing import output_option, run_analysis
from attnlaws._cli.output import json_option
from attnlaws._readers.conditions import by_column

_rate_option = click.option(
    "--rate",
    metavar="COLUMN",
    help="The learning rate, or none.  [default: a column named like lr]",
)


def _table_options(command: Any) -> Any:
    options = (
        click.option("--y", required=True, metavar="COLUMN"),
        click.option("--by", metavar="COLUMN", help="Take each value of this column apart."),
        click.option(
            "--where",
            multiple=True,
            callback=lambda _context, _option, given: by_column(given),
            metavar="COLUMN=VALUE",
            help="Use only these rows. >, >=, < and <= work too.",
        ),
        click.option("--best", is_flag=True, help="Of rows that differ only in y, keep the best."),
        click.option(
            "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is ambiguous."
        ),
        click.option("--sheet", help="The sheet or JSON table, if several have the columns."),
        output_option,
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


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
@_rate_option
@click.option(
    "--plan",
    metavar="FILE_OR_SCHEDULE",
    help="The rates of the run to forecast: a file, or the like of 'cosine steps=200k final=0.1'.",
)
def fit(**options: Any) -> None:
    """Fit a scaling law to a table or a training log, and forecast it under its learning rates."""
    run_analysis("curve", **options)


@click.command()
@click.argument("path", metavar="FILE")
@click.option("--size", required=True, metavar="COLUMN")
@click.option("--compute", metavar="COLUMN")
@click.option(
    "--tokens", metavar="COLUMN", help="In place of --compute, which is then 6·size·tokens."
)
@_table_options
@click.option("--at", multiple=True, metavar="COMPUTE", help="Also answer for this budget.")
@click.option(
    "--runs", metavar="COLUMN", help="Rows with one value here are checkpoints of one run."
)
@_rate_option
def allocate(**options: Any) -> None:
    """Find the model size with the least loss for each budget of compute, and how it grows."""
    run_analysis("curve", **options)
