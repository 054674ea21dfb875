"""Logs as tools write them: printed lines, TensorBoard's events, Parquet, and no header."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

from attnlaws._readers.conditions import by_column
from attnlaws._readers.records import ANY_RATE
from attnlaws._readers.tables import read_columns

STEPS = [500, 1000, 1500, 2000, 2500]
TRAIN, VAL, RATES = [3.5, 3.25, 3.125, 3.0625, 3.0], [4.5, 4.25, 4.0, 3.75, 3.5], [5, 4, 3, 2, 1]
PRINTED = {
    "llm.c": "step {s:4d}/2500 | loss {t} (+nanz)| norm 1.5 (+0.1z)| lr {r}.00e-04 | 365.33 ms | "
    '37.5% bf16 MFU | 1435k tok/s\nval loss {v}\ngenerating:\n"the step 3 of |it',
    "llm.c's file": "s:{s} trl:{t} lr:0.000{r}00 norm:1.5\ns:{s} tel:{v}",
    "nanoGPT": "step {s}: train loss {t}, val loss {v}\niter {s}: loss 9.1, time 20.1ms, mfu 3%",
    "torchtitan": "[rank0]:[titan] 2025-01-02 10:00:01,123 - root - INFO - \x1b[31mstep: {s:2}  "
    "\x1b[32mloss:  {t}  \x1b[33mmemory:  1.5GiB(1.6%)  tps: 1,234\x1b[39m\n"
    "[rank0]:[titan] 2025-01-02 10:00:02,000 - root - INFO - validate step: {s}  loss: {v}",
    "Megatron": " [2024-05-01 12:00:00] iteration {s:8d}/    2500 | consumed samples:  512 | elapsed "
    "time per iteration (ms): 300.1 | learning rate: {r}.000E-04 | lm loss: {t:E} | loss scale: 1.0 "
    "| number of nan iterations:   0 |\n validation loss at iteration {s} | lm loss value: {v:E} |",
    "a dictionary": "INFO {{'loss': '{t}', 'learning_rate': 0.000{r}, 'step': {s}}}",
    "several lines": "[step={s}/2500,epoch=0]\n    train/loss={t}\n    optim/lr_group0=0.000{r}",
    "tags": "[train] step={s:,} loss={t} lr={r}e-4\n[eval] step={s:,} loss={v}",
    "a split": "step={s} split=train loss={t} lr={r}e-4\nstep={s} split=val loss={v}",
}


def printed(tmp_path, tool, end="\n"):
    rows = zip(STEPS, TRAIN, VAL, RATES, strict=True)
    lines = [PRINTED[tool].format(s=s, t=t, v=v, r=r) for s, t, v, r in rows]
    start = ["logging step and loss for 2 devices", "max_lr=0.1", "lr = 0.5"]
    (path := tmp_path / "train.log").write_text("\n".join([*start, *lines]) + end)
    return path


@pytest.mark.parametrize(
    ("tool", "x", "y", "expected"),
    [
        ("llm.c", "step", "loss", TRAIN),
        ("llm.c's file", "s", "tel", VAL),
        ("nanoGPT", "step", "Val Loss", VAL),
        ("nanoGPT", "iter", "train loss", None),
        ("torchtitan", "step", "loss", TRAIN),
        ("torchtitan", "step", "validate loss", VAL),
        ("Megatron", "iteration", "lm loss", TRAIN),
        ("Megatron", "iteration", "lm loss value", VAL),
        ("a dictionary", "step", "loss", TRAIN),
        ("several lines", "step", "train/loss", TRAIN),
        ("tags", "step", "eval loss", VAL),
    ],
)
def test_printed_logs_give_their_losses_and_rates(tmp_path, tool, x, y, expected):
    found = read_columns(printed(tmp_path, tool), [x, y], rate=ANY_RATE)
    if expected is None:  # The first has no iter above it.
        assert found.values.T.tolist() == [STEPS[:-1], TRAIN[1:]]
        assert "takes the last iter above it" in found.notes[0]
        return
    assert found.values.T.tolist() == [STEPS, expected]
    if tool not in ("nanoGPT", "torchtitan"):
        assert found.rates.x.ravel().tolist() == STEPS
        assert found.rates.values * 1e4 == pytest.approx(RATES)


def test_a_loss_on_its_own_line_takes_the_step_above_it(tmp_path):
    found = read_columns(printed(tmp_path, "llm.c"), ["step", "val loss"])
    assert found.values.T.tolist() == [STEPS, VAL]


def test_a_filter_picks_the_losses_and_keeps_the_rates(tmp_path):
    where = by_column(["split=val", "step>500", "step <= 2k"])
    found = read_columns(printed(tmp_path, "a split"), ["step", "loss"], where=where, rate=ANY_RATE)
    assert found.values.T.tolist() == [STEPS[1:4], VAL[1:4]]
    assert found.rates.x.ravel().tolist() == STEPS


@pytest.mark.parametrize(
    ("tool", "y", "cause"),
    [
        ("tags", "loss", r"'loss' may be any of \['eval loss', 'train loss'\]"),
        ("llm.c", "los", "no column 'los'; its lines have the keys .*'val loss'"),
    ],
)
def test_an_ambiguous_or_unknown_key_is_named(tmp_path, tool, y, cause):
    with pytest.raises(ValueError, match=cause):
        read_columns(printed(tmp_path, tool), ["step", y])


def test_a_last_number_that_is_cut_short_is_left_out(tmp_path):
    found = read_columns(printed(tmp_path, "llm.c", "\nstep 3000 | loss 2"), ["step", "loss"])
    assert found.values[-1, 0] == 2500
    assert "cut short" in found.notes[0]


def test_a_throughput_is_no_learning_rate(tmp_path):
    (path := tmp_path / "a.log").write_text(
        "".join(f"step {s} loss 3.5 rate: 9,714\n" for s in STEPS)
    )
    assert read_columns(path, ["step", "loss"], rate=ANY_RATE).rates is None


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    joint=st.sampled_from([": ", "=", " ", ":", " = ", "\t"]),
    between=st.sampled_from([" | ", ", ", " ", "  ", "; ", " - ", ","]),
    order=st.permutations(range(3)),
    losses=st.lists(st.floats(1e-7, 1e7), min_size=3, max_size=6),
)
def test_any_spelling_of_pairs_gives_the_numbers(tmp_path_factory, joint, between, order, losses):
    pairs = [
        [f"step{joint}{i + 1}/9", f"val loss{joint}{y}", f"dt{joint}3ms"]
        for i, y in enumerate(losses)
    ]
    path = tmp_path_factory.mktemp("log") / "a.txt"
    path.write_text("".join(between.join(line[i] for i in order) + "\n" for line in pairs))
    assert read_columns(path, ["step", "val loss"]).values[:, 1].tolist() == losses


@pytest.mark.parametrize("start", ["", "my run\n", "step,split,loss\n"])
def test_columns_without_a_header_go_by_number(tmp_path, start):
    rows = [
        f"{s},{k},{y}"
        for s, t, v in zip(STEPS, TRAIN, VAL, strict=True)
        for k, y in (("train", t), ("val", v))
    ]
    (path := tmp_path / "a.txt").write_text(start + "\n".join(["1,train,3", *rows]))
    assert read_columns(path, ["1", "3"], where={"2": "val"}).values.T.tolist() == [STEPS, VAL]
    assert len(read_columns(path, ["1", "3"]).values) == 11


def test_numbers_that_pandas_wrote_as_a_header_stay_names(tmp_path):
    pd.DataFrame(np.transpose([RATES, STEPS, VAL])).to_csv(tmp_path / "a.csv", index=False)
    assert read_columns(tmp_path / "a.csv", ["1", "2"]).values.T.tolist() == [STEPS, VAL]


def write_events(path, tag, values, as_tensor=False):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        writer = RecordWriter(file)
        writer.write(Event(wall_time=1, file_version="brain.Event:2").SerializeToString())
        for step, value in zip(STEPS, values, strict=True):
            event = Event(step=step)
            held = {"tensor": make_tensor_proto(value)} if as_tensor else {"simple_value": value}
            event.summary.value.add(tag=tag, **held)
            event.summary.value.add(tag="sample", tensor=make_tensor_proto("text"))
            writer.write(event.SerializeToString())


def test_event_files_are_read_alone_or_as_a_folder(tmp_path):
    write_events(file := tmp_path / "val/events.out.tfevents.1.a", "val/loss", VAL, as_tensor=True)
    write_events(tmp_path / "train/events.out.tfevents.1.a", "train/lr", np.array(RATES) / 64)
    for path in (file, tmp_path):
        found = read_columns(path, ["step", "val/loss"], rate=ANY_RATE)
        assert found.values.T.tolist() == [STEPS, VAL]
    assert (64 * found.rates.values).tolist() == RATES
    file.write_bytes(file.read_bytes()[:-5])
    found = read_columns(file, ["step", "val/loss"])
    assert (len(found.values), "cut short or damaged" in found.notes[0]) == (4, True)
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="without TensorBoard's event files"):
        read_columns(tmp_path / "empty", ["step", "loss"])


def test_parquet_with_nested_and_many_columns(tmp_path, damaged):
    columns = {f"other{i}": [[i]] * 5 if i % 2 else i for i in range(40)}
    columns |= {"Step": STEPS, "val": [{"loss": v} for v in VAL], "lr": RATES}
    pd.DataFrame(columns).to_parquet(path := tmp_path / "a.parquet")
    found = read_columns(path, ["step", "val.loss"], rate=ANY_RATE)
    assert (found.values.T.tolist(), found.rates.values.tolist()) == ([STEPS, VAL], RATES)
    assert damaged(path, lambda: read_columns(path, ["step", "val.loss"])) > 15
