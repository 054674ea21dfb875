"""`attnlaws run`: Snakemake on the bundled workflow, with a config and sensible defaults."""

import atexit
import gc
import logging
import os
import signal
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from attnlaws._config.reading import read_document
from attnlaws._config.sources import DEFAULT_CONFIG
from attnlaws._core.bundle import SNAKEFILE, workflow_folder
from attnlaws._core.machine import machine_cores, machine_memory
from attnlaws._schedule.capacity import checked_plan
from attnlaws._schedule.invocation import BRIEF_VARIABLE, CONFIG_VARIABLE
from attnlaws._schedule.snakemake_internals import CommandLine, profiles_in
from attnlaws._schedule.workload import Workload
from attnlaws._store import ledger
from attnlaws._store.layout import Store
from attnlaws._store.lock import lock_results
from attnlaws._store.ownership import Standing, refuse_to_replace, standing


def _split_config(arguments: list[str]) -> tuple[Path, list[str]]:
    """Return the config that the arguments name, and the arguments left for Snakemake."""
    parser = click.Command("run", params=[click.Option(["--configfile"], multiple=True)])
    context = parser.make_context(
        "run", arguments, ignore_unknown_options=True, allow_extra_args=True, help_option_names=[]
    )
    profiles = profiles_in(context.args)
    named = [
        word
        for index, word in enumerate(context.args)
        if word not in profiles
        and not word.startswith("-")
        and not Path(word).resolve().is_relative_to(Store().root.resolve())
        and (
            word.lower().endswith((".yaml", ".yml", ".json"))
            or (not index and os.path.isfile(word))
        )
    ]
    configs = [*context.params["configfile"], *named]
    if len(configs) > 1:
        raise ValueError(f"give one config, not {' and '.join(configs)}")
    if not configs and not DEFAULT_CONFIG.exists():
        raise ValueError("there is no config.yaml here; `attnlaws init` writes one")
    rest = [word for word in context.args if word not in named]
    return (Path(configs[0]) if configs else DEFAULT_CONFIG), rest


def _use_whole_machine(command: CommandLine) -> None:
    """Set the cores and the memory, unless the arguments or a profile have."""
    if (options := command.options).executor not in (None, "local", "dryrun", "touch"):
        return
    # Snakemake's own "all" does not know of CPU quotas.
    if (options.cores is None and options.jobs is None) or command.asks_for_all_cores:
        options.cores = machine_cores()
    if not any(name.partition("_")[0] == "mem" for name in options.resources):
        options.resources["mem_mb"] = int(machine_memory() // 1e6)


@contextmanager
def _guarding_report(options: Namespace) -> Iterator[None]:
    """Snakemake writes its report over whatever is there. Allow only an earlier one of ours."""
    if not isinstance(name := options.report or options.report_html_path, str | Path):
        yield
        return
    path = Path(options.directory or "", name).absolute()
    if standing(path) in (Standing.FOREIGN, Standing.CHANGED):
        why = "which attnlaws did not write, or which was edited since"
        refuse_to_replace([path], why, "give --report another name")
    try:
        yield
    finally:
        if path.is_file():
            ledger.record(path, ledger.crc(path))


def _need_current(work: Workload, targets: list[str] | None) -> None:
    """Snakemake would put any figure that exists into its report."""
    for name in work.studies_asked(targets or ()):
        if not all(map(work.is_current, work.view_receipts(name))):
            raise ValueError(f"the figures of {name} are out of date; run without --report first")


def _interrupt(*_: object) -> None:
    """Ctrl-C stops the jobs too, and Snakemake would report each of them as an error."""
    logging.disable()
    raise KeyboardInterrupt


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument(
    "arguments", nargs=-1, type=click.UNPROCESSED, metavar="[CONFIG] [SNAKEMAKE_ARGS]..."
)
def run(arguments: tuple[str, ...]) -> None:
    """Compute what CONFIG (default: config.yaml) asks for and results/ does not hold yet.

    Further arguments go to Snakemake, for example --cores 4, --dry-run, a file to make, or
    --profile profiles/slurm. All cores are used unless you say otherwise.
    """
    # Collecting among Snakemake's objects, as they load and at the end, takes a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    config, rest = _split_config(list(arguments))
    # Left to itself, Snakemake would take any folder named "default" here for the workflow's profile.
    own = Path("profiles/default")
    profile = own.resolve() if any(own.glob("*.yaml")) else workflow_folder() / own
    command = CommandLine(["--workflow-profile", str(profile), "--snakefile", SNAKEFILE, *rest])
    options = command.options
    if not options.config:
        plan = checked_plan(read_document(config))
        if options.report and not (options.directory or options.report_after_run):
            _need_current(Workload(plan, Store()), options.targets)
    shows_only = options.dryrun or options.dag or options.rulegraph or options.summary
    if not (options.directory or shows_only):
        lock_results(Store()).close()
    _use_whole_machine(command)
    os.environ[CONFIG_VARIABLE] = str(config.resolve())
    detail = options.verbose or options.printshellcmds or options.profile or options.executor
    if not (detail or options.lint or options.report):
        os.environ[BRIEF_VARIABLE] = "1"
    signal.signal(signal.SIGINT, _interrupt)
    with _guarding_report(options):
        raise SystemExit(0 if command.run() else 1)
