"""Writing never loses or alters what is the user's."""

import csv
import json
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from processes import ROOT

MODEL = ["--model", ROOT / "tests/fixtures/format-1/exported.nbspark"]
ONE_DOCUMENT = "label,text\nbilling,my invoice\n"


def make(path, content=ONE_DOCUMENT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, "utf-8")
    return path


def through_parquet(call, tmp_path, **columns):
    """The columns, after they have passed through predict."""
    table = pa.table(columns)
    pq.write_table(table.append_column("text", [["my invoice"] * len(table)]), tmp_path / "in.parquet")
    call("predict", "in.parquet", *MODEL, "--output", "out")
    return pq.read_table(tmp_path / "out").select(list(columns))


def records(path):
    return [json.loads(line, parse_float=Decimal) for line in path.read_bytes().splitlines()]


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", ["_delta_log/0.json", "_drafts/a.md", "__init__.py", "part-numbers.xlsx"])
def test_overwrite_spares_a_folder_that_is_no_output(call, tmp_path, name):
    kept = make(tmp_path / "out" / name)
    call("predict", make(tmp_path / "in.csv"), *MODEL, "--output", "out", "--overwrite", status=2)
    assert kept.read_text() == ONE_DOCUMENT


@pytest.mark.parametrize("report", ["bad.jsonl", "bad.csv"])
def test_a_report_of_bad_rows_replaces_only_its_like(call, tmp_path, report):
    make(tmp_path / "in.csv", ONE_DOCUMENT + 'a,b,"c\\"\n')
    arguments = "predict", "in.csv", *MODEL, "--output", "out.csv", "--overwrite", "--skip-bad-rows", report
    for _ in range(2):
        assert call(*arguments, "--json")["bad_rows"] == 1
    for content in ('{"file":"thesis.doc","pages":300}\n', "file,line,problem_owner\na.py,3,me\n"):
        make(tmp_path / report, content)
        assert "no report of bad rows" in call(*arguments, status=2)
        assert (tmp_path / report).read_text() == content


def test_an_output_that_the_input_links_to_is_refused(call, tmp_path):
    original = make(tmp_path / "archive/day.csv")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/day.csv").symlink_to(original)
    assert "this run reads" in call("predict", "in", *MODEL, "--output", original, "--overwrite", status=2)
    assert original.read_text() == ONE_DOCUMENT


def test_a_report_cannot_replace_a_document(call, tmp_path):
    page = make(tmp_path / "pages/billing/a.html", "<p>my invoice</p>")
    make(tmp_path / "pages/login/b.html", "<p>my password</p>")
    assert "this run reads" in call("evaluate", "pages", *MODEL, "--report", page, status=2)
    assert page.read_text() == "<p>my invoice</p>"


def test_a_duration_beside_a_nanosecond_time_is_unchanged(call_both, tmp_path):
    columns = {"at": pa.array([10**18 + 1], pa.timestamp("ns")), "took": pa.array([90 * 10**9], pa.duration("ns"))}
    assert through_parquet(call_both, tmp_path, **columns).equals(pa.table(columns))


def test_an_unsigned_column_beside_a_nanosecond_time_is_read(call_both, tmp_path):
    columns = {"at": pa.array([10**18], pa.timestamp("ns")), "stars": pa.array([255], pa.uint8())}
    assert through_parquet(call_both, tmp_path, **columns).equals(pa.table(columns))


@pytest.mark.parametrize("extension", ["parquet", "jsonl"])
def test_an_id_of_two_types_keeps_every_digit(call, tmp_path, extension):
    (tmp_path / "in").mkdir()
    for name, value in {"a": 1234567890123456789, "b": 2.5}.items():
        path, row = tmp_path / f"in/{name}.{extension}", {"id": value, "text": "my invoice"}
        pq.write_table(pa.Table.from_pylist([row]), path) if extension == "parquet" else make(path, json.dumps(row))
    call("predict", "in", *MODEL, "--output", "out.csv")
    assert [Decimal(row["id"]) for row in csv_rows(tmp_path / "out.csv")] == [1234567890123456789, Decimal("2.5")]


