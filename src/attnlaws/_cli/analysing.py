"""What the commands for users' own data share."""

import re
from pathlib import Path
from typing import Any

import click

from attnlaws._analyses.registry import ANALYSES
from attnlaws._cli.folder import check_folder
from attnlaws._cli.output import print_json
from attnlaws._core.datasets import to_dataset
from attnlaws._core.validation import Document, validate
from attnlaws._report.registry import REPORTS
from attnlaws._store import ledger
from attnlaws._store.damage import set_aside
from attnlaws._store.layout import FIGURE_FILES

output_option = click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for summary.nc and the figures.  [default: results/analyses/KIND-NAME]",
)


def pairs(_context: Any, option: Any, given: tuple[str, ...]) -> dict[str, str]:
    """Read an option of the form KEY=VALUE."""
    if any("=" not in condition for condition in given):
        raise ValueError(f"{option.opts[0]} takes {option.metavar}")
    return dict(condition.split("=", 1) for condition in given)


def printable(text: str) -> str:
    """Keep names from a file from steering the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


def run_analysis(
    kind: str, output: Path | None, as_json: bool, unprinted: tuple[str, ...] = (), **values: Any
) -> None:
    """Analyse, write the summary and the figures, and print all but the `unprinted` variables."""
    from attnlaws._report.figures import write_figure

    values = {name: value for name, value in values.items() if value not in (None, ())}
    analysis = validate(ANALYSES[kind].settings, values, Document("options", values))
    path = (
        Path(values["path"]) if isinstance(values["path"], str) else Path(values["path"][0]).parent
    )
    name = re.sub(r"[^\w.-]+", "_", path.resolve().name)
    folder = output or Path("results", "analyses", f"{kind}-{name}")
    names = REPORTS[kind].figures_for(values)
    figures = [Path(f"{folder / name}{end}") for name in names for end in FIGURE_FILES]
    unlisted = check_folder(folder, figures, analysis.inputs())
    table, settings = ANALYSES[kind].run(analysis)
    for figure_file in unlisted:
        set_aside(
            figure_file, f"{figure_file} may have been edited since it was written", "earlier"
        )
    ledger.write_result(folder / "summary.nc", table, settings)
    result = to_dataset(table, settings)
    for figure in names:
        for trouble in write_figure(figure, result, None, folder / figure):
            click.echo(f"Warning: {trouble}", err=True)
    if as_json:
        print_json(result.drop_vars(unprinted, errors="ignore"))
    else:
        click.echo(printable(result["reading"].item()))
    click.echo(f"Wrote summary.nc and figures to {folder}", err=True)
