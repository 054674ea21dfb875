"""`attnlaws run`: Snakemake on the bundled workflow, with a config and sensible defaults."""

import atexit
import gc
import logging
import os
import signal
from argparse import Namespace
from pathlib import Path

import click

from attnlaws._config.reading import read_document
from attnlaws._config.sources import DEFAULT_CONFIG
from attnlaws._core.bundle import SNAKEFILE, workflow_folder
from attnlaws._core.machine import machine_cores, machine_memory
from attnlaws._schedule.capacity import checked_plan
from attnlaws._schedule.invocation import BRIEF_VARIABLE, CONFIG_VARIABLE
from attnlaws._schedule.workload import Workload
from attnlaws._store.layout import Store
from attnlaws._store.lock import lock_results


def _split_config(arguments: list[str]) -> tuple[Path, list[str]]:
    """Return the config that the arguments name, and the arguments left for Snakemake."""
    from snakemake.cli import get_argument_parser

    parser = click.Command("run", params=[click.Option(["--configfile"], multiple=True)])
    context = parser.make_context(
        "run", arguments, ignore_unknown_options=True, allow_extra_args=True, help_option_names=[]
    )
    given, _ = get_argument_parser().parse_known_args(context.args)
    profiles = {*(given.profile or ()), given.workflow_profile}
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


def _fill_in(options: Namespace, whole_machine: bool) -> None:
    """Use the whole machine, unless the arguments or a profile say otherwise."""
    from snakemake.resources import Resources

    if options.executor not in (None, "local", "dryrun", "touch"):
        return
    if (options.cores is None and options.jobs is None) or whole_machine:
        options.cores = machine_cores()
    if not options.resources:
        options.resources = Resources.from_mapping({"mem_mb": int(machine_memory() // 1e6)})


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
    from snakemake.cli import args_to_api, parse_args
    from snakemake.utils import available_cpu_count

    config, rest = _split_config(list(arguments))
    # Left to itself, Snakemake would take any folder named "default" here for the workflow's profile.
    own = Path("profiles/default")
    profile = own.resolve() if any(own.glob("*.yaml")) else workflow_folder() / own
    parser, options = parse_args(
        ["--workflow-profile", str(profile), "--snakefile", SNAKEFILE, *rest]
    )
    if not options.config:
        plan = checked_plan(read_document(config))
        if options.report and not (options.directory or options.report_after_run):
            _need_current(Workload(plan, Store()), options.targets)
    shows_only = options.dryrun or options.dag or options.rulegraph or options.summary
    if not (options.directory or shows_only):
        lock_results(Store()).close()
    # Snakemake's own "all" does not know of CPU quotas.
    _fill_in(options, whole_machine=options.cores == available_cpu_count() and "all" in rest)
    os.environ[CONFIG_VARIABLE] = str(config.resolve())
    detail = options.verbose or options.printshellcmds or options.profile or options.executor
    if not (detail or options.lint or options.report):
        os.environ[BRIEF_VARIABLE] = "1"
    signal.signal(signal.SIGINT, _interrupt)
    raise SystemExit(0 if args_to_api(options, parser) else 1)
