"""Commands that work on a project folder: init, status, clean and ui."""

import shutil
import sys
from pathlib import Path

import click

from attnlaws._config.plan import make_plan
from attnlaws._config.sources import DEFAULT_CONFIG, read_own_keys
from attnlaws._core.bundle import workflow_folder
from attnlaws._schedule import unused
from attnlaws._schedule.capacity import size_text
from attnlaws._schedule.status import study_status
from attnlaws._schedule.workload import Workload
from attnlaws._store.layout import Store
from attnlaws._store.lock import lock_results
from attnlaws._tracking.destination import remote_uri
from attnlaws._tracking.server import serve

_STARTER_FILES = {
    "config.yaml": "config.yaml",
    "workflow/profiles/slurm/config.yaml": "profiles/slurm/config.yaml",
}
_MOST_DETAILS = 20


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option("--paper", is_flag=True, help="Also write paper.yaml: both papers at full size.")
def init(folder: Path, paper: bool) -> None:
    """Write an example config.yaml and a SLURM profile. Existing files are kept."""
    for source, name in (
        _STARTER_FILES | ({"workflow/paper.yaml": "paper.yaml"} if paper else {})
    ).items():
        target = folder / name
        if target.exists() or target.is_symlink():
            click.echo(f"Kept {target}")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(workflow_folder() / source, target)
            click.echo(f"Wrote {target}")
    command = "attnlaws run paper.yaml" if paper else "attnlaws run"
    click.echo(f"Edit the studies, then start them with `{command}`.")


@click.command()
@click.argument("config", type=click.Path(path_type=Path), default=DEFAULT_CONFIG)
def status(config: Path) -> None:
    """Say what is done, missing and failed for each study of CONFIG (default: config.yaml)."""
    work = Workload(make_plan(read_own_keys(config)), Store())
    for name in work.plan.studies:
        found = study_status(work, name)
        click.echo(name)
        for kind, label in (("simulation", "simulations"), ("theory", "theory points")):
            if counts := found.counts.get(kind):
                states = ", ".join(f"{counts[s]:,} {s}" for s in ("done", "missing", "failed"))
                click.echo(f"  {label + ':':<21}{states}")
        click.echo(f"  summary and figures: {found.views}")
        for detail in found.details[:_MOST_DETAILS]:
            click.echo(f"    {detail}")
        if len(found.details) > _MOST_DETAILS:
            click.echo(f"    ... and {len(found.details) - _MOST_DETAILS:,} more")


@click.command()
@click.argument("configs", nargs=-1, type=click.Path(path_type=Path), metavar="[CONFIG]...")
@click.option("--delete", is_flag=True, help="Delete them, instead of only listing them.")
def clean(configs: tuple[Path, ...], delete: bool) -> None:
    """List the stored results that no study uses.

    A study is one of CONFIG (default: config.yaml), or of any other config that was run here.
    """
    store = Store()
    if not store.root.is_dir():
        raise ValueError("there is no results folder here")
    default = [DEFAULT_CONFIG] if DEFAULT_CONFIG.exists() else []
    with lock_results(store):
        paths, spared = unused.find_unused(store, configs or default)
        size = sum(file.stat().st_size for path in paths for file in unused.files_of(path))
        for path in paths:
            click.echo(path)
        if delete:
            unused.delete(store, paths)
    for name in spared:
        click.echo(
            f"Kept {name}, whose config is unknown. To drop it, remove {store.study(name)}.",
            err=True,
        )
    if not paths:
        click.echo("Every stored result is in use.", err=True)
    elif delete:
        click.echo(f"Deleted these {len(paths):,} ({size_text(size)}).", err=True)
    else:
        click.echo(
            f"No study uses these {len(paths):,} ({size_text(size)}). To delete them, add --delete.",
            err=True,
        )


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
def ui(port: int) -> None:
    """Open MLflow on this folder's results, on loopback. Runs appear as they finish."""
    if remote_uri():
        raise ValueError(
            "MLFLOW_TRACKING_URI is set, so the runs are on that server; unset it for a local UI"
        )
    store = Store()
    if not store.root.is_dir():
        raise ValueError("there is no results folder here; start `attnlaws run` first")
    sys.exit(serve(store, port, lambda url: click.echo(f"MLflow is at {url} (Ctrl-C stops it)")))
