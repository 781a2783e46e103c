"""Files as people keep them are read as they were meant, or refused with a message that is true."""

import bz2
import errno
import gzip
import io
import json
import lzma
import random
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import feather, orc, parquet

import nbspark
from nbspark.engine.local import LocalEngine
from nbspark.inputs.reading import read_files
from nbspark.options.inputs import InputSettings

TEXTS, LABELS = ["lovely soup", "awful bread"], ["good", "bad"]
RECORDS = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]
CSV = "text,label\nlovely soup,good\nawful bread,bad\n"


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zipped(content, name="export/a.csv"):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(name, content)
        file.writestr("__MACOSX/._a.csv", "x")
    return archive.getvalue()


def written(write, table=None, **options):
    sink = io.BytesIO()
    write(table or pa.Table.from_pylist(RECORDS), sink, **options)
    return sink.getvalue()


def write_stream(table, sink):
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)


def workbook(**sheets):
    book, sink = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(sink)
    return sink.getvalue()


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def assert_learns_the_records(call, *arguments):
    assert call("train", *arguments, "--model", "model", "--json")["documents"] == 2
    model = nbspark.load("model")
    assert (list(model.predict(TEXTS)), len(model.terms)) == (LABELS, 4)


def predict(call, *arguments):
    call("train", save("train.csv", CSV), "--model", "model")
    call("predict", *arguments, "--model", "model", "--output", "out.parquet")
    return parquet.read_table("out.parquet")


COMPRESSED = {
    "a.csv.bz2": bz2.compress(CSV.encode()),
    "a.csv.xz": lzma.compress(CSV.encode()),
    "a.zip": zipped(CSV),
    "a.jsonl.zst": pa.compress(json_lines(RECORDS).encode(), "zstd", asbytes=True),
}
FILES = {
    **{name: (content, []) for name, content in COMPRESSED.items()},
    "title.csv": ("Reviews\n# exported, today\n" + CSV, []),
    "nested.jsonl": (
        json_lines({"doc": {"text": one["text"]}, "meta": {"label": one["label"]}} for one in RECORDS),
        ["--text-col", "doc.text", "--label-col", "meta.label"],
    ),
    "nested.parquet": (
        written(parquet.write_table, pa.table({"row": RECORDS})),
        ["--text-col", "row.text", "--label-col", "row.label"],
    ),
    "wrapped.json": (json.dumps({"version": 1, "data": RECORDS}, indent=1), []),
    "minified.json": (json.dumps({"schema": [{"name": "text"}], "result": {"rows": RECORDS}}), []),
    "doccano.jsonl": (json_lines({**one, "label": [one["label"]]} for one in RECORDS), []),
    "impala.parquet": (
        written(parquet.write_table, pa.table({"text": TEXTS, "label": pa.array(LABELS, pa.binary())})),
        [],
    ),
    "brotli.parquet": (written(parquet.write_table, compression="brotli"), []),
    "stream.arrow": (written(write_stream), []),
    "file.feather": (written(feather.write_feather), []),
    "toutiao.txt": (CSV.replace(",", "_!_"), ["--delimiter", "_!_"]),
    "space.csv": (CSV.replace("lovely soup,", '"lovely, soup" ,'), []),
    "fasttext.csv": ("__label__good lovely soup\n__label__bad awful bread\n", []),
}


@pytest.mark.parametrize("name", FILES)
def test_an_ordinary_file_is_read(call, name):
    content, flags = FILES[name]
    assert_learns_the_records(call, save(name, content), *flags)


def test_the_only_sheet_with_the_columns_is_read(call):
    content = workbook(Notes=[["Ask Ann"]], Data=[["Reviews"], ["text", "label"], *zip(TEXTS, LABELS, strict=True)])
    assert_learns_the_records(call, save("a.xlsx", content))


@pytest.mark.parametrize("name", COMPRESSED)
def test_a_truncated_file_is_an_error(call, name):
    assert "incomplete" in call("train", save(name, COMPRESSED[name][:-5]), "--model", "model", status=2)


@pytest.mark.parametrize(
    ("content", "kind"), [(b"Obj\x01\x04\x14avro", "Avro"), (b"@relation r\n@data\n'a\\nb',c", "ARFF")]
)
def test_a_format_that_is_not_read_is_called_that(call, content, kind):
    assert f"{kind} file, which nbspark does not read" in call("train", save("a", content), "--model", "m", status=2)


