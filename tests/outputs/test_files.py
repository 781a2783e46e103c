"""The files that the writers make, on both engines."""

import csv
import gzip
import io
import json
from dataclasses import replace
from functools import partial
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nbspark.engine.local import LocalEngine
from nbspark.engine.seam import Split
from nbspark.errors import InputError
from nbspark.options.outputs import OutputSettings
from nbspark.outputs.destinations import check_output
from nbspark.outputs.formats import format_of
from nbspark.outputs.rows import WRITTEN, Rows

TEXTS = ['say "hi",\r\nok', " 手机 ", "=1+1", "@you", "-1.5", "-", None, "a\\b\tc"]
CELLS = ['say "hi",\r\nok', " 手机 ", "'=1+1", "'@you", "-1.5", "-", "", "a\\b\tc"]
TABLE = pa.table({"id": range(8), "the.text": TEXTS, "=tags": [[at] for at in range(8)]})


def rows_of(engine, table=TABLE, cuts=(0, 3, 3, 6, 8), shards=None):
    """The table in several partitions, of which the second is empty."""
    pieces = [table[start:stop].to_batches() for start, stop in pairwise(cuts)]
    return Rows(engine.scan([Split(partial(iter, piece), 1) for piece in pieces], table.schema), shards)


def write(rows, path, **options):
    return check_output(rows.dataset.engine, OutputSettings(str(path), **options), []).write(rows)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "delimiter"), [pytest.param("out.csv", ",", marks=pytest.mark.core), ("[a] 中/out.TSV", "\t")]
)
def test_csv_is_one_file_for_a_spreadsheet(engine, tmp_path, name, delimiter):
    path = tmp_path / name
    assert write(rows_of(engine), path) == {WRITTEN: 8}
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file, delimiter=delimiter)
    assert header == ["\ufeffid", "the.text", "'=tags"]
    assert rows == [[str(at), cell, f"[{at}]"] for at, cell in enumerate(CELLS)]
    assert f"\n4{delimiter}-1.5{delimiter}[4]\n" in path.read_text("utf-8")
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz", "out.jsonl.zst"])
def test_json_lines_keep_values_as_they_are(engine, tmp_path, name):
    write(rows_of(engine), tmp_path / name)
    content = pa.input_stream(tmp_path / name).read()
    assert [json.loads(line) for line in content.splitlines()] == TABLE.to_pylist()


def test_parquet_is_the_default_and_rows_are_computed_once(engine, tmp_path):
    calls = tmp_path / "calls"

    def noted(batch):
        with calls.open("a") as file:
            file.write("x" * batch.num_rows)
        return batch

    write(Rows(rows_of(engine).dataset.map_batches(noted, TABLE.schema)), tmp_path / "out", compression="zstd")
    parts = sorted((tmp_path / "out").glob("part-*.parquet"))
    assert pa.concat_tables(map(pq.read_table, parts)).to_pylist() == TABLE.to_pylist()
    assert pq.read_metadata(parts[0]).row_group(0).column(0).compression == "ZSTD"
    assert len(calls.read_text()) == 8


def test_a_folder_gets_a_file_for_each_shard(engine, tmp_path):
    rows = rows_of(engine, cuts=(0, 1, 3, 3, 3, 6, 8), shards=["a", "a", "empty", "b", "b", "c"])
    write(rows, f"{tmp_path}/out/", output_format="csv", compression="gzip")
    texts = [gzip.decompress(part.read_bytes()).decode() for part in sorted(tmp_path.glob("out/part-*.csv.gz"))]
    ids = [[row["id"] for row in csv.DictReader(io.StringIO(text, newline=""))] for text in texts]
    assert ids == [["0", "1", "2"], [], ["3", "4", "5"], ["6", "7"]]
    assert texts[1] == "id,the.text,'=tags\n"


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failed_run_leaves_the_old_output(engine, tmp_path, name):
    def fail_late(batch):
        if 7 in batch["id"].to_pylist():
            raise InputError("on purpose")
        return batch

    write(rows_of(engine), tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="on purpose"):
        write(Rows(rows_of(engine).dataset.map_batches(fail_late, TABLE.schema)), tmp_path / name, overwrite=True)
    assert contents(tmp_path) == before

    write(rows_of(engine, cuts=()), tmp_path / name, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    if name == "out.csv":
        assert (tmp_path / name).read_text("utf-8-sig") == "id,the.text,'=tags\n"
    else:
        empty = pq.read_table(tmp_path / name)
        assert (empty.num_rows, empty.column_names) == (0, TABLE.column_names)


def test_workers_that_cannot_see_the_folder_publish_nothing(tmp_path):
    class EngineWithItsOwnDisk(LocalEngine):
        def scan(self, splits, schema):
            dataset = super().scan(splits, schema)

            def plan(job):
                next(tmp_path.glob(".nbspark-*")).rmdir()
                return dataset.plan(job)

            return replace(dataset, plan=plan)

    with pytest.raises(InputError, match="do not share"):
        write(rows_of(EngineWithItsOwnDisk()), tmp_path / "out")
    assert not contents(tmp_path)


def test_an_output_that_appears_meanwhile_is_kept(engine, tmp_path):
    path = tmp_path / "out.csv"
    destination = check_output(engine, OutputSettings(str(path)), [])
    path.write_text("another run's")
    with pytest.raises(InputError, match="appeared while"):
        destination.write(rows_of(engine))
    assert contents(tmp_path) == {path: b"another run's"}


def test_a_type_that_the_format_cannot_hold_is_refused(engine, tmp_path):
    table = pa.table({"span": pa.array([(1, 2, 3)], pa.month_day_nano_interval())})
    for name in ("out.parquet", "out.csv"):
        with pytest.raises(InputError, match="Column 'span' holds month_day_nano_interval"):
            write(Rows.of_table(table, engine), tmp_path / name)
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("path", "options", "expected"),
    [
        ("v1.2/out", {}, ("parquet", None, True)),
        ("out.parquet", {"compression": "gzip"}, ("parquet", "gzip", True)),
        ("out.NDJSON.ZST", {}, ("jsonl", "zstd", False)),
        ("out.csv.gz", {"compression": "gzip"}, ("csv", "gzip", False)),
        ("out.txt", {"output_format": "tsv"}, ("tsv", None, False)),
        ("out", {"output_format": "jsonl"}, ("jsonl", None, False)),
        ("out/", {"output_format": "jsonl"}, ("jsonl", None, True)),
        ("out", {"output_format": "jsonl", "compression": "zstd"}, ("jsonl", "zstd", True)),
        ("out.jsonl", {"compression": "zstd"}, ("jsonl", "zstd", False)),
        ("out.xlsx", {}, "does not write .xlsx"),
        ("out.gz", {}, "does not write .gz"),
        ("out.jsonl.bz2", {}, "does not write .bz2"),
        ("out.jsonl.gz", {"compression": "zstd"}, "End it in .zst"),
    ],
)
def test_names(path, options, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            format_of(OutputSettings(path, **options))
    else:
        assert format_of(OutputSettings(path, **options)) == expected
