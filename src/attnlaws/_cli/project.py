"""Commands that work on a project folder: init, run and ui."""

import os
import re
import shutil
import sys
from pathlib import Path

import click

from attnlaws._bundle import workflow_folder
from attnlaws._studies.capacity import machine_memory
from attnlaws._studies.document import read_document
from attnlaws._studies.lock import lock_results
from attnlaws._studies.store import Store
from attnlaws._studies.tracked import remote_uri
from attnlaws._studies.tracking import serve
from attnlaws._studies.workload import BRIEF_VARIABLE, CONFIG_VARIABLE, checked_plan

_STARTER_FILES = {
    "config.yaml": "config.yaml",
    "workflow/profiles/slurm/config.yaml": "profiles/slurm/config.yaml",
}
_SETS_CORES = re.compile(r"-[a-z]*[cj](\d+|all)?|--(cores|jobs|profile)(=.*)?")
_DRY_RUN = re.compile(r"-[a-zA-Z]*n[a-zA-Z]*|--dry-?run")
_WANTS_DETAIL = ("--verbose", "-p", "--printshellcmds", "--profile", "--executor", "--lint")
_TAKES_A_FILE = ("--profile", "--workflow-profile", "--cluster-config")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write an example config.yaml and a SLURM profile. Existing files are kept."""
    for source, name in _STARTER_FILES.items():
        target = folder / name
        if target.exists():
            click.echo(f"Kept {target}")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(workflow_folder() / source, target)
            click.echo(f"Wrote {target}")
    click.echo("Edit the studies, then start them with `attnlaws run`.")


def _split_config(arguments: tuple[str, ...]) -> tuple[Path, list[str]]:
    """Return the config that the arguments name, and the arguments left for Snakemake."""
    words = [
        part
        for word in arguments
        for part in (word.split("=", 1) if word.startswith("--configfile=") else [word])
    ]
    configs, rest = [], []
    for previous, word in zip(["", *words], words, strict=False):
        is_yaml = word.lower().endswith((".yaml", ".yml", ".json")) and not word.startswith("-")
        is_first = not previous and os.path.isfile(word) and not word.startswith("results")
        if previous == "--configfile" or is_first or (is_yaml and previous not in _TAKES_A_FILE):
            configs.append(Path(word))
        elif word != "--configfile":
            rest.append(word)
    if len(configs) > 1:
        raise ValueError(f"give one config, not {' and '.join(map(str, configs))}")
    if not configs and not Path("config.yaml").exists():
        raise ValueError("there is no config.yaml here; `attnlaws init` writes one")
    return (configs[0] if configs else Path("config.yaml")), rest


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument(
    "arguments", nargs=-1, type=click.UNPROCESSED, metavar="[CONFIG] [SNAKEMAKE_ARGS]..."
)
def run(arguments: tuple[str, ...]) -> None:
    """Compute what CONFIG (default: config.yaml) asks for and results/ does not hold yet.

    Further arguments go to Snakemake, for example --cores 4, --dry-run, or
    --profile profiles/slurm. All cores are used unless you say otherwise.
    """
    config, rest = _split_config(arguments)
    if "--config" not in rest and "-C" not in rest:
        checked_plan(read_document(config))
    elsewhere = any(word == "-d" or word.startswith("--directory") for word in rest)
    if not elsewhere and not any(map(_DRY_RUN.fullmatch, rest)):
        lock_results(Store()).release()
    command = [
        sys.executable,
        "-m",
        "snakemake",
        *rest,
        "--snakefile",
        str(workflow_folder() / "Snakefile"),
    ]
    if not any(map(_SETS_CORES.fullmatch, rest)) and "SNAKEMAKE_PROFILE" not in os.environ:
        command += ["--cores", "all"]
    if not any(word.startswith(("--res", "--profile", "--executor")) for word in rest):
        command += ["--resources", f"mem_mb={machine_memory() // 1e6:.0f}"]
    environment = os.environ | {CONFIG_VARIABLE: str(config.resolve())}
    if not any(word.startswith(_WANTS_DETAIL) for word in rest):
        environment[BRIEF_VARIABLE] = "1"
    # Snakemake takes this process's place, so that signals reach it directly.
    os.execve(sys.executable, command, environment)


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
