"""What users do in MLflow, and files that they keep beside it, through later syncs and repairs."""

import re
import shutil
import sqlite3
import tarfile
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from in_process import compute
from project import CHECKOUT

from attnlaws._schedule.unused import note_source
from attnlaws._store.layout import Store
from attnlaws._tracking import mlflow_internals
from attnlaws._tracking.client import MlflowClient, ViewType
from attnlaws._tracking.sync import Mirror

CONFIG = """
studies:
  first:
    model: attention
    problem: {dim: 16, target: {kind: power_law, exponent: 1}, noise: 0.5, samples_per_dim: 20}
    training: {test_samples: 200}
    theory: {strong_modes: 0}
    cases: {weak: {weight_decay: 0.1}, strong: {weight_decay: 0.3}}
    repeats: 1
"""
CHANGED = CONFIG + "    description: Another summary.\n"
RUN, WHOLE, NOTE = "#0 weak (case=weak)", "summary and figures", "mlflow.note.content"


class Lab:
    """A results folder, synced in this process."""

    def __init__(self, folder):
        self.folder, self.store, self._syncs = folder, Store(Path("results")), 0

    def connect(self):
        """MLflow keeps one connection for each URI, so each visit takes a link of its own."""
        self._syncs += 1
        (link := Path(f"{self.folder.name}-{self._syncs}")).symlink_to("results")
        return link

    def sync(self, config=None):
        if config:
            Path("config.yaml").write_text(config)
            compute(config, self.store.root)
            note_source(self.store, "config.yaml", [config.split()[1].rstrip(":")])
        mirror = Mirror(Store(self.connect()))
        assert mirror.sync() == []
        self.client = mirror.client

    def experiments(self):
        return {e.name: e for e in self.client.search_experiments() if e.name != "Default"}

    def runs(self, view=ViewType.ACTIVE_ONLY):
        numbers = [experiment.experiment_id for experiment in self.experiments().values()]
        return self.client.search_runs(numbers, run_view_type=view)

    def names(self):
        return sorted(run.info.run_name for run in self.runs())

    def run(self, name=RUN):
        (found,) = [run for run in self.runs() if run.info.run_name == name]
        return found

    def files(self, name=RUN):
        return self.store.artifacts / self.run(name).info.artifact_uri.partition(":/")[2]

    def attach(self, name, content, run=RUN):
        """As the server does it: a new file takes the name."""
        (path := self.files(run) / name).parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(content)

    def spoil(self, table="metrics"):
        with closing(sqlite3.connect(self.store.database)) as connection:
            where = "SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size"
            (start,) = connection.execute(f"{where} WHERE name = ?", [table]).fetchone()
        with self.store.database.open("r+b") as file:
            file.seek(start)
            file.write(b"\xff" * 64)


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    return compute(CONFIG, tmp_path_factory.mktemp("computed")).root


@pytest.fixture(scope="module")
def empty_database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    Mirror(Store(folder))
    return folder / "mlflow.db"


@pytest.fixture
def fresh(computed, empty_database, tmp_path, monkeypatch):
    """Results that MLflow has not seen. It takes two seconds to create its tables, so copy them."""
    monkeypatch.setattr(mlflow_internals, "create", partial(shutil.copy, empty_database))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(computed, "results")
    return Lab(tmp_path)


@pytest.fixture
def lab(fresh):
    fresh.sync(CONFIG)
    return fresh


def plant(contents):
    for name, content in contents.items():
        Path("results", name).parent.mkdir(parents=True, exist_ok=True)
        Path("results", name).write_text(content)


def test_strangers_outlast_the_first_sync_and_a_repair(fresh):
    strangers = {
        "mlartifacts/1/abc/artifacts/model.pt": "weights",
        "mlartifacts/readme.txt": "mine",
        "mlflow-notes.json": '{"to do": ["read"]}',
        ".project.json": '{"name": "thesis"}',
        ".mlflow.json": '{"port": 5000}',
    }
    plant(strangers)
    fresh.sync()
    fresh.client.set_tag(fresh.run().info.run_id, "mine", "1")
    fresh.spoil("runs")
    fresh.sync()
    assert {name: Path("results", name).read_text() for name in strangers} == strangers
    assert fresh.run().data.tags["mine"] == "1"


@pytest.mark.parametrize("kind", ["text", "another database"])
def test_a_stranger_s_file_with_the_database_s_name_is_left_as_it_is(fresh, kind):
    if kind == "text":
        plant({"mlflow.db": "my notes"})
    else:
        with closing(sqlite3.connect(fresh.store.database)) as connection:
            connection.execute("CREATE TABLE mine (x)")
    before = fresh.store.database.read_bytes()
    with pytest.raises(ValueError, match="is not from attnlaws"):
        fresh.sync()
    assert fresh.store.database.read_bytes() == before


