"""Reading through Spark."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import nbspark
from nbspark.errors import InputError
from nbspark.files.locations import is_connect
from nbspark.inputs import json_files
from nbspark.options.inputs import InputSettings
from nbspark.spark.corpus import TYPED_LABELS
from nbspark.spark.failures import explained
from nbspark.spark.reading.inputs import read_corpus


def rows(frame, *names):
    with explained():
        return [tuple(row) for row in frame.select(*names or ("label", "text")).collect()]


def save_parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table(columns), path)
    return path


@pytest.mark.core
def test_files_of_several_formats_match_by_name_and_keep_their_order(spark, save, tmp_path):
    frame = nbspark.read(
        spark,
        [save("[1] 中/z.csv", 'label,text\n a\u3000,"x\ny"\n ,no label\n'), save("a.csv", "TEXT;Label;n.b\nz;01;7\n")],
        save_parquet(tmp_path / "[2] 中.parquet", label=[5], text=["p"]),
        save("a.jsonl", '{"label": 6, "text": null, "tags": [{"k": 1}]}'),
    )
    assert frame.columns == ["label", "text", "n.b", "tags"]
    assert rows(frame) == [("a", "x\ny"), (None, "no label"), ("01", "z"), ("5", "p"), ("6", None)]
    assert frame.schema["label"].metadata == {TYPED_LABELS: True}


@pytest.mark.core
def test_malformed_rows_stop_the_job_or_are_set_aside(spark, save, tmp_path):
    path, report = save("a.csv", "label,text,,\na,x,,\nb,y,1,2,3\nc,spilled,over,\n"), tmp_path / "bad.jsonl"
    with pytest.raises(InputError, match=r"^Line 3 of .*a\.csv has 5 fields.*PATH\.$"):
        rows(nbspark.read(spark, path))
    corpus = read_corpus(spark, [path], InputSettings(skip_bad_rows=str(report)), labelled=True)
    assert rows(corpus.frame) == [("a", "x"), ("c", "spilled")]
    assert corpus.notes() == {"spilled_rows": 1, "bad_rows": 1}
    assert json.loads(report.read_text())["row"] == "b,y,1,2,3\n"


def test_report_of_bad_rows_replaces_only_an_earlier_report(spark, save, tmp_path):
    path = save("a.csv", "label,text\nb\n")
    for _ in range(2):
        nbspark.read(spark, path, skip_bad_rows=tmp_path / "bad.csv")
    for other, message in [(path, "overlaps"), (save("mine.csv", "precious"), "no report")]:
        with pytest.raises(InputError, match=message):
            nbspark.read(spark, path, skip_bad_rows=other)


def test_read_names_the_text_and_label_and_loses_no_column(spark, save):
    path = Path(save("a.csv", "title,body,star,text,label\nA,B,5,t,l\n"))
    frame = nbspark.read(spark, path, text_col=["title", "body"], label_col="star")
    assert frame.first().asDict() == {
        **{"title": "A", "body": "B", "label": "5", "text": "A\nB"},
        **{"text_2": "t", "label_2": "l"},
    }
    assert not nbspark.read(spark, path, exact_labels=True).schema["label"].metadata
    assert nbspark.read(spark, save("one.csv", "x\ny\n"), no_header=True).columns == ["text"]
    with pytest.raises(InputError, match="Did you mean 'text_col'"):
        nbspark.read(spark, path, textcol="title")


def test_class_folders_carry_their_paths(spark, save, tmp_path):
    paths = [save("a/1.txt", "x"), save("b/1.txt", "")]
    assert rows(nbspark.read(spark, tmp_path), "label", "text", "path") == [("a", "x", paths[0]), ("b", "", paths[1])]


def test_executors_find_late_json_keys(spark, save, monkeypatch):
    monkeypatch.setattr(json_files, "_SURVEYED_ON_DRIVER", 0)
    paths = save("a.jsonl", '{"text": "x", "label": 1}'), save("b.jsonl", '{"text": "y", "label": "b", "late": 2}')
    assert rows(nbspark.read(spark, paths), "label", "late") == [("1", None), ("b", 2)]


@pytest.mark.core
def test_partitioned_parquet_in_order_with_a_filter(spark, tmp_path):
    save_parquet(tmp_path / "[d]/day=1/a.parquet", text=["skipped"], label=[0])
    save_parquet(tmp_path / "[d]/day=2/a.parquet", text=["short"], label=[1])
    save_parquet(tmp_path / "[d]/day=2/b.parquet", text=["long" * 999], label=[2])
    save_parquet(tmp_path / "[d]/day=3/a.parquet", label=[3], text=["x"], extra=[[1]])
    frame = nbspark.read(spark, tmp_path / "[d]", where="day > 1")
    assert rows(frame, "label", "day", "extra") == [(1, 2, None), (2, 2, None), (3, 3, [1])]


def test_parquet_as_pandas_writes_it(spark, tmp_path):
    moment = datetime(2024, 5, 1, 12, 30, 15, 123456)
    times = pa.array([moment], pa.timestamp("ns"))
    path = save_parquet(tmp_path / "a.parquet", text=pa.array(["x"]).dictionary_encode(), at=times, empty=[None])
    assert rows(nbspark.read(spark, path), "*") == [("x", moment, None)]


def test_unreadable_parquet(spark, save, tmp_path):
    content = save_parquet(tmp_path / "all/a.parquet", text=["x"], label=[1]).read_bytes()
    save_parquet(tmp_path / "all/b.parquet", body=["y"], label=[2])
    for path, message in [
        (tmp_path / "all", r"b\.parquet has: body, label"),
        (save("cut.parquet", content[:-9]), r"cut\.parquet is damaged"),
        (save("spoilt.parquet", content[:4] + b"\xff" * 20 + content[24:]), r"spoilt\.parquet: it is damaged"),
        (save("_hidden.parquet", content), "Rename it"),
    ]:
        with pytest.raises(InputError, match=message):
            rows(nbspark.read(spark, path))


def test_orc_and_tables(spark, tmp_path):
    docs = spark.sql("SELECT * FROM VALUES ('a', 'x'), ('b', 'y') AS docs(label, text)")
    docs.write.orc(str(tmp_path / "docs"))
    assert sorted(rows(nbspark.read(spark, tmp_path / "docs"))) == [("a", "x"), ("b", "y")]
    docs.createOrReplaceTempView("docs_to_read")
    assert rows(nbspark.read(spark, table="docs_to_read", where="label = 'b'")) == [("b", "y")]
    for options, message in [
        ({"table": "absent"}, "cannot be found"),
        ({"table": "docs_to_read", "where": "day = 1"}, "--where.*has: label, text"),
        ({}, "Give an input"),
    ]:
        with pytest.raises(InputError, match=message):
            nbspark.read(spark, **options)


def test_condition_that_fails_on_a_value(spark, save):
    if spark.conf.get("spark.sql.ansi.enabled") != "true":
        pytest.skip("this Spark compares text with numbers silently")
    with pytest.raises(InputError, match="'label = 5' met a value"):
        rows(nbspark.read(spark, save("a.csv", "label,text\na,x\n"), where="label = 5"))


@pytest.fixture
def remote(spark, tmp_path):
    """tmp_path as a Hadoop file system that Python cannot open, and whose files Spark splits into many blocks."""
    if is_connect(spark):
        pytest.skip("Spark Connect cannot list remote files")
    host = tmp_path.name.replace("_", "")
    options = {f"fs.viewfs.mounttable.{host}.link./data": tmp_path.as_uri(), "spark.sql.files.maxPartitionBytes": "900"}
    for name, value in options.items():
        spark.conf.set(name, value)
    yield f"viewfs://{host}/data"
    for name in options:
        spark.conf.unset(name)


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-be"])
def test_remote_files_arrive_byte_for_byte(spark, save, remote, encoding):
    texts = [f"誠{number}\r\n\n上" for number in range(200)]
    content = ("label,text\n" + "".join(f'a,"{text}"\n' for text in texts)).encode(encoding)
    save("in/[a] 中%20+.csv", content)
    save("in/b.csv.gz", gzip.compress(content))
    assert rows(nbspark.read(spark, f"{remote}/in", encoding=encoding)) == [("a", text) for text in texts * 2]


def test_remote_folders_and_parquet(spark, save, tmp_path, remote):
    save("docs/a/1.txt", "x\n")
    save("docs/b/1.txt", "")
    save_parquet(tmp_path / "a.parquet", text=["p"], label=["c"])
    assert rows(nbspark.read(spark, f"{remote}/docs", f"{remote}/*.parquet")) == [("a", "x\n"), ("b", ""), ("c", "p")]
    with pytest.raises(InputError, match="no connector for nofs"):
        nbspark.read(spark, "nofs:///a.csv")
