"""The command `checkpoint`."""

from typing import Any

import click

from attnlaws._cli.analysing import output_option, pairs, run_analysis
from attnlaws._cli.output import json_option


@click.command()
@click.argument("path", nargs=-1, required=True, metavar="PATH_OR_MODEL_ID...")
@click.option("--text", metavar="FILE", help="Run the model on this text, and measure cuts.")
@click.option(
    "--tolerance",
    metavar="KL",
    help="How far a cut may move a row of attention, in nats.  [default: 0.05]",
)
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
    callback=pairs,
    metavar="KEY=VALUE",
    help="Any other key of a model's or an adapter's config.",
)
@output_option
@json_option
def checkpoint(path: tuple[str, ...], revision: tuple[str, ...], **options: Any) -> None:
    """Show what each attention head uses, or what changed it. Several paths make a series."""
    one: dict[str, Any] = {
        name: given[0] if len(given) == 1 else given
        for name, given in (("path", path), ("revision", revision))
    }
    run_analysis("checkpoint", **one, **options, unprinted=("query_projection", "key_projection"))