def test_a_stranger_s_experiments_are_untouched_also_by_a_repair(fresh, empty_database):
    shutil.copy(empty_database, fresh.store.database)
    client = MlflowClient(f"sqlite:///{fresh.connect()}/mlflow.db")
    number = client.create_experiment("first", "mlflow-artifacts:/1")
    run = client.create_run(number, run_name="theirs").info.run_id
    client.log_metric(run, "accuracy", 0.9)
    before = client.get_run(run).to_dictionary(), dict(client.get_experiment(number))
    for _ in range(2):
        fresh.sync()
        client = fresh.client
        assert (client.get_run(run).to_dictionary(), dict(client.get_experiment(number))) == before
        assert set(fresh.experiments()) == {"first", "first (2)"}
        fresh.spoil("datasets")


@pytest.mark.parametrize("harm", ["none", "metrics", "runs", "experiments", "deleted"])
def test_attachments_stay_with_their_run(lab, harm):
    attached = {"mine.txt": "1", "folder/deep.txt": "2", "spectrum.svg": "3"}
    (result,) = lab.files().glob("*.nc")
    attached[result.name] = "4"
    for name, content in attached.items():
        lab.attach(name, content)
    names = lab.names()
    if harm == "deleted":
        lab.store.database.unlink()
    elif harm != "none":
        lab.spoil(harm)
    lab.sync()
    assert {name: (lab.files() / name).read_text() for name in attached} == attached
    assert (lab.files() / "spectrum (2).svg").exists()
    assert result.with_stem(f"{result.stem} (2)").stat().st_nlink == 2
    assert lab.names() == names


def test_a_damaged_picture_is_kept_and_drawn_again(lab):
    whole = (path := lab.files() / "spectrum.svg").read_bytes()
    path.write_bytes(whole[:500])
    lab.sync()
    assert path.read_bytes() == whole
    assert path.with_suffix(".svg.damaged").read_bytes() == whole[:500]


def test_a_successor_gets_notes_and_attachments_and_none_of_our_old_files(lab):
    lab.attach("mine.txt", "1", WHOLE)
    lab.client.set_tag(old := lab.run(WHOLE).info.run_id, NOTE, "good")
    before = sorted(path.name for path in lab.files(WHOLE).iterdir())
    lab.sync(CHANGED)
    assert lab.run(WHOLE).info.run_id != old
    assert lab.run(WHOLE).data.tags[NOTE] == "good"
    assert sorted(path.name for path in lab.files(WHOLE).iterdir()) == before


def test_names_follow_swapped_cases_unless_a_user_chose_them(lab):
    lab.client.update_run(lab.run("theory weak (case=weak)").info.run_id, name="best")
    lab.sync(CONFIG.replace("weak:", "x:").replace("strong:", "weak:").replace("x:", "strong:"))
    assert lab.run().data.params["weight_decay"] == "0.3"
    assert lab.run("best").data.params["weight_decay"] == "0.1"


@pytest.mark.parametrize("cleaned", [False, True])
def test_a_renamed_study_takes_its_experiment_along(lab, cleaned):
    names, number = lab.names(), lab.experiments()["first"].experiment_id
    if cleaned:
        shutil.rmtree(lab.store.study("first"))
    for name in ("second", "first"):
        lab.sync(CONFIG.replace("first", name))
        assert {n: e.experiment_id for n, e in lab.experiments().items()} == {name: number}
        assert lab.names() == names


def test_a_renamed_study_of_own_data_does_too(fresh, empty_database):
    from attnlaws._config.plan import make_plan
    from attnlaws._config.reading import parse_document
    from attnlaws._store import files

    shutil.copy(empty_database, fresh.store.database)
    shutil.rmtree(fresh.store.study("first"))
    Path("losses.csv").write_text("n,loss\n1,1\n10,0.3\n100,0.1\n1000,0.03")
    for name in ("old", "new"):
        config = (
            f"studies: {{{name}: {{model: curve, problem: {{path: losses.csv, x: n, y: loss}}}}}}"
        )
        Path("config.yaml").write_text(config)
        study = make_plan(parse_document(config, "test")).instructions(name).stored()
        files.write_json(fresh.store.description(name), study)
        files.write(fresh.store.summary(name), {}, study)
        note_source(fresh.store, "config.yaml", [name])
        fresh.sync()
        assert (list(fresh.experiments()), fresh.names()) == ([name], [WHOLE])


@pytest.mark.parametrize("repair", [False, True])
def test_every_edit_lasts_and_nothing_doubles(lab, repair):
    client, experiment = lab.client, lab.experiments()["first"]
    client.rename_experiment(experiment.experiment_id, "mine")
    client.set_experiment_tag(experiment.experiment_id, NOTE, "my words")
    for tag in (tag for tag in experiment.tags if "attnlaws." in tag):
        client.delete_experiment_tag(experiment.experiment_id, tag)
    run = lab.run()
    for tag in run.data.tags.keys() - {"mlflow.runName"}:
        client.delete_tag(run.info.run_id, tag)
    client.update_run(run.info.run_id, name="best")
    client.set_tag(lab.run("theory weak (case=weak)").info.run_id, "mlflow.attnlaws.key", "edited")
    client.delete_run(lab.run("#0 strong (case=strong)").info.run_id)
    names = lab.names()
    if repair:
        lab.spoil()
    lab.sync(CHANGED)
    assert {name: e.tags[NOTE] for name, e in lab.experiments().items()} == {"mine": "my words"}
    assert lab.names() == names
    assert lab.run("best").info.run_id == run.info.run_id
    assert lab.run("best").data.tags["kind"] == "simulation"
    assert len(lab.client.get_metric_history(run.info.run_id, "test_error")) == 1


