"""Commands for users' embeddings: embeddings and pool."""

import re
from pathlib import Path
from typing import Any

import click
import numpy as np

from attnlaws._analyses.embeddings.settings import EmbeddingSettings
from attnlaws._cli.analysing import output_option, printable, run_analysis
from attnlaws._cli.folder import check_file
from attnlaws._cli.output import json_option
from attnlaws._readers.embeddings import read_embeddings
from attnlaws._store import ledger

_path_argument = click.argument("path", metavar="FILE_OR_FOLDER")
_mask_option = click.option(
    "--mask", metavar="FILE", help="1 for a token and 0 for padding, if not with the embeddings."
)
_ids_option = click.option(
    "--token-ids", metavar="FILE", help="Each token's id, if not with the embeddings."
)


@click.command()
@_path_argument
@_mask_option
@click.option("--labels", metavar="FILE", help="Each sequence's class, if not with the embeddings.")
@_ids_option
@output_option
@json_option
def embeddings(**options: Any) -> None:
    """Find how best to pool the token vectors of sequences, and test it on held-out ones."""
    run_analysis("embeddings", **options)


@click.command()
@_path_argument
@click.argument("result", type=click.Path(path_type=Path))
@_mask_option
@_ids_option
@click.option("--pooling", metavar="NAME", help="[default: the recommended one]")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .npy file, or a .npz file, which holds any ids too.  [default: results/pooled/NAME]",
)
def pool(result: Path, pooling: str | None, output: Path | None, **files: Any) -> None:
    """Pool sequences of any length. RESULT is the folder or summary.nc that `embeddings` wrote."""
    from attnlaws._analyses.embeddings.pooled import pool_arrays, stored_result, summary_in

    if output is not None and output.suffix not in (".npy", ".npz"):
        raise ValueError(f"--output must end in .npy or .npz, but is {output}")
    found, settings = stored_result(result), EmbeddingSettings(**files)
    paths = settings.paths()
    read = read_embeddings(**paths, with_labels=False)
    name = re.sub(r"[^\w.-]+", "_", paths["path"].resolve().stem)
    output = output or Path("results", "pooled", f"{name}.{'npz' if read.ids else 'npy'}")
    if output.parent.resolve() == paths["path"].resolve():
        raise ValueError(f"{output} would be read as a sequence next time; give another --output")
    check_file(output, [*settings.inputs(), summary_in(result)])
    pooled = pool_arrays(found, pooling, **read.arrays, trusted_mask=read.trusted_mask)
    with ledger.recorded(output) as temporary, temporary.open("wb") as file:
        if output.suffix == ".npy":
            np.save(file, pooled.vectors)
        else:
            ids: dict[str, Any] = {"ids": read.ids} if read.ids else {}
            np.savez(file, pooled=pooled.vectors, **ids)
    for note in read.notes:
        click.echo(printable(f"Note: {note}."), err=True)
    if pooled.warning:
        click.echo(f"Warning: {pooled.warning}.", err=True)
    count, dim = pooled.vectors.shape
    click.echo(f"Wrote a {count:,} × {dim:,} array, pooled by {pooled.pooling}, to {output}")