def test_json_lines_keep_microseconds(call, tmp_path):
    time = datetime(2026, 3, 1, 10, 0, 0, 123456)
    pq.write_table(pa.table({"at": [time], "text": ["my invoice"]}), tmp_path / "in.parquet")
    call("predict", "in.parquet", *MODEL, "--output", "out.jsonl")
    assert records(tmp_path / "out.jsonl")[0]["at"] == time.isoformat()


def test_parquet_keeps_time_zones_and_the_last_year(call_both, tmp_path):
    times = [datetime(9999, 12, 31, tzinfo=UTC), datetime(2026, 3, 1, tzinfo=timezone(timedelta(hours=8)))]
    column = pa.array(times, pa.timestamp("us", "Asia/Shanghai"))
    assert through_parquet(call_both, tmp_path, at=column).equals(pa.table({"at": column}))


def test_many_parquet_files_keep_their_order(call, tmp_path):
    (tmp_path / "in").mkdir()
    for at in range(70):
        pq.write_table(pa.table({"id": [at], "text": ["word " * (at * 37 % 70)]}), tmp_path / f"in/{at:02}.parquet")
    call("predict", "in", *MODEL, "--output", "out.csv")
    assert [int(row["id"]) for row in csv_rows(tmp_path / "out.csv")] == list(range(70))


def test_no_text_becomes_a_formula(call, tmp_path):
    texts = ["-" + "1" * 63 + "+SUM(1;2)", "\n=1+1", "-1\n", *(f"{sign}1+1" for sign in "＝＋－＠")]
    pq.write_table(pa.table({"text": texts}), tmp_path / "in.parquet")
    call("predict", "in.parquet", *MODEL, "--output", "out.csv")
    assert [row["text"] for row in csv_rows(tmp_path / "out.csv")] == [f"'{text}" for text in texts]


def test_json_records_come_out_as_they_went_in(call_both, tmp_path):
    lines = [
        '{"id":18446744073709551615,"text":"hello a","score":1,"m":{"a":1},"n":null,"e":{},"l":[],"mix":1}',
        '{"id": 2, "text": "caf\\u00e9", "score": 2.50, "m": {"prediction": "x"}, "mix": "1"}',
        '{"id":3,"text":null,"big":9007199254740993}',
    ]
    make(tmp_path / "in.jsonl", "\r\n".join(lines))
    call_both("predict", "in.jsonl", *MODEL, "--output", "out.jsonl")
    written = (tmp_path / "out.jsonl").read_text("utf-8").splitlines()
    assert [line[: line.rindex(',"prediction":')] + "}" for line in written] == lines
    assert all(list(row)[-3:] == ["prediction", "probability", "known_terms"] for row in map(json.loads, written))


def test_a_wide_table_is_written_to_csv(call, tmp_path):
    columns = {f"c{at}": range(at, at + 10) for at in range(2000)}
    pq.write_table(pa.table(columns | {"text": ["my invoice"] * 10}), tmp_path / "in.parquet")
    call("predict", "in.parquet", *MODEL, "--output", "out.csv")
    rows = csv_rows(tmp_path / "out.csv")
    assert all([int(row[name]) for row in rows] == list(values) for name, values in columns.items())


@pytest.mark.parametrize(
    ("prefix", "member"),
    [("", '"prediction": null'), ("", '"known\\u005Fterms":null'), ("好/", '"\\u597d\\/probability" : null')],
)
def test_a_new_key_is_not_added_beside_a_null_one(call, tmp_path, prefix, member):
    arguments = "predict", "in.jsonl", *MODEL, "--prefix", prefix, "--output", "out.jsonl", "--overwrite"
    make(tmp_path / "in.jsonl", '{"text": "a"}\n{"text": "b", ' + member + "}")
    assert "Set --prefix" in call(*arguments, status=2)
    make(tmp_path / "in.jsonl", '{"text": "a"}\n{"text": "b", "inner": {' + member + "}}")
    assert call(*arguments, "--json")["documents"] == 2


def test_a_new_key_is_not_added_beside_one_from_a_folder(call, tmp_path):
    make(tmp_path / "in/prediction=spam/a.jsonl", '{"text": "a"}\n')
    assert "already has: prediction" in call("predict", "in", *MODEL, "--output", "out.jsonl", status=2)