@pytest.mark.parametrize(
    ("source", "files"),
    [
        ("file", {"in/good.txt": "lovely soup\n\n", "in/bad.txt.gz": gzip.compress(b"awful bread")}),
        ("file", {"in/good.csv": "text,label\nlovely soup,x\n", "in/bad.jsonl": '{"text": "awful bread"}'}),
        ("folder", {"in/1/good/a.txt": "lovely soup\n", "in/1/bad/a.txt": "awful bread\n"}),
    ],
)
def test_the_label_comes_from_the_path(call, source, files):
    for name, content in files.items():
        save(name, content)
    assert_learns_the_records(call, "in", "--label-from", source)


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_a_bad_byte_is_shown_with_its_line_and_can_be_replaced(call, encoding):
    save("a.csv", (CSV + "很好,good\n" * 20_000).encode(encoding) + b"cut \xff,bad\n")
    train = ["train", "a.csv", "--encoding", encoding, "--model", "model"]
    message = call(*train, status=2)
    assert "Line 20004 " in message and "--encoding-errors replace" in message
    assert ("Set --encoding," in message) == (encoding == "utf-8")
    assert call(*train, "--encoding-errors", "replace", "--json")["documents"] == 20_003


def test_an_escape_leaves_other_backslashes_alone(call):
    save("a.csv", "text\nC:\\new\nends with \\\n'two\\nlines, it\\'s'\n")
    rows = predict(call, "a.csv", "--quote", "'", "--escape", "\\")
    assert rows["text"].to_pylist() == ["C:\\new", "ends with \\", "two\\nlines, it's"]


def test_csv_that_spark_wrote_reads_as_spark_reads_it(spark, tmp_path):
    chance = random.Random(0)
    texts = ["".join(chance.choices('ab\\\\""\', \n好n', k=chance.randint(1, 8))) for _ in range(2000)]
    frame = spark.createDataFrame(
        [(text, at, text) for at, text in enumerate(texts)], "text string, at int, last string"
    )
    frame.coalesce(1).write.csv(str(tmp_path / "out"), header=True)
    theirs = spark.read.csv(str(tmp_path / "out"), header=True, multiLine=True).fillna("").collect()
    assert nbspark.read(spark, tmp_path / "out", escape="\\").collect() == theirs
    assert len(theirs) == len(texts)


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_a_long_number_beside_fractions_keeps_every_digit(call, suffix):
    for name, record in {"a": {"id": 1234567890123456789, "n": 3}, "b": {"id": 0.5, "n": 0.5}}.items():
        table = pa.Table.from_pylist([{"text": "x", **record}])
        content = written(parquet.write_table, table) if suffix == "parquet" else json_lines(table.to_pylist())
        save(f"in/{name}.{suffix}", content)
    rows = predict(call, "in")
    assert (rows["id"].to_pylist(), rows["n"].to_pylist()) == (["1234567890123456789", "0.5"], [3, 0.5])


def test_times_as_spark_and_hive_store_them_are_unchanged(call):
    times = {
        "far": pa.array([datetime(9999, 12, 31, tzinfo=UTC)]),
        "fine": pa.array([1], pa.timestamp("ns", "UTC")),
    }
    for name, values in times.items():
        table = pa.table({"text": ["x"], name: values})
        save(f"in/{name}.parquet", written(parquet.write_table, table, flavor="spark", store_schema=False))
    rows = predict(call, "in")
    assert all(rows[name].drop_null().combine_chunks() == values for name, values in times.items())


def test_a_time_that_pyarrow_cannot_read_from_orc_is_refused(call):
    save("a.orc", written(orc.write_table, pa.table({"text": ["x"], "far": [datetime(9999, 12, 31)]})))
    call("train", save("train.csv", CSV), "--model", "model")
    assert "damaged" not in call("predict", "a.orc", "--model", "model", "--output", "out.parquet", status=2)


def test_unused_columns_cannot_stop_training(call):
    unused = [pa.array([1], pa.uint8()), [None], [[1]], pa.array([1], pa.timestamp("ns"))]
    for number, values in enumerate(unused):
        table = pa.Table.from_pylist([RECORDS[number % 2]]).append_column("other", pa.array(values))
        save(f"in/{number}.parquet", written(parquet.write_table, table))
    assert call("train", "in", "--model", "model", "--json")["documents"] == 4


