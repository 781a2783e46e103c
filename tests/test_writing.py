import csv
import json

import pytest
from pyspark.sql import functions as F

from nbspark.errors import InputError
from nbspark.files.locations import is_connect
from nbspark.options.outputs import OutputSettings
from nbspark.spark.writing import check_output, write

TEXTS = ['say "hi",\r\nok', " 手机 ", "=1+1", "@you", "-1.5", "-", None, "a\\b\tc"]
CELLS = ['say "hi",\r\nok', " 手机 ", "'=1+1", "'@you", "-1.5", "-", "", "a\\b\tc"]


@pytest.fixture
def frame(spark):
    text = F.array(*map(F.lit, TEXTS))[F.col("id").cast("int")]
    return spark.range(len(TEXTS), numPartitions=3).select("id", text.alias("the.text"), F.array("id").alias("=tags"))


@pytest.fixture
def failing(frame):
    return frame.withColumn("id", F.when(F.col("id") < 6, F.col("id")).otherwise(F.raise_error("on purpose")))


def total(rows):
    return rows.agg(F.sum("id")).first()[0]


@pytest.mark.core
@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("[a] 中/out.TSV", "\t")])
def test_local_csv_is_one_file_for_a_spreadsheet(frame, tmp_path, name, delimiter):
    path = tmp_path / name
    assert write(frame, OutputSettings(str(path)), total) == 28
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, delimiter=delimiter)
    assert header == ["\ufeffid", "the.text", "'=tags"]
    assert rows == [[str(at), cell, f"[{at}]"] for at, cell in enumerate(CELLS)]
    assert list(path.parent.iterdir()) == [path]


def test_local_json_lines_keep_values_as_they_are(frame, tmp_path):
    write(frame, OutputSettings(str(tmp_path / "out.jsonl")))
    assert [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()] == [
        {"id": at, "the.text": text, "=tags": [at]} for at, text in enumerate(TEXTS)
    ]


def test_parquet_is_the_default_and_rows_are_computed_once(spark, frame, tmp_path):
    calls, path = tmp_path / "calls", str(tmp_path / "out")

    def noted(batches):
        for batch in batches:
            with calls.open("a") as file:
                file.write("x" * batch.num_rows)
            yield batch

    ids = frame.select("id")
    assert write(ids.mapInArrow(noted, ids.schema), OutputSettings(path), total) == 28
    assert sorted(spark.read.parquet(path).collect()) == [(at,) for at in range(8)]
    assert len(calls.read_text()) == 8


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_failed_run_leaves_the_old_output(frame, failing, tmp_path, name):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    settings = OutputSettings(str(tmp_path / name), overwrite=True)
    write(frame, settings)
    before = contents()
    with pytest.raises(Exception, match="on purpose"):
        write(failing, settings)
    assert contents() == before
    write(frame.limit(0), settings)
    assert contents() != before
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("output", "overwrite", "message"),
    [
        ("old.csv", False, "--overwrite"),
        ("in/a.csv", True, "overlaps"),
        ("link/a.csv", True, "overlaps"),
        ("in", True, "overlaps"),
        ("model/scores", True, "overlaps"),
        ("papers", True, "folder of other files"),
        ("old.csv/out", True, "not a writable folder"),
        ("out.xlsx", True, "does not write .xlsx"),
    ],
)
def test_refused_before_the_work(spark, tmp_path, output, overwrite, message):
    for name in ("in/a.csv", "papers/thesis.doc", "old.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "link").symlink_to(tmp_path / "in")
    protected = [f"{tmp_path}/in/*.csv", f"{tmp_path}/model"]
    with pytest.raises(InputError, match=message):
        check_output(spark, OutputSettings(str(tmp_path / output), overwrite=overwrite), protected)
    check_output(spark, OutputSettings(f"{tmp_path}/model-scores"), protected)


def test_files_behind_a_view_are_protected(spark, tmp_path):
    path = str(tmp_path / "a table")
    spark.range(1).write.parquet(path)
    with pytest.raises(InputError, match="this run reads"):
        write(spark.read.parquet(path), OutputSettings(path, overwrite=True))


@pytest.mark.core
def test_table(spark, frame, failing):
    settings = OutputSettings(output_table="default.written_scores", overwrite=True)
    assert write(frame, settings, total) == 28
    with pytest.raises(Exception, match="on purpose"):
        write(failing, settings)
    assert sorted(spark.table("written_scores").collect()) == frame.collect()
    write(frame.limit(2), settings)
    assert spark.table("written_scores").count() == 2
    assert not spark.sql("SHOW TABLES LIKE 'nbspark*'").collect()
    with pytest.raises(InputError, match="this run reads"):
        check_output(spark, settings, ["WRITTEN_SCORES", "models/a"])
    with pytest.raises(InputError, match="--overwrite"):
        check_output(spark, OutputSettings(output_table="written_scores"), [])
    spark.sql("DROP TABLE written_scores")


def test_remote_csv_is_a_folder_of_parts(spark, frame, tmp_path):
    if is_connect(spark):
        pytest.skip("Spark Connect cannot rename remote files")
    spark.conf.set("fs.viewfs.mounttable.written.link./data", tmp_path.as_uri())
    for _ in range(2):
        write(frame, OutputSettings("viewfs://written/data/out.csv", overwrite=True))
    rows = []
    for part in (tmp_path / "out.csv").glob("part-*"):
        with part.open(encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file)
    assert {int(row["id"]): row["the.text"] for row in rows} == dict(enumerate(CELLS))
    assert len(rows) == 8
