"""Embeddings as tools save them. Each form must give the sequences, labels and ids of the list."""

import json

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from planted import topics
from safetensors.numpy import save_file

from attnlaws import analyze_embeddings
from attnlaws._analyses.embeddings.analysis import analyse
from attnlaws._analyses.embeddings.settings import EmbeddingSettings
from attnlaws._readers.embeddings import read_embeddings

STATES, LABELS, IDS = topics(24, lengths=(3, 9))
STATES = [x.astype(np.float16) for x in STATES]
NAMES = [f"s{index}" for index in range(24)]
ROWS = list(zip(NAMES, STATES, LABELS.tolist(), IDS, strict=True))


def padded(rows):
    longest = max(len(x) for _, x, _, _ in rows)
    mask = np.array([np.arange(longest) < len(x) for _, x, _, _ in rows])
    x, ids = np.ones((*mask.shape, 24), np.float16), np.zeros(mask.shape, int)
    x[mask], ids[mask] = (np.concatenate([row[i] for row in rows]) for i in (1, 3))
    return {
        "embeddings": x,
        "mask": mask,
        "labels": np.array([r[2] for r in rows]),
        "input_ids": ids,
    }


def npz_by_id(path):
    np.savez(path / "a.npz", **dict(zip(NAMES, STATES, strict=True)), labels=LABELS)
    np.savez(path / "ids.npz", **dict(zip(NAMES[::-1], IDS[::-1], strict=True)))
    return {"path": path / "a.npz", "token_ids": path / "ids.npz"}


def safetensors_by_id(path):
    save_file({name: x[None] for name, x, _, _ in ROWS}, path / "a.safetensors")
    np.savez(path / "b.npz", ids=NAMES[::-1], labels=LABELS[::-1], input_ids=np.ones(3))
    np.savez(path / "ids.npz", **dict(zip(NAMES, IDS, strict=True)))
    return {"path": path / "a.safetensors", "labels": path / "b.npz", "token_ids": path / "ids.npz"}


def hdf5_by_id(path):
    with h5py.File(path / "a.h5", "w") as file:
        for name, x, label, ids in ROWS:
            file[name], file[f"input_ids/{name}"] = x, ids
            file[name].attrs["label"] = str(label)
    return {"path": path / "a.h5"}


def hdf5_groups(path):
    with h5py.File(path / "a.HDF5", "w") as file:
        for name, x, label, ids in ROWS:
            file[f"{name}/states"], file[f"{name}/label"], file[f"{name}/token_ids"] = x, label, ids
    return {"path": path / "a.HDF5"}


def hdf5_padded(path):
    arrays = padded(ROWS)
    arrays["key_padding_mask"] = ~arrays.pop("mask")
    with h5py.File(path / "a.h5", "w") as file:
        file.create_group("train").update(arrays | {"ids": NAMES})
    return {"path": path / "a.h5"}


def folder_of_esm(path):
    for name, x, _, ids in ROWS:
        layers = {2: torch.zeros(x.shape), 12: torch.tensor(x)}
        content = {"label": name, "representations": layers, "input_ids": torch.tensor(ids)}
        torch.save(content | {"mean_representations": {12: torch.zeros(24)}}, path / f"{name}.pt")
    (path / "labels.csv").write_text("".join(f"{n};{y}\n" for n, _, y, _ in ROWS[::-1]))
    (path / "README.md").write_text("Notes.")
    return {"path": path}


def folder_of_npy(path):
    for folder, column in (("states", 1), ("ids", 3)):
        (path / folder).mkdir()
        for row in ROWS:
            np.save(path / folder / row[0], row[column])
    np.save(path / "states/labels.npy", LABELS)
    return {"path": path / "states", "token_ids": path / "ids"}


def folder_of_batches(path):
    for first in range(0, 24, 23):  # The last batch has one sequence.
        np.savez(path / f"batch{first}", **padded(ROWS[first : first + 23]))
    return {"path": path}


def parquet_table(rows):
    names, states, labels, ids = zip(*rows, strict=True)
    states = [x.astype(float).tolist() for x in states]
    columns = {"id": names, "text": names, "embedding": states, "Label": labels, "input_ids": ids}
    return pa.table({name: list(values) for name, values in columns.items()})


def parquet_by_sequence(path):
    pq.write_table(parquet_table(ROWS), path / "a.parquet", row_group_size=10)
    return {"path": path / "a.parquet"}


def parquet_shards(path):
    for part, rows in enumerate((ROWS[:10], ROWS[10:])):
        pq.write_table(parquet_table(rows), path / f"part-{part}.parquet")
    return {"path": path}


def parquet_of_tensors(path):
    arrays = padded(ROWS)
    states = pa.FixedShapeTensorArray.from_numpy_ndarray(arrays.pop("embeddings").astype("f4"))
    columns = {name: values.tolist() for name, values in arrays.items()} | {"hidden_states": states}
    pq.write_table(pa.table(columns), path / "a.parquet")
    return {"path": path / "a.parquet"}


def token_rows(vector):
    return [
        {"sequence_id": name, "position": t, "label": label, "token_id": int(ids[t])}
        | vector(x[t].tolist())
        for name, x, label, ids in ROWS
        for t in reversed(range(len(x)))
    ]


