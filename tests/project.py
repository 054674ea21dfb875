"""Drives the installed command in a folder of its own, as a user would."""

import os
import re
import sqlite3
import subprocess
import sys
import tarfile
from collections import Counter
from contextlib import chdir, closing, nullcontext
from pathlib import Path

from click.testing import CliRunner
from forks import Fork

from attnlaws import load
from attnlaws._cli import main

CHECKOUT = Path(__file__).resolve().parents[1]
ATTNLAWS = (sys.executable, "-m", "attnlaws")
SNAKEMAKE = (sys.executable, "-m", "snakemake", "--snakefile", CHECKOUT / "Snakefile")
SMALL = """\
version: 1
studies:
  small:
    model: attention
    problem: {dim: 16, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.5, weight_decay: 1e-2}
    sweep: {sample_ratio: [0.2, 0.5, 1]}
    training: {test_samples: 2000}
    repeats: 2
    figures: [learning_curve]
"""
#: Its six runs, three theory points and one summary.
SMALL_RESULTS = 10
HEAVY = ("torch", "mlflow", "matplotlib", "xarray", "scipy", "netCDF4")


class Project:
    """A Python module's command runs in a fork, within the context `setting`, unless it is `cold`."""

    def __init__(self, folder, config=SMALL, command=ATTNLAWS, *, cold=False, setting=nullcontext):
        self.folder, self.results, self.command = folder, folder / "results", command
        self.cold, self.setting = cold, setting
        folder.mkdir(parents=True, exist_ok=True)
        if config:
            self.configure(config)

    def configure(self, config):
        (self.folder / "config.yaml").write_text(config, encoding="utf-8")

    def start(self, *arguments, **environment):
        words = list(map(str, [*self.command, *arguments]))
        if words[0] == sys.executable and not self.cold:
            return Fork(words[1:], self.folder, os.environ | environment, self.setting)
        return subprocess.Popen(
            words,
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def call(self, *arguments, ok=True, **environment):
        with self.start(*arguments, **environment) as process:
            output = process.communicate(timeout=400)[0]
        assert (process.returncode == 0) == ok, output
        return output

    def run(self, *arguments, **options):
        return self.call("run", "--cores", 2, *arguments, **options)

    def imports_of_a_run(self, *arguments):
        """Count how often each large library is imported. It needs a command that is not forked."""
        output = self.run(*arguments, PYTHONPROFILEIMPORTTIME="1")
        return Counter(name for name in re.findall(r"\| +(\w+)\n", output) if name in HEAVY)

    def summary(self, study="small"):
        return load(self.results / "studies" / study / "summary.nc")

    def numbers(self, study="small"):
        """Return the summary without what may differ between equal computations."""
        return self.summary(study).drop_vars("seconds")

    def stored(self, folders=("runs", "theory", "weights")):
        """Return each result file's identity, which changes if the file is written again."""
        paths = [path for folder in folders for path in (self.results / folder).glob("*.nc")]
        return {
            path.relative_to(self.results): (path.stat().st_ino, path.stat().st_mtime_ns)
            for path in paths
        }

    def query(self, sql, database=None):
        with closing(sqlite3.connect(database or self.results / "mlflow.db")) as connection:
            return connection.execute(sql).fetchall()

    def assert_tracked_once(self, count=SMALL_RESULTS, database=None):
        rows = self.query(
            "SELECT experiment_id, value, status FROM runs JOIN params USING (run_uuid) "
            "WHERE key = 'attnlaws.id' AND lifecycle_stage = 'active'",
            database,
        )
        assert len(rows) == len(set(rows)) == count
        assert {status for *_, status in rows} == {"FINISHED"}
        assert self.query(
            "SELECT count(*) FROM runs WHERE lifecycle_stage = 'active'", database
        ) == [(count,)]
        assert not self.query(
            "SELECT 1 FROM metrics GROUP BY run_uuid, key, step HAVING count(*) > 1", database
        )

    def here(self, *arguments):
        """Call a command in this process, and return its output. `run` needs one of its own."""
        with chdir(self.folder):
            result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output


def unpacked(archive, folder):
    """Return a project as a release left it."""
    with tarfile.open(CHECKOUT / "tests/stored" / f"{archive}.tar.xz") as packed:
        packed.extractall(folder, filter="data")
    return Project(folder, None)


def upgraded(archive, folder):
    """Return the same after the changelog's step for pooling studies."""
    project = unpacked(archive, folder)
    config = (folder / "config.yaml").read_text()
    project.configure(config.replace("solver: lbfgs, test_samples: 100", "test_samples: 100"))
    return project
