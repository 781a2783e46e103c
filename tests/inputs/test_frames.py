"""Reading through Spark."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import orc, parquet

import nbspark
from nbspark.errors import InputError
from nbspark.inputs import reading
from nbspark.inputs.sources import ReadOptions
from nbspark.options.inputs import ColumnSettings, InputSettings
from nbspark.spark.compat import is_connect
from nbspark.spark.corpus import frame_corpus, rows_behind
from nbspark.spark.engine import SparkEngine
from nbspark.spark.failures import explained
from nbspark.spark.reading import fetching, files, read_corpus, unlisted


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
    assert frame.schema["label"].metadata == {"nbspark.typed": True}


@pytest.mark.core
def test_malformed_rows_stop_the_job_or_are_set_aside(spark, save, tmp_path, records):
    path, report = save("a.csv", "label,text,,\na,x,,\nb,y,1,2,3\nc,spilled,over,\n"), tmp_path / "bad.jsonl"
    with pytest.raises(InputError, match=r"^Line 3 of .*a\.csv has 5 fields.*PATH\.$"):
        rows(nbspark.read(spark, path))
    assert rows(nbspark.read(spark, path, skip_bad_rows=report)) == [("a", "x"), ("c", "spilled")]
    corpus = read_corpus(SparkEngine(spark), [path], InputSettings(skip_bad_rows=str(report)), labelled=True)
    assert (corpus.notes(), len(records(corpus.bad_rows()))) == ({"spilled_rows": 1}, 1)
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
    assert nbspark.read(spark, path, exact_labels=True).schema["label"].metadata == {"nbspark.exact": True}
    assert nbspark.read(spark, save("one.csv", "x\ny\n"), no_header=True).columns == ["text"]
    with pytest.raises(InputError, match="Did you mean 'text_col'"):
        nbspark.read(spark, path, textcol="title")


def test_class_folders_carry_their_paths(spark, save, tmp_path):
    paths = [save("a/1.txt", "x"), save("b/1.txt", "")]
    assert rows(nbspark.read(spark, tmp_path), "label", "text", "path") == [("a", "x", paths[0]), ("b", "", paths[1])]


def test_executors_find_late_json_keys(spark, save, monkeypatch):
    monkeypatch.setattr(reading, "_MAX_SURVEYED_HERE", 0)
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
    ]:
        with pytest.raises(InputError, match=message):
            rows(nbspark.read(spark, path))
    assert rows(nbspark.read(spark, save("_hidden.parquet", content))) == [(1, "x")]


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
def test_large_remote_files_arrive_byte_for_byte(spark, save, remote, encoding, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_WHOLE_BYTES", 0)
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


@pytest.mark.parametrize("max_scans", [2, fetching.MAX_SCANS])
def test_read_keeps_the_order_of_many_remote_files(spark, tmp_path, remote, monkeypatch, max_scans):
    monkeypatch.setattr(files, "MAX_NATIVE_SCANS", 2)
    monkeypatch.setattr(fetching, "MAX_SCANS", max_scans)
    for number in range(5):
        save_parquet(tmp_path / f"in/{number}.parquet", text=["word " * 100 * number], label=[number])
    assert rows(nbspark.read(spark, f"{remote}/in"), "label") == [(number,) for number in range(5)]


def on_spark(spark, *paths, labelled=True, **options):
    return read_corpus(SparkEngine(spark), list(map(str, paths)), InputSettings(**options), labelled=labelled)


def plan_of(dataset):
    return dataset.to_frame()._jdf.queryExecution().executedPlan().toString()


@pytest.mark.parametrize("limits", [{}, {"MAX_WHOLE_BYTES": 0}, {"MAX_SCANS": 2}])
def test_remote_files_read_as_local_ones_do(spark, save, tmp_path, remote, corpus, records, monkeypatch, limits):
    for name, limit in limits.items():
        monkeypatch.setattr(fetching, name, limit)
    lines = "".join(json.dumps({"text": f"line {number}", "label": "j"}) + "\n" for number in range(100))
    save("in/1 a+%41.csv", "label,text\na,short\n")
    save("in/2.csv", "TEXT;label\n" + "long;b\n" * 300)
    save("in/3.csv", "")
    save("in/4.jsonl", lines)
    save("in/5.jsonl.zst", pa.compress(lines.encode(), "zstd", asbytes=True))
    save_parquet(tmp_path / "in/6.parquet", text=["p"], label=["c"], took=pa.array([90], pa.duration("s")))
    here, there = corpus(tmp_path / "in"), on_spark(spark, f"{remote}/in")
    assert sorted(map(str, records(there.documents()))) == sorted(map(str, records(here.documents())))
    assert "Exchange" not in plan_of(there.documents())
    assert on_spark(spark, f"{remote}/in/[12]*").documents().to_frame().rdd.getNumPartitions() > 1
    assert there.rows().schema == here.rows().schema
    numbered = there.rows().map_numbered(
        lambda number, batches: (
            pa.record_batch([[number] * len(one), one["text"]], ["at", "text"]) for one in batches
        ),
        pa.schema({"at": pa.int64(), "text": pa.string()}),
    )
    found = records(numbered)
    assert [row["text"] for row in found] == [row["text"] for row in records(here.rows())]
    assert sorted({there.shards[row["at"]].rpartition("/")[2][0] for row in found}) == list("12456")


def test_remote_files_are_refused_as_local_ones_are(spark, save, tmp_path, remote, corpus):
    for folder, content in {"columns": "label,body\nb,y\n", "row": "label,text\nb,y\nc\n"}.items():
        save(f"{folder}/1.csv", "label,text\na,x\n")
        save(f"{folder}/2.csv", content)
    save_parquet(tmp_path / "parquet/1.parquet", text=["x"], label=["a"])
    save_parquet(tmp_path / "parquet/2.parquet", body=["y"], label=["b"])
    for folder in ("columns", "row", "parquet"):
        with pytest.raises(InputError) as here:
            corpus(tmp_path / folder).documents().collect()
        with pytest.raises(InputError) as there:
            on_spark(spark, f"{remote}/{folder}").documents().collect()
        assert str(there.value).replace(remote, str(tmp_path)) == str(here.value)


def test_spark_reads_only_the_wanted_columns_of_remote_parquet(spark, tmp_path, remote, records):
    for label in (1, 2):
        times = pa.array([1], pa.timestamp("ns"))
        save_parquet(tmp_path / f"in/label={label}/a.parquet", text=[f"x{label}"], at=times)
    documents = on_spark(spark, f"{remote}/in").documents()
    assert "ReadSchema: struct<text:string>" in plan_of(documents)
    assert sorted((row["label"], row["text"]) for row in records(documents)) == [("1", "x1"), ("2", "x2")]


@pytest.mark.core
def test_a_filter_alters_no_column(spark, tmp_path, records):
    columns = {
        "text": ["x", "y"],
        "label": [1, 2],
        "at": pa.array([1, 2], pa.timestamp("ns", "Asia/Tokyo")),
        "big": pa.array([1, 2**64 - 1], pa.uint64()),
        "took": pa.array([[1], [90]], pa.list_(pa.duration("ns"))),
    }
    path = save_parquet(tmp_path / "in/day=2/a.parquet", **columns)
    save_parquet(tmp_path / "in/day=1/a.parquet", **columns)
    kept = on_spark(spark, tmp_path / "in", where="day = 2 and label > 1")
    assert records(kept.documents()) == [{"text": "y", "label": "2"}]
    assert records(kept.documents(origin=True))[0]["origin"] == f"{path}, row 2"
    expected = pa.table(columns).slice(1)

    def compare(batches):
        for batch in batches:
            yield pa.record_batch([[pa.Table.from_batches([batch]).select(list(columns)) == expected]], ["is_same"])

    assert records(kept.rows().map(compare, pa.schema({"is_same": pa.bool_()}))) == [{"is_same": True}]
    with pytest.raises(InputError, match=r"'at' .*without loss"):
        rows(nbspark.read(spark, path), "*")


@pytest.mark.core
def test_a_frame_that_was_read_leads_back_to_its_files(spark, save, records):
    path = save("a.csv", "body,tags,weight\nx,a; b,2\ny,,1\n")
    frame = nbspark.read(spark, path, text_col="body", label_col="tags", label_sep=";")
    expected = [{"text": "x", "label": ["a", "b"], "weight": 2}, {"text": "y", "label": None, "weight": 1}]
    for one, paths in [(frame, [path]), (frame.where("true"), [])]:
        corpus = frame_corpus(SparkEngine(spark), one, ColumnSettings(weight_col="weight"))
        assert (records(corpus.documents()), list(map(str, corpus.files))) == (expected, paths)
        assert corpus.label_type.matching == "folded"
    plain = nbspark.read(spark, path, text_col="body", label_col="tags")
    assert records(rows_behind(plain)) == [row.asDict() for row in plain.collect()]
    assert rows_behind(frame) is None and rows_behind(plain.limit(1)) is None


@pytest.mark.core
def test_parquet_that_a_connect_client_cannot_list(spark, save, tmp_path):
    def load(*names):
        paths = [f"file:{tmp_path}/{name}" for name in names]
        return unlisted.load(spark, paths, ReadOptions(InputSettings(format="parquet"), labelled=True))

    save_parquet(tmp_path / "a/day=1/a.parquet", text=["x"], label=[1])
    save_parquet(tmp_path / "b.parquet", TEXT=["y"], label=["b"])
    assert rows(load("a", "b.parquet")) == [("1", "x"), ("b", "y")]
    save("a/_delta_log/0.json", "{}")
    with pytest.raises(InputError, match="--table"):
        load("a/day=1")


@pytest.mark.parametrize("kind", [pytest.param("parquet", marks=pytest.mark.core), "orc"])
def test_a_connect_client_refuses_files_that_spark_would_misread(spark, tmp_path, kind):
    def load_with(name, **columns):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        {"parquet": parquet, "orc": orc}[kind].write_table(pa.table(columns), tmp_path / name)
        request = ReadOptions(InputSettings(format=kind, text_col="my_text"), labelled=True)
        return unlisted.load(spark, [f"file:{tmp_path}/{name.partition('/')[0]}"], request)

    load_with("in/a", my_text=["x"], label=["a"])
    frame = load_with("in/b [1]+", my_text=pa.nulls(1, pa.string()), label=["b"])
    assert sorted(rows(frame, "label", "my_text")) == [("a", "x"), ("b", None)]
    for columns, message in [
        ({"body": ["y"], "label": ["b"]}, r"'my_text' not found.*in/c has: body, label"),
        ({"my_text": ["y"]}, r"'label' not found.*in/c has: my_text"),
        ({"my text": ["y"], "label": ["b"]}, r"in/c spells 'my_text' unlike"),
    ]:
        with pytest.raises(InputError, match=message):
            load_with("in/c", **columns)
    with pytest.raises(InputError, match=r"would leave out .*in/more/d"):
        load_with("in/more/d", my_text=["y"], label=["b"])
