"""Which files are data: none is dropped in silence, and none is read that should not be."""

import json
import os

import pyarrow as pa
import pytest
from pyarrow import parquet

TABLE = "text,label\nlovely soup,good\nawful bread,bad\n"


@pytest.fixture
def save(tmp_path):
    def saved(name, content=TABLE):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)

    return saved


def train(call, *arguments):
    return call("train", *arguments, "--model", "model", "--json")


def test_a_table_named_like_a_licence_is_read_and_what_is_passed_over_is_counted(call, save):
    for name in ("in/billing.csv", "in/license.csv", "in/README.md", "in/LICENSE", "in/.DS_Store"):
        save(name)
    summary = train(call, "in")
    assert summary["documents"] == 4
    assert summary["skipped_files"] == 3


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
def test_no_part_of_a_table_with_a_log_is_read_as_files(call, save, tmp_path, log):
    save(f"table/{log}", "{}")
    (tmp_path / "table/day=1").mkdir()
    parquet.write_table(pa.table({"text": ["x", "y"], "label": ["a", "b"]}), tmp_path / "table/day=1/a.parquet")
    (tmp_path / "links").mkdir()
    os.symlink(tmp_path / "table/day=1", tmp_path / "links/today")
    for path in ("table/day=1", "table/*/*.parquet", "table/day=1/a.parquet", "links", "table"):
        assert "--table" in call("train", path, "--model", "model", status=2)


def test_a_glob_passes_over_what_a_folder_does(call, save):
    save("out/day/a.csv")
    save("out/_temporary/0/a.csv")
    for pattern in ("out/**/*.csv", "out/*"):
        summary = call("train", pattern, "--model", f"model{len(pattern)}", "--json")
        assert (summary["documents"], summary["skipped_files"]) == (2, 1)


def test_a_file_that_links_also_reach_is_read_once(call, save, tmp_path):
    save("in/d1/a.csv")
    os.symlink("d1", tmp_path / "in/latest")
    assert train(call, "in")["documents"] == 2


def test_a_link_neither_names_a_class_nor_leads_round_in_a_circle(call, save, tmp_path):
    save("in/good/1.txt", "lovely")
    save("in/poor/1.txt", "awful")
    os.symlink("good", tmp_path / "in/alias")
    os.symlink("..", tmp_path / "in/poor/up")
    assert list(train(call, "in")["classes"]) == ["good", "poor"]


def test_a_link_that_leads_nowhere_is_an_error(call, save, tmp_path):
    save("in/a.csv")
    os.symlink("gone.csv", tmp_path / "in/b.csv")
    for path in ("in", "in/*.csv"):
        assert "b.csv is a link" in call("train", path, "--model", "model", status=2)


def test_markers_of_a_missing_label_are_no_class(call, save, tmp_path):
    save("hive.tsv", "text\tlabel\nlovely\t1\nawful\t0\nplain\t\\N\n")
    features = {"info": {"features": {"label": {"names": ["bad", "good"], "_type": "ClassLabel"}}}}
    table = pa.table({"text": ["lovely", "awful", "plain"], "label": [1, 0, -1]})
    parquet.write_table(table, tmp_path / "signed.parquet")
    parquet.write_table(table.replace_schema_metadata({"huggingface": json.dumps(features)}), tmp_path / "hf.parquet")
    for name, documents in [("hive.tsv", 2), ("hf.parquet", 2), ("signed.parquet", 3)]:
        summary = call("train", name, "--model", f"{name}.model", "--json")
        assert (summary["documents"], len(summary["classes"])) == (documents, documents)
        assert summary.get("unlabelled", 0) == 3 - documents
