"""The command `head`."""

from typing import Any

import click

from attnlaws._cli.analysing import output_option, run_analysis
from attnlaws._cli.output import json_option


@click.command()
@click.argument("path", metavar="PATH_OR_MODEL_ID")
@click.option("--layer", required=True, metavar="N", help="Counted from 0.")
@click.option("--head", required=True, metavar="N", help="Counted from 0.")
@click.option("--text", required=True, metavar="FILE", help="The text that the model reads.")
@click.option("--tokens", metavar="T", help="The length of a sequence.  [default: 8]")
@click.option("--dim", metavar="D", help="Keep this many principal axes; 128 is quick.")
@click.option(
    "--sequences",
    multiple=True,
    metavar="N",
    help="The size of a training set; repeat it for several.  [default: four, up to 2,000]",
)
@click.option("--mask", help="none, causal or strict.  [default: strict for a causal model]")
@click.option("--loss", help="cross_entropy or squared.  [default: cross_entropy]")
@click.option("--noise", metavar="Δ", help="On the labels' logits.  [default: 0.2]")
@click.option("--weight-decay", metavar="λ", help="[default: 0.02/√(head size/dim)]")
@click.option("--width-ratio", metavar="κ", help="Columns over dim.  [default: the head's own]")
@click.option("--folder", metavar="FOLDER", help="Keep the target and the sequences here.")
@output_option
@json_option
def head(**options: Any) -> None:
    """Say what it takes to learn one head again: in theory, on Gaussian and on real tokens."""
    run_analysis("head", **options)