def parquet_by_token(path):
    rows = token_rows(lambda values: {"vector": values, "score": 0.5})
    pq.write_table(pa.Table.from_pylist(rows), path / "a.parquet")
    return {"path": path / "a.parquet"}


def parquet_across_columns(path):
    rows = token_rows(lambda values: {f"e{index}": v for index, v in enumerate(values)})
    pq.write_table(pa.Table.from_pylist(rows), path / "a.parquet")
    return {"path": path / "a.parquet"}


FORMS = [
    *(npz_by_id, safetensors_by_id, hdf5_by_id, hdf5_groups, hdf5_padded),
    *(folder_of_esm, folder_of_npy, folder_of_batches),
    *(parquet_by_sequence, parquet_shards, parquet_of_tensors),
    *(parquet_by_token, parquet_across_columns),
]


def settings_of(paths):
    return EmbeddingSettings(**{name: str(path) for name, path in paths.items()})


@pytest.mark.parametrize("save", FORMS)
def test_each_form_gives_the_result_of_the_list(save, tmp_path):
    found = analyse(settings_of(paths := save(tmp_path))).arrays
    for name, expected in analyze_embeddings(STATES, None, LABELS, IDS).variables.items():
        if name not in ("reading", "position", "other"):
            np.testing.assert_array_equal(found[name], expected.values, name)
    unnamed = save in (folder_of_batches, parquet_of_tensors)
    assert read_embeddings(**paths).ids == (None if unnamed else NAMES)


@pytest.mark.parametrize("save", [hdf5_by_id, parquet_by_sequence])
def test_damaged_files_give_a_result_or_a_clear_error(save, tmp_path, damaged):
    path = save(tmp_path)["path"]
    assert damaged(path, lambda: read_embeddings(path)) > 5


LABEL_TABLES = {
    "a.txt": "".join(f"{y}\n" for y in LABELS),
    "header.csv": "topic\n" + "".join(f"{y}\n" for y in LABELS),
    "by_id.csv": "Export\n\nid,length,Label\n"
    + "".join(f"{n},9,{y}\n" for n, _, y, _ in ROWS[::-1]),
    "more.tsv": "".join(f"{y}\t{n}\n" for n, _, y, _ in ROWS[::-1]) + "1\tanother\n",
    "mapping.json": json.dumps({n: y for n, _, y, _ in ROWS[::-1]}),
    "list.json": json.dumps(LABELS.tolist()),
    "a.jsonl": "".join(json.dumps({"id": n, "label": y}) + "\n" for n, _, y, _ in ROWS[::-1]),
}


@pytest.mark.parametrize("name", LABEL_TABLES)
def test_labels_in_a_table(name, tmp_path):
    (table := tmp_path / name).write_text(LABEL_TABLES[name])
    read = read_embeddings(npz_by_id(tmp_path)["path"], labels=table)
    assert read.arrays["labels"].tolist() == LABELS.astype(str).tolist()
    by_order = name in ("a.txt", "header.csv", "list.json")
    assert any("taken as for 's0', 's1', 's2'" in note for note in read.notes) == by_order


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("".join(f"{n},{y}\n" for n, _, y, _ in ROWS[1:]), "no label for 's0'"),
        ("".join(f"{n},{y}\n" for n, _, y, _ in ROWS) + "s3,x\n", "'s3' has the labels"),
        ("id,label\n" + "".join(f"{n}.pt,{y}\n" for n, _, y, _ in ROWS), "not those of the"),
        ("".join(f"{n},{y},2\n" for n, _, y, _ in ROWS), "name the labels' column"),
        ("law\nart\nArt\n" * 8, "the labels 'art' and 'Art'"),
        ("0\n1\n", "2 labels, but there are 24"),
    ],
)
def test_labels_that_do_not_fit_are_refused(text, cause, tmp_path):
    (table := tmp_path / "labels.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_embeddings(npz_by_id(tmp_path)["path"], labels=table)


def test_unclear_files_are_refused(tmp_path):
    with pytest.raises(ValueError, match="has no file that ends in"):
        read_embeddings(tmp_path)
    np.savez(tmp_path / "a.npz", layer1=np.ones((4, 3, 2)), layer2=np.ones((4, 3, 2)))
    with pytest.raises(ValueError, match=r"name the .* array 'embeddings'"):
        read_embeddings(tmp_path / "a.npz")
    pq.write_table(pa.table({"id": [1, 2], "vector": [[1.0, 2.0]] * 2}), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="pooled already"):
        read_embeddings(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match=r"has both a\.npz and a\.parquet"):
        read_embeddings(tmp_path)


def test_hdf5_is_refused_by_its_stated_size_and_reads_no_other_file(tmp_path):
    (tmp_path / "other").write_bytes(bytes(64))
    for options, cause in (
        ({"shape": (10**5,) * 3, "chunks": True}, "the limit is"),
        ({"shape": (4, 4), "external": [(str(tmp_path / "other"), 0, 64)]}, "lies in other files"),
    ):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_dataset("embeddings", dtype="f4", **options)
        with pytest.raises(ValueError, match=cause):
            read_embeddings(tmp_path / "a.h5")


def test_a_study_depends_on_the_files_of_a_folder(tmp_path):
    inputs = settings_of(folder_of_esm(tmp_path)).inputs()
    assert [path.name for path in inputs] == ["labels.csv", *(f"{name}.pt" for name in NAMES)]
