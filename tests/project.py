"""Drives the installed command in a folder of its own, as a user would."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from attnlaws import load

CHECKOUT = Path(__file__).resolve().parents[1]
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


class Project:
    def __init__(self, folder, config=SMALL, command=(sys.executable, "-m", "attnlaws")):
        self.folder, self.results, self.command = folder, folder / "results", command
        folder.mkdir(parents=True, exist_ok=True)
        if config:
            self.configure(config)

    def configure(self, config):
        (self.folder / "config.yaml").write_text(config, encoding="utf-8")

    def start(self, *arguments, **environment):
        return subprocess.Popen(
            [*self.command, *map(str, arguments)],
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
            "SELECT experiment_id, value, status FROM runs JOIN tags USING (run_uuid) "
            "WHERE key = 'attnlaws.key' AND lifecycle_stage = 'active'",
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
