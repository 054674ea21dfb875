import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from attnlaws import load
from attnlaws._cli import main
from attnlaws._core.results import Variable
from attnlaws._readers import sheets
from attnlaws._readers.tables import read_columns
from attnlaws._store import files

ROWS = [
    (1_000_000, 2.5),
    (2_000_000, 2.125),
    (4_000_000, 1.85),
    (8_000_000, 1.66),
    (16_000_000, 1.52),
    (64_000_000, 1.35),
]


def table(row="{x},{y}", header="n,loss", end="\n"):
    return (
        end.join(
            [
                header,
                *(row.format(x=x, y=y, m=x // 10**6, c=str(y).replace(".", ",")) for x, y in ROWS),
            ]
        )
        + end
    )


RECORDS = [{"n": x, "loss": y} for x, y in ROWS]
SPARSE = [
    row for r in RECORDS for row in ({"n": r["n"], f"lr{r['n']}": 1, "loss": float("nan")}, r)
]
FORMS = {
    "clean": table(),
    "semicolons with decimal commas": table("{x};{c}", "n;loss"),
    "European thousands": table("{m}.000.000;{c}", "n;loss"),
    "tabs": table("{x}\t{y}", "n\tloss"),
    "BOM and CRLF": "\ufeff" + table(end="\r\n"),
    "UTF-16": table("{x}\t{y}", "n\tloss").encode("utf-16"),
    "Windows-1252": table("{x},{y},é", "n,loss,größe").encode("cp1252"),
    "title rows": "Sweep of 3 May, final\nsep=,\n\n" + table(),
    "a long title with commas": "Run 1, seed 2, final, best\n" * 40 + table("{x};{c}", "n;loss"),
    "a comma in a name": table("{x};{c};{c}", "n;loss;time, s"),
    "UTF-8 that looks like Windows-1252": table("{x},{y},±", "n,loss,n°"),
    "empty rows": table(end="\n,\n\n"),
    "letter case and spaces": table(" {x} , {y}", " N , LOSS "),
    "exponents": table("{m}e6,{y}"),
    "exponents among decimal commas": table("{x:.2e};{c}", "n;loss"),
    "thousands": table('"{x:,}",{y}'),
    "spaces in numbers": table("{m} 000 000,{y}"),
    "suffixes": table("{m}M,{y}"),
    "JSON records": json.dumps(RECORDS, indent=1),
    "JSON columns": json.dumps(
        {"name": "a", "tags": ["b"], "n": [x for x, _ in ROWS], "loss": [y for _, y in ROWS]}
    ),
    "pandas' JSON": pd.DataFrame(RECORDS).to_json(),
    "pandas' split JSON": pd.DataFrame(RECORDS).to_json(orient="split"),
    "a trainer's state": json.dumps(
        {"epoch": 1, "log_history": SPARSE, "stateful_callbacks": {"a": {}}}
    ),
    "JSON lines with a comment and CR": "\r".join(
        ['{"n": 0}', "# restarted", *map(json.dumps, RECORDS)]
    ),
    "JSON lines, cut short": "\r\n".join(map(json.dumps, SPARSE)) + '\r\n\r\n{"n": 1, "lo',
    "JSON lines with many keys": "\n".join(
        json.dumps(dict.fromkeys("abcdefghijklmopq", 1) | r) for r in RECORDS
    ),
    "Markdown": "# Runs\n\nSome | prose.\n\n"
    + table("| {m}m | **{y}** |", "| n | `loss` |\n|--:|:-:|")
    + "\nMore prose.\n\n| a | b |\n|-|-|\n| 1 | 2 |\n",
    "Markdown without outer bars": table("{x} | {y}", "n | loss\n--- | ---", "\r\n"),
    "a total": table("a,{x},{y}", "name,n,loss") + "Total,95000000,11.005\n",
    "a sum without a label, and a mean": table() + "95000000,11.005\nMean,1.834\n",
    "a name that looks like a log": table("step 5 loss 3,{x},{y}", "name,n,loss"),
    "other columns": table("run,{y},,{x},", "name,loss,,n,note"),
}


def read(tmp_path, content, **options):
    path = tmp_path / "curve.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_columns(path, ["n", "loss"], **options)


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_tables_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content).values.tolist() == [list(row) for row in ROWS]


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (
        ["Results"],
        [],
        [None, "N", "Loss"],
        [None, "1M", 2.5],
        *([None, *row] for row in ROWS[1:]),
    ):
        sheet.append(row)
    book.save(tmp_path / "curve.xlsx")
    return tmp_path / "curve.xlsx"


def test_workbooks(workbook):
    assert read_columns(workbook, ["n", "loss"]).values.tolist() == [list(row) for row in ROWS]
    book = openpyxl.load_workbook(workbook)
    book.copy_worksheet(book["Data"])
    book.save(workbook)
    with pytest.raises(ValueError, match="choose one with `sheet`"):
        read_columns(workbook, ["n", "loss"])
    assert len(read_columns(workbook, ["n", "loss"], sheet="data").values) == 6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table() + "5,0\n", "row 8: loss is '0'; a scaling law needs positive"),
        (table() + "5,low\n", "row 8: loss is 'low', which is no number"),
        (table() + "Total,12\n", "row 8: n is 'Total'"),
        (table() + "5m,1\n", "row 8: n is '5m'"),
        (table() + "1,000,1.5\n", "row 8: has more cells than the header"),
        (table() + '5,"1\n6,1\n', "check the quotes"),
        ("n;loss\n1.000;3\n2.000;2\n", "row 2: n is '1.000', which may be 1 or 1000"),
        ('n,loss\n10,"1,250"\n', "row 2: loss is '1,250', which may be 1250 or 1.25"),
        ("n;loss\n10;1,5\n20;1.25\n30;1,1\n", "row 3: loss is '1.25'"),
        (table(header="n,los"), r"no column 'loss'; it has \['n', 'los'\]"),
        (table("{x},{y},{y}", "n,loss,Loss"), "two columns named 'loss'"),
        ('{"n": 1}\n{"n": x}\n{"n": 3}', "line 2: Expecting value"),
        ('[{"n": 1, "loss": 2}, {"n": 2', "is damaged, or is not JSON"),
        ('[{"n": 1, "eval": {"loss": 2}}]', r"it has \['n', 'eval.loss'\]"),
        ('[{"n": 1, "loss": true}]', "record 1: loss is 'True'"),
        ("n,loss\n", "no rows to fit"),
        ("", "is empty"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_is_wrong_is_named_with_its_row(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize("lines", [("title\n\nn,loss\n", "1,1\n"), ("", '{"n": 1, "loss": 1}\n')])
def test_a_table_at_the_stated_limit_is_read_and_no_longer_one(lines, tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 2000)
    assert len(read(tmp_path, lines[0] + lines[1] * 2000).values) == 2000
    with pytest.raises(ValueError, match="limit of 2,000 rows"):
        read(tmp_path, lines[0] + lines[1] * 2001)


def test_rows_without_a_usable_number_are_counted_and_named(tmp_path):
    found = read(tmp_path, table() + "0,9\n5,\n6,NaN\nn,loss\n7,-inf\n8,#DIV/0!\n")
    assert found.values.tolist() == [list(row) for row in ROWS]
    assert found.notes == [
        "1 row left out because the header repeats (row 11)",
        "1 row left out because loss is blank (row 9)",
        "3 rows left out because loss is not a finite number (row 10, row 12, row 13)",
        "1 row left out because n is 0, which has no logarithm (row 8)",
    ]


def test_a_formula_without_its_value_is_named(workbook):
    book = openpyxl.load_workbook(workbook)
    book["Data"]["C5"] = "=1+1"
    book.save(workbook)
    assert read_columns(workbook, ["n", "loss"]).notes == [
        "1 row left out because loss is blank, or a formula with no stored value (row 5)"
    ]


def test_an_ambiguity_can_be_settled(tmp_path):
    assert read(tmp_path, "n;loss\n1.000;3\n", decimal=",").values.tolist() == [[1000, 3]]


def test_filtered_rows_are_counted(tmp_path):
    found = read(tmp_path, table("{x},{y},1.0", "n,loss,train") + "9,,0\n", where={"Train": "1"})
    assert (len(found.values), found.notes) == (
        6,
        ["1 row left out because Train is not 1 (row 8)"],
    )


@pytest.fixture
def summary(tmp_path):
    status = np.full((6, 2), "converged", object)
    status[0, 1] = "not converged"
    x, y = np.transpose(ROWS)
    content = {
        "n": (("n",), x),
        "loss": (("n", "repeat"), np.transpose([y, y])),
        "status": (("n", "repeat"), status),
    }
    files.write(tmp_path / "summary.nc", {k: Variable(*v) for k, v in content.items()}, {})
    return tmp_path / "summary.nc"


def test_our_own_files_leave_out_unconverged_runs_with_a_note(summary):
    found = read_columns(summary, ["n", "loss"])
    assert (len(found.values), found.notes) == (
        11,
        ["1 row left out because status is not converged (n[0], repeat[1])"],
    )


def test_damaged_tables_give_a_result_or_a_clear_error(tmp_path, workbook, summary, damaged):
    (tmp_path / "curve.csv").write_text(table())
    (tmp_path / "curve.json").write_text(FORMS["a trainer's state"])
    for path in (tmp_path / "curve.csv", tmp_path / "curve.json", workbook, summary):
        assert damaged(path, lambda path=path: read_columns(path, ["n", "loss"])) > 15


def fit(tmp_path, content, *options):
    (tmp_path / "curve.csv").write_text(content)
    words = [
        "fit",
        str(tmp_path / "curve.csv"),
        "--x",
        "n",
        "--y",
        "loss",
        "--output",
        str(tmp_path / "out"),
        *options,
    ]
    return CliRunner().invoke(main, words, catch_exceptions=False).stdout


def test_the_order_of_rows_does_not_matter_and_x_may_repeat(tmp_path):
    header, *rows = table().splitlines()
    clean, shuffled, doubled = (
        json.loads(fit(tmp_path, "\n".join([header, *lines]), "--json"))
        for lines in (rows, rows[::-1], rows * 2)
    )
    assert clean == shuffled
    assert doubled["exponent"] == pytest.approx(clean["exponent"], rel=1e-6)


def test_names_from_a_file_stay_text(tmp_path):
    names = [r"$\frac{$", "=1+1", "<b>\x1b[2J模型"]
    rows = [f"{x},{y},{name}" for i, name in enumerate(names) for x, y in ROWS[i:]]
    output = fit(tmp_path, "\n".join(["n,loss,run", *rows]), "--by", "run")
    assert "\x1b" not in output
    assert load(tmp_path / "out/summary.nc").group.values.tolist() == names
    assert (tmp_path / "out/fit.png").stat().st_size > 10_000


def test_a_filter_does_not_merge_values_that_look_alike(tmp_path):
    found = read(tmp_path, "n,loss,v\n1,2,3.1\n2,1,3.10\n", where={"v": "3.1"})
    assert found.values.tolist() == [[1, 2]]