def test_a_deleted_experiment_comes_back_only_with_new_results_and_says_so(lab, capsys):
    names = lab.names()
    lab.client.delete_experiment(lab.experiments()["first"].experiment_id)
    lab.sync()
    assert not lab.experiments()
    lab.spoil()
    lab.sync()
    assert not lab.experiments()
    lab.sync(CHANGED)
    assert "'first' is restored" in capsys.readouterr().err
    assert lab.names() == names


def test_restoring_an_experiment_does_not_double_runs_or_bring_back_old_notes(lab):
    lab.client.set_tag(lab.run(WHOLE).info.run_id, NOTE, "old")
    lab.sync(CHANGED)
    lab.client.set_tag(lab.run(WHOLE).info.run_id, NOTE, "new")
    lab.client.delete_experiment(number := lab.experiments()["first"].experiment_id)
    lab.client.restore_experiment(number)
    lab.sync()
    assert lab.run(WHOLE).data.tags[NOTE] == "new"


def test_a_changed_prediction_leaves_one_value(lab):
    before = lab.run()
    lab.client.set_tag(before.info.run_id, "mine", "1")
    lab.attach("mine.txt", "2")
    lab.sync(CONFIG.replace("strong_modes: 0", "strong_modes: 2"))
    (point,) = lab.client.get_metric_history(lab.run().info.run_id, "theory_test_error")
    assert point.value == lab.run("theory weak (case=weak)").data.metrics["test_error"]
    assert point.value != before.data.metrics["theory_test_error"]
    assert (lab.run().data.tags["mine"], (lab.files() / "mine.txt").read_text()) == ("1", "2")


def test_on_a_server_edits_and_attachments_last_too(fresh, empty_database, monkeypatch):
    shutil.copy(empty_database, name := f"{fresh.folder.name}.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{name}")
    fresh.sync(CONFIG)
    client, names = fresh.client, fresh.names()
    client.rename_experiment(fresh.experiments()["first"].experiment_id, "mine")
    client.delete_tag(run := fresh.run().info.run_id, "mlflow.attnlaws.project")
    client.log_text(run, "1", "spectrum.svg")
    client.log_text(run, "2", "folder/mine.txt")
    fresh.sync(CONFIG.replace("strong_modes: 0", "strong_modes: 2").replace("first", "second"))
    assert (list(fresh.experiments()), fresh.names()) == (["mine"], names)
    folder = Path(client.download_artifacts(fresh.run().info.run_id, ""))
    assert {path.name for path in folder.iterdir()} == {
        f"simulation_seed=0_{fresh.run().data.params['attnlaws.id'].split()[1][:8]}.nc",
        "spectrum.svg",
        "spectrum (2).svg",
        "folder",
    }
    assert (folder / "spectrum (2).svg").read_text() + (
        folder / "folder/mine.txt"
    ).read_text() == "12"


@pytest.mark.parametrize("release", ["v1-project", "v1-project-with-receipts"])
def test_edits_to_an_earlier_release_s_database_last(release, tmp_path, monkeypatch):
    with tarfile.open(CHECKOUT / f"tests/stored/{release}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    lab = Lab(tmp_path)
    lab.client = Mirror(Store(lab.connect())).client
    lab.client.rename_experiment(lab.runs()[0].info.experiment_id, "mine")
    first, second, *_ = (run for run in lab.runs() if run.data.tags["kind"] == "simulation")
    lab.client.update_run(first.info.run_id, name="best")
    lab.client.delete_run(second.info.run_id)
    lab.attach("mine.txt", "1", "best")
    lab.client.set_tag(first.info.run_id, "mine", "2")

    def typed():
        notes = {run.info.run_id: run.data.tags.get(NOTE) for run in lab.runs()}
        return set(lab.experiments()), sorted(notes.values(), key=str), notes[first.info.run_id]

    before, attached = typed(), set(lab.store.artifacts.glob("*/*/artifacts/*"))
    for _ in range(2):
        lab.sync()
        assert typed() == before
        assert (lab.files("best") / "mine.txt").read_text() == "1"
        assert lab.run("best").data.tags["mine"] == "2"
        assert attached <= set(lab.store.artifacts.glob("*/*/artifacts/*"))
        assert not list(lab.store.artifacts.rglob("*(2)*"))
        assert not [name for name in lab.names() if re.match(r"(theory )?\w+=", name)]
        for tagged in (*lab.experiments().values(), *(run.data for run in lab.runs())):
            shown = {
                tag: text for tag, text in tagged.tags.items() if not tag.startswith("mlflow.")
            }
            assert not re.search("[0-9a-f]{8}", str(shown))
        lab.spoil()
