"""The only file that uses names which Snakemake and its SLURM plugin do not document.

pyproject.toml bounds both versions. Each use says what users gain by it.
"""

import logging
import subprocess
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple


class Invocation:
    """What Snakemake was asked to do, from the Snakefile's `workflow` object.

    The documented language shows no flags or targets. Without them, a dry run would write files, and
    --forcerun would compute nothing. They are known only once Snakemake builds its graph.
    """

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.main_snakefile = Path(workflow.main_snakefile)
        #: False in a cluster job, which reads the Snakefile again.
        self.is_main_process = bool(workflow.is_main_process)
        self.is_dry_run = bool(workflow.output_settings.dryrun)
        self.config_files: list[Path] = list(workflow.config_settings.configfiles)
        self.config_overrides: dict[str, Any] = workflow.config_settings.config

    def with_prefix(self, path: str) -> str:
        """Put a module's `prefix` before a path, as Snakemake does in rules."""
        return str(self._workflow.modifier.modify_path(path))

    @property
    def runs_jobs(self) -> bool:
        return bool(self._workflow.executor_plugin) and not self.is_dry_run

    @property
    def cores(self) -> int:
        settings = self._workflow.resource_settings
        return int(min(max(settings.cores or 1, settings.nodes or 1), 500))

    @property
    def targets(self) -> list[str]:
        return list(self._workflow.dag_settings.targets)

    @property
    def forces_all(self) -> bool:
        return bool(self._workflow.dag_settings.forceall)

    @property
    def forced(self) -> set[str]:
        """The rules and files that --forcerun or --force names."""
        settings = self._workflow.dag_settings
        return {*settings.forcerun, *(settings.targets if settings.forcetargets else ())}

    @property
    def stops_early_or_keeps_temporary_files(self) -> bool:
        settings = self._workflow.dag_settings
        return bool(settings.until or settings.omit_from or self._workflow.storage_settings.notemp)

    def outputs_of(self, rules: Iterable[str]) -> list[Path]:
        named = [rule for rule in self._workflow.rules if rule.name in rules]
        return [Path(path) for rule in named for path in rule.output]

    def has_rule_for(self, path: str) -> bool:
        return any(rule.is_producer(path) for rule in self._workflow.rules)

    def has_job_for(self, path: str) -> bool:
        return any(path in job.output for job in self._workflow.dag.jobs)

    def wildcards(self, name: str, only_pending: bool = False) -> set[str]:
        """Return the values that a wildcard has in the graph's jobs."""
        jobs = self._workflow.dag.needrun_jobs() if only_pending else self._workflow.dag.jobs
        return {job.wildcards_dict[name] for job in jobs if name in job.wildcards_dict}

    def make_again(self, output: Path) -> None:
        """Treat an output like one that a killed job left incomplete.

        Otherwise Snakemake takes a stale file for current, once a copy has changed its time.
        """
        self._workflow.dag.forcefiles.add(output.as_posix())

    def limit_local_jobs(self, resource: str, amount: int) -> None:
        """Do what --resources does, unless the user has set this one or the jobs go to a cluster."""
        plugin, limited = self._workflow.executor_plugin, self._workflow.global_resources
        if plugin and plugin.common_settings.local_exec and resource not in limited:
            self._workflow.register_resource(resource, amount)

    def report_failed_submissions(self) -> None:
        if self._workflow.executor_plugin.name == "slurm":
            _mend_slurm_executor(self._workflow.executor_plugin.executor)


@cache
def _mend_slurm_executor(executor: Any) -> None:
    """Make a failed submission end the job, with its cause.

    The plugin's error handler reads `job.rule`, which a group job lacks. It then dies in a thread whose
    result nobody reads, and Snakemake waits for good. And Snakemake drops a group's error message.
    """
    from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

    submit, print_error = executor.run_job, executor.print_job_error

    def run_job(self: Any, job: Any) -> None:
        try:
            submit(self, job)
        except Exception as error:
            cause = error.__context__ or error
            self._report_job_error_threadsafe(
                SubmittedJobInfo(job), f"The job could not be submitted to SLURM: {cause}"
            )

    def print_job_error(self: Any, job_info: Any, msg: str | None = None, **details: Any) -> None:
        print_error(self, job_info, msg, **details)
        if msg and job_info.job.is_group():
            self.logger.error(msg)

    executor.run_job, executor.print_job_error = run_job, print_job_error


class Script(NamedTuple):
    """A job's script, as Snakemake has written it."""

    path: str
    rule: str
    wildcards: Mapping[str, str]
    temporary_folder: str


@contextmanager
def scripts_run_by(run: Callable[[Script], int]) -> Iterator[None]:
    """Within this, `run` replaces the interpreter of a job on one thread in Snakemake's environment.

    It returns the exit status. benchmarks/internals.py measures what forks gain in this way.
    """
    from snakemake.script import PythonScript

    start_interpreter = PythonScript.execute_script

    def execute_script(job: Any, fname: str, edit: bool = False) -> None:
        if job.conda_env or job.container_img or job.env_modules or job.threads != 1:
            start_interpreter(job, fname, edit)
        elif status := run(Script(fname, job.rulename, job.wildcards, job.resources.tmpdir)):
            raise subprocess.CalledProcessError(status, fname)

    PythonScript.execute_script = execute_script
    try:
        yield
    finally:
        PythonScript.execute_script = start_interpreter


def show_only_warnings() -> None:
    """Snakemake's own --quiet hides errors too."""
    from snakemake.logging import logger

    logger.addFilter(lambda record: record.levelno >= logging.WARNING)


def profiles_in(arguments: list[str]) -> set[str]:
    """Return the profiles that some of Snakemake's arguments name."""
    from snakemake.cli import get_argument_parser

    given, _ = get_argument_parser().parse_known_args(arguments)
    return {*(given.profile or ()), given.workflow_profile}


class CommandLine:
    """Snakemake's command in this process, so that defaults yield to arguments and to profiles."""

    def __init__(self, arguments: list[str]) -> None:
        from snakemake.cli import parse_args
        from snakemake.resources import Resources
        from snakemake.utils import available_cpu_count

        self._parser, options = parse_args(arguments)
        #: The flags, by their documented names.
        self.options: Namespace = options
        self.asks_for_all_cores = options.cores == available_cpu_count() and "all" in arguments
        options.resources = options.resources or Resources()

    def run(self) -> bool:
        """Return whether it succeeded."""
        from snakemake.cli import args_to_api

        return bool(args_to_api(self.options, self._parser))