def test_json_that_nests_too_deeply_is_bad_input(call):
    assert "nests too deeply" in call("train", save("a.json", "[" * 10**6 + "]" * 10**6), "--model", "model", status=2)


@pytest.mark.parametrize("name", ["brotli.parquet", "a.jsonl.zst", "a.csv.bz2"])
def test_a_passing_failure_to_read_is_not_called_damage(call, monkeypatch, name):
    class TimingOut(io.BufferedReader):
        def read(self, size=-1):
            raise OSError(errno.ETIMEDOUT, "The store timed out")

    save(name, FILES[name][0])
    monkeypatch.setattr(Path, "open", lambda path, *_, **__: TimingOut(io.FileIO(path)))
    message = call("train", name, "--model", "model", status=1)
    assert "timed out" in message and "damaged" not in message


def test_read_takes_fasttext_lines_as_the_command_does(spark, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("__label__a one\n" * 5000 + "__label__a __label__b two\n")
    for options in ({}, {"label_col": "label"}):
        assert nbspark.read(spark, path, skip_bad_rows=tmp_path / "bad.jsonl", **options).count() == 5001


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start", "piece"),
    [
        ("a.csv.gz", CSV, b"x"),
        ("a.jsonl.gz", '{"text": "', b"x"),
        ("a.json.gz", '["', b"x"),
        ("b.csv.gz", CSV + '"', b"x,a\n"),
    ],
)
def test_a_file_that_expands_past_the_limits_is_refused_in_bounded_memory(tmp_path, name, start, piece):
    block = gzip.compress(piece * (10**7 // len(piece)), 1)
    (tmp_path / name).write_bytes(gzip.compress(start.encode()) + block * 40)
    measured = (
        "import resource, subprocess, sys; status = subprocess.run(sys.argv[1:]).returncode; "
        "print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measured, sys.executable, "-m", "nbspark", "train", name, "--model", "model"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    status, kilobytes = map(int, done.stdout.split()[-2:])
    assert status == 2 and "bytes" in done.stderr
    assert kilobytes < 800_000


@pytest.mark.slow
def test_a_misspelt_column_in_a_condition_gives_one_message_from_the_whole_process(tmp_path):
    """There Spark's own logger sees the failure first."""
    (tmp_path / "a.csv").write_text(CSV)
    command = [sys.executable, "-m", "nbspark", "train", "a.csv", "--where", "dya = 1", "--model", "model"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "`dya`" in done.stderr and "has: text, label" in done.stderr


def save_files_with_a_null_column_in_every_other(folder):
    for number in range(300):
        table = pa.table({"text": TEXTS, "label": LABELS, "note": [None if number % 2 else "seen"] * 2})
        save(folder / f"{number:03}.parquet", written(parquet.write_table, table))


def test_parquet_files_whose_unused_column_differs_in_type_share_a_few_tasks(call):
    save_files_with_a_null_column_in_every_other(Path("in"))
    assert call("train", "in", "--model", "model", "--json")["documents"] == 600
    assert read_files(LocalEngine(), ["in"], InputSettings(), labelled=True).documents().partitions <= 4


def test_such_files_share_a_few_tasks_as_a_data_frame_too(spark, tmp_path):
    save_files_with_a_null_column_in_every_other(tmp_path)
    frame = nbspark.read(spark, tmp_path)
    assert [row.note for row in frame.collect()] == ["seen", "seen", None, None] * 150
    assert frame.selectExpr("spark_partition_id()").distinct().count() <= 4


def open_document(rows_spanned):
    """An .ods of the records, whose first label is merged down so many rows."""
    rows = ""
    for cells in [("text", "label"), *zip(TEXTS, LABELS, strict=True)]:
        rows += "<table:table-row>"
        for cell in cells:
            span = f'table:number-rows-spanned="{rows_spanned}"' if cell == LABELS[0] else ""
            rows += f'<table:table-cell office:value-type="string" {span}><text:p>{cell}</text:p></table:table-cell>'
        rows += "</table:table-row>"
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<table:table table:name="reviews">{rows}</table:table>')
    return archive.getvalue()


def test_an_ods_is_read_unless_merged_labels_would_be_lost(call):
    assert "Save it as .xlsx" in call("train", save("merged.ods", open_document(2)), "--model", "model", status=2)
    assert_learns_the_records(call, save("plain.ods", open_document(1)))
