from project import SMALL_RESULTS

from attnlaws._studies import sync
from attnlaws._studies.store import Store


def test_the_local_query_finds_what_mlflow_s_search_finds(finished, monkeypatch):
    store = Store(finished.results.rename(finished.folder.parent / "results"))
    mirror = sync.Mirror(store)
    mirror.sync()
    queried = sync._read_known(store.database, "1")
    monkeypatch.setattr(sync, "remote_uri", lambda: "a server")
    searched = mirror._known("1")

    def essentials(known):
        return {
            key: (project, i.run_id, i.status, i.lifecycle_stage, i.start_time, i.artifact_uri)
            for key, (i, project) in known.items()
        }

    assert len(queried) == SMALL_RESULTS
    assert essentials(queried) == essentials(searched)
